//go:build !linux

package sandboxtest

import (
	"os"
	"os/exec"
)

// Only Linux can give the tests a network of their own.
func isolated(binary string, _ bool) *exec.Cmd {
	cmd := exec.Command(binary, os.Args[1:]...)
	cmd.Env = os.Environ()
	return cmd
}

func enterNetwork() error { return nil }
