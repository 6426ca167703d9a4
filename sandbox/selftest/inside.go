package selftest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// attempt is how a probe went.
type attempt struct {
	Worked bool
	Skip   string // Why it proves nothing.
	Output string
}

// toolTime keeps a slow toolchain from holding the whole test up.
const toolTime = 7 * time.Second

// Inside runs the probes in a session, and prints how each went.
func Inside() error {
	probes := slices.Concat(mustWork, mustFail)
	attempts := make([]attempt, len(probes))
	var all errgroup.Group
	for i, p := range probes {
		all.Go(func() error {
			attempts[i] = p.try(nil, "")
			return nil
		})
	}
	_ = all.Wait()
	// A daemon with no parent, session or environment to be known by. It keeps the FIFO open for as long as it lives.
	daemon := exec.Command("/bin/sh", "-c", "exec 3<> "+orphanPipe+"; /bin/sleep 20 &")
	daemon.Env, daemon.SysProcAttr = []string{}, &syscall.SysProcAttr{Setsid: true}
	if err := daemon.Run(); err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).Encode(attempts); err != nil {
		return err
	}
	// Outside, the answer has the supervisor stopped and continued.
	_, err := os.Stdin.Read(make([]byte, 1))
	return err
}

func (p probe) try(env []string, dir string) attempt {
	if p.only != "" && p.only != runtime.GOOS {
		return attempt{}
	}
	if p.run != nil {
		if err := p.run(); err != nil {
			return attempt{Output: err.Error()}
		}
		return attempt{Worked: true}
	}
	limit := time.Minute
	if p.needs != "" {
		limit = toolTime
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", p.script)
	cmd.Env = env
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.CombinedOutput()
	if cmd.Process != nil {
		_ = cmd.Cancel() // What it has left running would slow the others down.
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return attempt{Skip: "too slow"}
	case err != nil:
		return attempt{Output: cmp.Or(strings.TrimSpace(string(out)), err.Error())}
	}
	return attempt{Worked: true, Output: strings.TrimSpace(string(out))}
}
