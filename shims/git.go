package shims

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/policy/snapshot/channel"
	"cplt/report/event"
	"cplt/shims/early"
)

func gitShim(call *early.Call) {
	g, line := newGuard(call), gitline.Parse(call.Args)
	verdict := NewJudge(g.policy, g.askGit).Program(g.command)
	g.command.Dir = line.Dir(call.Cwd)
	g.enforce(event.Command, verdict, g.command)
	if line.Command != "push" {
		call.AwaitTree(line)
	} else if err := g.supplyLFSHook(line); err != nil {
		fail(call, err)
	}
	if line.Command == "init" {
		os.Exit(g.initKeepingFileMode())
	}
	if call.BeforeGit && (line.Merges() || line.Unstages()) {
		g.runAnnounced(line)
	}
	if line.Sweeps() {
		call.Args = git.SpareHidden(git.Call{Args: call.Args, Dir: call.Cwd, Ask: g.askGit}, g.hiddenPatterns(line))
	}
	if call.SaveTracking {
		if plan := git.PlanTracking(git.Call{Args: call.Args, Dir: call.Cwd, Ask: g.askGit}); len(plan.Upstreams) > 0 {
			os.Exit(g.pushAndTrack(plan))
		}
	}
	passThrough(call)
}

// runAnnounced tells the supervisor when git starts and ends, for the sake of the covered files. It returns if there is no need.
func (g guard) runAnnounced(line gitline.Line) {
	message := channel.Message{Op: channel.BeforeUnstage, Dir: g.command.Dir}
	if line.Merges() {
		message.Op = channel.BeforeMerge
	}
	if answer, _ := g.Ask(message); answer == "" {
		return
	}
	if line.Merges() {
		// For this git folder alone, since hooks hand the setting on to git in other repositories.
		gitDir := strings.TrimSuffix(g.askGit(g.Cwd, line, "rev-parse", "--absolute-git-dir"), "\n")
		g.Args = append([]string{"--config-env=" + git.IncludeKey(gitDir) + "=" + sparseVar}, g.Args...)
	}
	status := runChild(g.Call, append(os.Environ(), sparseVar+"="+g.Dir+"/"+channel.SparseConfig))
	message.Op = channel.AfterGit
	_, _ = g.Ask(message)
	os.Exit(status)
}

// sparseVar carries the value, since a key given to -c cannot hold "=".
const sparseVar = "__CPLT_SPARSE"

// hiddenPatterns returns the lines that keep git from the checkout's hidden files.
func (g guard) hiddenPatterns(line gitline.Line) []string {
	content, err := readFile(g.Dir + "/" + channel.ExcludesFile)
	if err != nil {
		path := g.askGit(g.Cwd, line, "rev-parse", "--path-format=absolute", "--git-path", "info/exclude")
		content, _ = readFile(strings.TrimSuffix(path, "\n"))
	}
	_, patterns, _ := strings.Cut(string(content), channel.HiddenHeading)
	return slices.DeleteFunc(strings.Split(patterns, "\n"), func(pattern string) bool { return len(pattern) < 2 || pattern[0] != '/' })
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

// pushAndTrack has the supervisor save the upstreams, since git would claim to and fail.
func (g guard) pushAndTrack(plan git.Tracking) (status int) {
	g.Args = plan.Args
	status = runChild(g.Call, os.Environ())
	if status != 0 {
		return status
	}
	words, said := []string{plan.Remote}, ""
	for _, upstream := range plan.Upstreams {
		words = append(words, upstream.Branch, upstream.Ref)
		said += fmt.Sprintf("branch '%s' set up to track '%s/%s'.\n", upstream.Branch, plan.Remote, strings.TrimPrefix(upstream.Ref, "refs/heads/"))
	}
	problem, err := g.Ask(channel.Message{Op: channel.Track, Dir: g.command.Dir, Words: words})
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
