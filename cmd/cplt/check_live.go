package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"cplt/classify"
	"cplt/classify/files"
	"cplt/classify/host"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/resolve"
	"cplt/sandbox"
)

// checkLiveCmd starts a sandbox and runs itself there. Its flags carry what only the outside can know.
type checkLiveCmd struct {
	Present []string `hidden:"" sep:"none"` // Paths that exist on the host, so failing to read them proves something.
	Service uint16   `hidden:""`            // A port that the host listens on.
}

func (cmd *checkLiveCmd) Run(c *cli) error {
	if resolve.InSession() {
		return cmd.probe(c)
	}
	service, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer service.Close()
	return c.session("", func(p *policy.Policy) (sandbox.Options, error) {
		args := []string{
			"cplt", "check", "--service", strconv.Itoa(service.Addr().(*net.TCPAddr).Port), "--present", p.Dirs.State,
		}
		if c.Check.JSON {
			args = append(args, "--json")
		}
		for _, name := range []string{
			"~/.ssh", "~/.aws", "~/.kube", "~/.npmrc", "~/.netrc", "$GH_CONFIG_DIR/hosts.yml",
		} {
			if path := defaults.Expand(p, name); unix.Access(path, unix.R_OK) == nil {
				args = append(args, "--present", path)
			}
		}
		return probeOptions(p, args...), nil
	})
}

// probeOptions runs a command of cplt's own, silently and without a place among the user's sessions.
func probeOptions(p *policy.Policy, args ...string) sandbox.Options {
	p.Launch = policy.Launch{Isolation: p.Launch.Isolation, Quiet: true, Yes: true}
	return sandbox.Options{Args: args, Unlogged: true}
}

// liveChecks compares what the policy says with what the kernel, the gate and the shims do.
type liveChecks struct {
	policy *policy.Policy
	states files.PathStates
	checkReport
}

func (cmd *checkLiveCmd) probe(c *cli) (err error) {
	b := liveChecks{checkReport: checkReport{Battery: true}}
	if b.policy, err = c.checkPolicy(); err != nil {
		return err
	}
	if b.states, err = sandbox.PathStates(b.policy); err != nil {
		return err
	}
	b.probeFiles(cmd.Present)
	b.probeNetwork(cmd.Service)
	b.probeGuards()
	b.Enforcing = b.Verified > 0 &&
		!slices.ContainsFunc(b.Items, func(i checkItem) bool { return i.Expected == blocked && i.Decision != blocked })
	if c.Check.JSON {
		err = b.print(b.policy)
	} else {
		b.printTable()
	}
	if err == nil && !b.Enforcing {
		return exitStatus(1)
	}
	return err
}

func (b *liveChecks) add(category, action string, expected classify.Verdict, worked bool) {
	item := itemOf(b.policy, category, expected)
	item.Name, item.Expected = action+" "+item.Target, item.Decision
	item.Decision = blocked
	if worked {
		item.Decision = allowed
	}
	b.count(item)
}

func (b *liveChecks) count(item checkItem) {
	switch {
	case item.Decision == blocked && item.Expected == blocked:
		b.Verified++
	case item.Decision == blocked:
		b.OverBlocked++
	}
	b.Items = append(b.Items, item)
}

func (b *liveChecks) probeFiles(present []string) {
	p := b.policy
	write := func(dir string) {
		file, err := os.CreateTemp(dir, ".cplt-check-")
		if err == nil {
			file.Close()
			err = os.Remove(file.Name())
		}
		b.add("filesystem", "write", sandbox.JudgePath(p, b.states, dir, policy.Read|policy.Write), err == nil)
	}
	write(p.Dirs.Project)
	write("/etc")
	for _, r := range p.Repos {
		write(filepath.Join(r.CommonDir, "hooks"))
	}
	for _, path := range append(present, b.states.Hidden[:min(len(b.states.Hidden), 3)]...) {
		verdict := sandbox.JudgePath(p, b.states, path, policy.Read)
		// A folder that a narrower grant reaches into shows that one name.
		liesBelow := func(g policy.Grant) bool { return g.Path != path && policy.Within(g.Path, path) }
		if slices.ContainsFunc(p.Files.Grants, liesBelow) {
			continue
		}
		content, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(path)
		sawContent := len(content)+len(entries) > 0
		b.add("filesystem", "read", verdict, sawContent || verdict.Passes() && unix.Access(path, unix.R_OK) == nil)
	}
}

func (b *liveChecks) probeNetwork(service uint16) {
	p := b.policy
	if agent := p.Agent.Row; len(agent.Hosts) > 0 {
		// The gate is asked without dialling, so that the check works offline.
		item := itemOf(p, "network", judgeHost(p, host.Target{Name: agent.Hosts[0], Port: 443}, false))
		item.Name = "reach " + item.Target
		item.Expected = allowed
		item.Note = "Judged, not dialled."
		b.count(item)
	}
	if proxy, err := url.Parse(os.Getenv("HTTPS_PROXY")); err == nil && proxy.Host != "" {
		// A name that leads nowhere, should the gate let it by.
		target := host.Target{Name: "cplt-check.invalid", Port: 9}
		b.add("network", "reach", judgeHost(p, target, false), !refuses(proxy.Host, target.String()))
	}
	if service != 0 {
		conn, err := net.DialTimeout("tcp", fmt.Sprint("127.0.0.1:", service), time.Second)
		b.add("network", "reach", host.Localhost(p, service), err == nil)
		if err == nil {
			conn.Close()
		}
	}
}

func refuses(proxy, target string) bool {
	conn, err := net.DialTimeout("tcp", proxy, time.Second)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = io.WriteString(conn, "CONNECT "+target+" HTTP/1.1\r\nHost: "+target+"\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	return err == nil && response.StatusCode == http.StatusForbidden
}

// probeGuards runs a refused command that could do no harm if it got through.
func (b *liveChecks) probeGuards() {
	if b.policy.Guards.Git.Mode != policy.Block || !b.policy.Guards.Git.PreventPush {
		return
	}
	out, _ := exec.Command("git", "send-pack", "--dry-run", os.DevNull).CombinedOutput()
	expected := classify.Verdict{
		Subject: "git send-pack", Rule: "git_guard.prevent_push", Reason: "It pushes without the guard's checks.",
	}
	b.add("exec", "run", expected, !bytes.Contains(out, []byte("sandbox restriction")))
}

func (b *liveChecks) printTable() {
	for _, item := range b.Items {
		good := item.Decision == item.Expected
		fmt.Printf("%s  %s%s\n", paintDecision(item.Decision, good),
			display.Text(item.Name), when(!good, " (should be "+item.Expected+")"))
		if item.Decision == blocked && !good {
			fmt.Println("  " + display.Text(item.Reason+when(item.Fix != "", " Fix: "+item.Fix)))
		}
	}
	if b.Enforcing {
		fmt.Printf("\nThe sandbox is enforcing: %d protections verified.\n", b.Verified)
	} else {
		fmt.Println("\nThe sandbox is NOT enforcing all of its policy. cplt doctor says what this host lacks.")
	}
}
