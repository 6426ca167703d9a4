// Package browser opens a login's page in the user's browser, for an agent that cannot reach the desktop.
package browser

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/policy"
	"cplt/policy/environ"
	"cplt/policy/repo"
	"cplt/policy/symlinks"
	"cplt/report/event"
	"cplt/sandbox/gate"
	"cplt/sandbox/live"
)

// perMinute keeps an agent from burying the desktop in tabs.
const perMinute = 6

// Opener serves one session, from one goroutine.
type Opener struct {
	Rules  *live.Rules
	Gate   *gate.Gate
	Record event.Recorder

	opened []time.Time
}

// Open publishes the port that a login is sent back to, and opens its page if that is allowed.
// The user may open the page by hand, so the port does not depend on that. The error is for the agent.
func (o *Opener) Open(address string) error {
	page, err := host.ParsePage(address)
	if err != nil {
		return err
	}
	if page.Callback != 0 {
		o.Gate.ExpectCallback(page.Callback)
	}
	e := event.Event{Kind: event.Request}
	e.Verdict = o.Rules.Judge(func(p *policy.Policy) classify.Verdict {
		return host.Browse(p, page, o.Gate.JudgeUnder(p, page.Target))
	})
	if !e.Passes() {
		err = errors.New(e.Explain())
	} else if err = o.start(page.URL); err != nil {
		e.Failure = err.Error()
	}
	o.Record(e)
	return err
}

func (o *Opener) start(address string) error {
	o.opened = slices.DeleteFunc(o.opened, func(at time.Time) bool { return time.Since(at) > time.Minute })
	if len(o.opened) >= perMinute {
		return errors.New("too many pages were opened in the last minute")
	}
	o.opened = append(o.opened, time.Now())
	p := o.Rules.Now()
	opener, err := repo.HostTool("xdg-open", p.Dirs.Project)
	if err != nil {
		return err
	}
	// xdg-open is a script, and would run whatever the agent had put on its PATH.
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		way := symlinks.Of(dir)
		return !filepath.IsAbs(dir) || p.Files.Writable(way.Path) || way.LinkIn(p.Files.Writable) != ""
	})
	cmd := exec.Command(opener, address)
	cmd.Dir = "/"
	cmd.Env = environ.Set(os.Environ(), "PATH", strings.Join(append(dirs, "/usr/bin", "/bin"), ":"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // A browser that it starts outlives the session.
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}
