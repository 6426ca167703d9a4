package warden

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"cplt/sandbox/warden/spawn"
)

const (
	receiveFlags = unix.MSG_CMSG_CLOEXEC
	setTermios   = unix.TCSETS
)

type platform struct {
	view
	network
	lacking []string
}

func (p *platform) prepare() error {
	if namespaced() {
		if err := mapIDs(); err != nil {
			return fmt.Errorf("%s: %w", NamespacesRefused, err)
		}
	}
	// Not dumpable, so that the agent cannot reach the warden's memory or descriptors through /proc.
	err := errors.Join(
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		unix.CloseRange(spawn.CallsFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC),
	)
	if err != nil {
		return fmt.Errorf("this kernel is too old, as cplt needs Linux 5.19 or later: %w", err)
	}
	if !namespaced() {
		return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("%s: detaching from the host's mounts: %w", NamespacesRefused, err)
	}
	return nil
}

func (p *platform) handleView(r request, fds []int, reply *Reply) error {
	switch {
	case r.Begin:
		p.offerFacade(reply)
	case r.Place != nil:
		if err := p.addLayered("/etc", r.Place.Etc); err != nil {
			return fmt.Errorf("mounting /etc: %w", err)
		}
		return p.add(r.Place.Mounts...)
	case r.Lend != nil:
		return p.lend(*r.Lend, reply)
	case r.Open != nil:
		return p.open(*r.Open, fds)
	default:
		return p.build(*r.View, reply)
	}
	return nil
}

// begin sets up the network, and the mounts that every view has.
func (p *platform) begin() error {
	if err := p.network.prepare(); err != nil {
		return fmt.Errorf("%s: setting up the network: %w", NamespacesRefused, err)
	}
	if err := p.view.prepare(); err != nil {
		return fmt.Errorf("%s: %w", NamespacesRefused, err)
	}
	if p.hostProc {
		p.lacking = append(p.lacking, lackingProc)
	}
	return nil
}

// NamespacesRefused opens the error of a host that will not let cplt use its namespaces.
const NamespacesRefused = "this host refuses the namespaces that the sandbox is built from"

// What a host may be unable to provide. None of it weakens the confinement of files or network.
const (
	lackingProc = "a private /proc (the container masks parts of its own), " +
		"so other processes' command lines are visible"
	lackingListener = "a seccomp listener (another one is active), " +
		"so only programs that use the proxy variables reach the network, and no localhost port is shared"
)

func (p *platform) build(v View, reply *Reply) error {
	reply.Lacking = p.lacking
	if err := p.listen(v.ProxyPort, reply); err != nil {
		return err
	}
	if p.observed {
		reply.Observed = p.observeHomes(v.Overlays, reply) == nil
		// The facade numbers a caller as the sandbox does.
		if proc, err := openPath(p.root, "/proc"); err == nil && !p.hostProc {
			reply.attach(ProcFolder, proc)
		}
	}
	if err := mountOverlays(v.Overlays); err != nil {
		reply.Cold = err.Error()
	}
	return p.enter(v.Mounts)
}

func namespaced() bool { return os.Getpid() == 1 }

// abandon removes the stubs that no other session holds, since the supervisor no longer can.
func (p *platform) abandon(stubs []stub) {
	if len(stubs) > 0 {
		time.Sleep(20 * time.Millisecond) // A dying supervisor drops its socket before its locks.
	}
	for _, s := range stubs {
		if unix.Fchdir(s.dir) == nil {
			_ = unix.Unmount(s.name, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
			RemoveStub(s.name)
		}
	}
}
