package sandbox

import (
	"errors"
	"fmt"

	"cplt/policy"
	"cplt/sandbox/backend"
	"cplt/sandbox/hostns"
	"cplt/sandbox/linux"
	"cplt/sandbox/warden"
)

func earlyBackend() backend.Backend { return linux.New() }

func chooseBackend(p *policy.Policy, early backend.Backend) backend.Backend {
	if p.Launch.Isolation != policy.Landlock {
		return early
	}
	early.Close()
	return &hostns.Sandbox{Kernel: linux.Landlock{}}
}

// Layers names what confines a session here.
func Layers(p *policy.Policy) string {
	layers := fmt.Sprintf("Landlock ABI %d and seccomp", warden.LandlockABI())
	if p.Launch.Isolation == policy.Landlock {
		return layers + ", without namespaces"
	}
	return "namespaces, " + layers
}

// ShowDenials would stream the kernel's refusals.
func ShowDenials() (stop func(), err error) {
	return nil, errors.New("on Linux the kernel has no log to show: " +
		"cplt allow and cplt report list the withheld files that were looked up")
}
