package shims

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/policy/snapshot/ipc"
	"cplt/report/event"
	"cplt/shims/early"
)

func gitShim(call *early.Call) {
	line := gitline.Parse(call.Args)
	if call.MustAnnounce(line) {
		os.Exit(runAnnounced(call, line))
	} else if call.Behind != "" {
		passThrough(call)
	}
	g := newGuard(call)
	verdict := NewJudge(g.policy, g.askGit).Program(g.command)
	g.command.Dir = line.Dir(call.Cwd)
	g.enforce(event.Command, verdict, g.command)
	switch line.Command {
	case "push":
		if err := g.supplyLFSHook(line); err != nil {
			fail(call, err)
		}
	case "init":
		os.Exit(g.initKeepingFileMode())
	}
	if call.SaveTracking {
		if plan := git.PlanTracking(git.Call{Args: call.Args, Dir: call.Cwd, Ask: g.askGit}); len(plan.Upstreams) > 0 {
			os.Exit(g.pushAndTrack(plan))
		}
	}
	passThrough(call)
}

// initKeepingFileMode undoes a wrong guess. Git tries the executable bit on its config
// file, and takes the symlink to the private copy for a file system that has none.
func (g guard) initKeepingFileMode() (status int) {
	blind := func(config string) bool {
		content, _ := os.ReadFile(config)
		return strings.Contains(string(content), "filemode = false")
	}
	var sighted []string
	for _, repo := range g.policy.Repos {
		if config := repo.CommonDir + "/config"; !blind(config) {
			sighted = append(sighted, config)
		}
	}
	status = runChild(g.Call, os.Environ())
	for _, config := range sighted {
		if blind(config) {
			g.askGit("/", gitline.Line{}, "config", "--file", config, "core.filemode", "true")
		}
	}
	return status
}

// pushAndTrack pushes, and then has the supervisor save the upstreams, since git would claim to and fail.
func (g guard) pushAndTrack(plan git.Tracking) (status int) {
	g.Args = plan.Args
	status = runChild(g.Call, os.Environ())
	if status != 0 {
		return status
	}
	words, said := []string{plan.Remote}, ""
	for _, upstream := range plan.Upstreams {
		words = append(words, upstream.Branch, upstream.Ref)
		said += fmt.Sprintf("branch '%s' set up to track '%s/%s'.\n",
			upstream.Branch, plan.Remote, strings.TrimPrefix(upstream.Ref, "refs/heads/"))
	}
	problem, err := g.Ask(ipc.Message{Op: ipc.Track, Dir: g.command.Dir, Words: words})
	if problem != "" {
		err = errors.New(problem)
	}
	if err != nil {
		fail(g.Call, fmt.Errorf("pushed, but could not save the upstream: %w", err))
	}
	if !plan.Quiet {
		fmt.Print(said)
	}
	return 0
}
