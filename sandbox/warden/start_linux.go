package warden

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cplt/sandbox/linux/facade"
)

// Isolated is a session's warden, in namespaces of its own.
type Isolated struct {
	*Client
	Facade *facade.Tree // The root of its view. Nil if this host has no FUSE.
}

// ahead waits for the warden that StartAhead began, until a session takes it.
var ahead atomic.Pointer[func() (Isolated, error)]

// StartAhead begins the work of the next StartIsolated. A warden that no session takes ends with this process.
func StartAhead() {
	wait := StartIsolated()
	ahead.Store(&wait)
}

// StartIsolated starts a warden on the part of the view that needs no policy.
func StartIsolated() (wait func() (Isolated, error)) {
	if wait := ahead.Swap(nil); wait != nil {
		return *wait
	}
	var w Isolated
	var err error
	begun := make(chan struct{})
	// The thread that starts the warden goes on to serve it. They then take turns on one core, and neither
	// waits behind the rest of the launch.
	go func() {
		w, err = beginIsolated()
		if close(begun); w.Facade != nil {
			w.Facade.Serve()
		}
	}()
	return func() (Isolated, error) {
		<-begun
		return w, err
	}
}

func beginIsolated() (w Isolated, err error) {
	if w.Client, err = startMounting(unix.CLONE_NEWIPC | unix.CLONE_NEWNET); err != nil {
		return w, err
	}
	reply, err := w.call(request{Begin: true}) // If its work fails, the next call says so.
	if device := reply.FD(facadeDevice); device >= 0 {
		w.Facade = facade.New(device)
		for _, path := range []string{SessionDir, "/proc", "/dev", "/tmp"} {
			w.Facade.Add(path, fs.ModeDir, "")
		}
	}
	return w, err
}

// StartLender starts a warden that is only to Lend.
func StartLender() (*Client, error) { return startMounting(0) }

// startMounting gives a warden the namespaces that mounting takes, and any others.
func startMounting(others uintptr) (*Client, error) {
	// The warden inherits this thread's timer slack, and gives the agent the usual one back.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	setTimerSlack(int(wardenSlack))
	defer setTimerSlack(slack)
	// The warden maps its own ids. If Go did, it would have to copy this process's memory for the child.
	const borrowMemory = unix.CLONE_VM | unix.CLONE_VFORK
	client, err := Start(syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | borrowMemory | others,
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_READ_SEARCH,
			unix.CAP_DAC_OVERRIDE, // An overlay works with the rights of whoever mounted it.
		},
	}, uidVar+"="+strconv.Itoa(os.Getuid()), gidVar+"="+strconv.Itoa(os.Getgid()),
		slackVar+"="+strconv.Itoa(slack))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", NamespacesRefused, err)
	}
	return client, nil
}

// wardenSlack keeps Go's monitor thread from waking every 20 µs, which took a tenth of the warden's time.
const (
	wardenSlack = 500 * time.Microsecond
	slackVar    = "OUTER_TIMER_SLACK"
)

func setTimerSlack(nanoseconds int) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(nanoseconds), 0, 0, 0)
}

// The variables that tell a warden who it is outside its user namespace.
const uidVar, gidVar = "OUTER_UID", "OUTER_GID"

// mapIDs makes the warden the same user inside as outside.
func mapIDs() error {
	write := func(name, text string) error { return os.WriteFile("/proc/self/"+name, []byte(text), 0) }
	same := func(id string) string { return id + " " + id + " 1" }
	return cmp.Or(
		write("setgroups", "deny"),
		write("uid_map", same(os.Getenv(uidVar))),
		write("gid_map", same(os.Getenv(gidVar))),
	)
}
