package spawn

import (
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// Self is a path that runs this binary.
func Self() (string, error) { return "/proc/self/exe", nil }

// pending takes the function that is to get a warden, once that has been started.
type pending chan func(Process, error)

// ahead is the warden that Ahead began, until a session takes it.
var ahead atomic.Pointer[pending]

// Ahead begins the work of the next Isolated. A warden that no session takes ends with this process.
func Ahead() { ahead.Store(begin()) }

// Isolated starts a session's warden in the background, and calls then there.
func Isolated(then func(Process, error)) {
	started := ahead.Swap(nil)
	if started == nil {
		started = begin()
	}
	*started <- then
}

// minProcs leaves room for the supervisor's threads that wait in the kernel. With fewer, Go's monitor thread must
// take each one's place from it, and stays awake to do so.
const minProcs = 6

func begin() *pending {
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), minProcs))
	started := make(pending, 1)
	go func() {
		process, err := mounting(syscall.CLONE_NEWIPC | syscall.CLONE_NEWNET)
		(<-started)(process, err)
	}()
	return &started
}

// Lender starts a warden with only the namespaces that mounting takes.
func Lender() (Process, error) { return mounting(0) }

// The variables that tell a warden who it is outside its user namespace, and the timer slack that is usual there.
const (
	UIDVar   = "OUTER_UID"
	GIDVar   = "OUTER_GID"
	SlackVar = "OUTER_TIMER_SLACK"
)

// From linux/capability.h.
const (
	capDACOverride    = 1 // An overlay works with the rights of whoever mounted it.
	capDACReadSearch  = 2
	capNetBindService = 10
	capNetAdmin       = 12
	capSysAdmin       = 21
)

// wardenSlack keeps Go's monitor thread from waking every 20 µs, which took a tenth of the warden's time.
const wardenSlack = 500 * time.Microsecond

// mounting gives a warden the namespaces that mounting takes, and any others.
func mounting(others uintptr) (Process, error) {
	// The warden inherits this thread's timer slack, and gives the agent the usual one back.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	slack, _, _ := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_GET_TIMERSLACK, 0, 0)
	SetTimerSlack(int(wardenSlack))
	defer SetTimerSlack(int(slack))
	// The warden maps its own ids. If Go did, it would have to copy this process's memory for the child.
	const borrowMemory = syscall.CLONE_VM | syscall.CLONE_VFORK
	attr := syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | borrowMemory | others,
		AmbientCaps: []uintptr{capSysAdmin, capNetAdmin, capNetBindService, capDACReadSearch, capDACOverride},
	}
	return start(attr, UIDVar+"="+strconv.Itoa(os.Getuid()), GIDVar+"="+strconv.Itoa(os.Getgid()),
		SlackVar+"="+strconv.Itoa(int(slack)))
}

// SetTimerSlack sets that of the calling thread, and of what it starts.
func SetTimerSlack(nanoseconds int) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(nanoseconds), 0)
}
