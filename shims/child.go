package shims

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"cplt/shims/early"
)

// runChild runs the real program and returns its status as a shell would.
func runChild(call *early.Call, env []string) int {
	program := call.Prepare(env, true)
	cmd := &exec.Cmd{
		Path: program.Path, Args: program.Argv, Env: program.Env, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	cmd.SysProcAttr = endsWithParent()
	signals := make(chan os.Signal, 4)
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	if err := cmd.Start(); err != nil {
		fail(call, err)
	}
	go func() {
		for sig := range signals {
			_ = cmd.Process.Signal(sig)
		}
	}()
	if err := cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		fail(call, err)
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}
