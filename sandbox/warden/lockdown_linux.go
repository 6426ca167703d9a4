package warden

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"unsafe"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"cplt/policy"
	"cplt/sandbox/warden/spawn"
)

// The versions of Landlock that matter.
const (
	MinLandlockABI = 2 // Files can move between folders.
	TruncateABI    = 3
	PortsABI       = 4
	ScopesABI      = 6 // Signals and abstract sockets.
	SocketsABI     = 9
)

// LandlockABI returns the kernel's Landlock version, or 0.
func LandlockABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

// lockDown confines the calling thread, and so the agent that it starts.
// The rest of the warden keeps its rights, to mend the view later.
func (p *platform) lockDown(c Confinement, stdio []uintptr, reply *Reply) error {
	if slack, err := strconv.Atoi(os.Getenv(spawn.SlackVar)); err == nil {
		spawn.SetTimerSlack(slack)
	}
	// First, since both Landlock and seccomp ask for it. It also keeps root from regaining its capabilities.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if err := restrictAccess(c, stdio); err != nil {
		return fmt.Errorf("applying Landlock: %w", err)
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := restrictCalls(reply); err != nil {
		return fmt.Errorf("applying seccomp: %w", err)
	}
	return nil
}

const (
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile |
		ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	writeRights = ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev |
		ll.AccessFSRefer | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
)

// landlockRights are the rights that each version of Landlock added.
var landlockRights = [...]uint64{
	1: ll.AccessFSRefer - 1, 2: ll.AccessFSRefer, TruncateABI: ll.AccessFSTruncate,
	5: ll.AccessFSIoctlDev, SocketsABI: ll.AccessFSResolveUnix,
}

// rightsByOpenMode are the rights that an open descriptor already has.
var rightsByOpenMode = [unix.O_ACCMODE + 1]uint64{
	unix.O_RDONLY: ll.AccessFSReadFile,
	unix.O_WRONLY: ll.AccessFSWriteFile | ll.AccessFSTruncate,
	unix.O_RDWR:   ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate,
}

func rightsFor(access policy.Access) uint64 {
	rights := uint64(ll.AccessFSReadDir)
	if access.Has(policy.Read) {
		rights |= ll.AccessFSReadFile
	}
	if access.Has(policy.Write) {
		rights |= writeRights
	}
	if access.Has(policy.Exec) {
		rights |= ll.AccessFSExecute
	}
	if access.Has(policy.Connect) {
		rights |= ll.AccessFSResolveUnix
	}
	return rights
}

func restrictAccess(c Confinement, stdio []uintptr) error {
	abi := LandlockABI()
	if abi < MinLandlockABI {
		return errors.New("this kernel has no usable Landlock: " +
			"cplt needs Linux 5.19 or later, with landlock in the lsm= boot parameter")
	}
	var attr ll.RulesetAttr
	for _, added := range landlockRights[:min(abi+1, len(landlockRights))] {
		attr.HandledAccessFS |= added
	}
	if abi >= PortsABI && len(c.Ports) > 0 {
		attr.HandledAccessNet = ll.AccessNetConnectTCP
	}
	if abi >= ScopesABI {
		attr.Scoped = ll.ScopeAbstractUnixSocket | ll.ScopeSignal
	}
	ruleset, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	for i := 0; attr.HandledAccessNet != 0 && i < len(c.Ports); i++ {
		err := ll.LandlockAddNetPortRule(ruleset, &ll.NetPortAttr{
			AllowedAccess: attr.HandledAccessNet, Port: uint64(c.Ports[i]),
		}, 0)
		if err != nil {
			return err
		}
	}
	allow := func(fd int, rights uint64) error {
		beneath := ll.PathBeneathAttr{ParentFd: fd, AllowedAccess: rights & attr.HandledAccessFS}
		err := ll.LandlockAddPathBeneathRule(ruleset, &beneath, 0)
		if errors.Is(err, unix.EINVAL) { // Not a folder.
			beneath.AllowedAccess &= fileRights
			err = ll.LandlockAddPathBeneathRule(ruleset, &beneath, 0)
		}
		return err
	}
	for _, rule := range c.Rules {
		fd, err := openPath(unix.AT_FDCWD, rule.Path)
		if err != nil {
			continue // Hidden by a deny rule, or gone.
		}
		err = allow(fd, rightsFor(rule.Access))
		unix.Close(fd)
		if err != nil {
			return fmt.Errorf("%q: %w", rule.Path, err)
		}
	}
	// /dev/stdout opens its file anew. Pipes and sockets take no rule, and need none.
	for _, fd := range stdio {
		var stat unix.Stat_t
		flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
		if err == nil && unix.Fstat(int(fd), &stat) == nil && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			_ = allow(int(fd), rightsByOpenMode[flags&unix.O_ACCMODE])
		}
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}

// installFilter returns the listener, if the flags ask for one.
func installFilter(filter []unix.SockFilter, flags uintptr) (int, error) {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// SPEC_ALLOW: older kernels would otherwise slow every program down with a mitigation meant for JIT sandboxes.
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		flags|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

func restrictCalls(reply *Reply) error {
	if !namespaced() {
		_, err := installFilter(seccompFilter(false), 0)
		return err
	}
	// These two keep a signal from failing a call after and before the supervisor has received it.
	const listening, restartBeforeRecv = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER |
		unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 1 << 6
	listener, err := installFilter(seccompFilter(true), listening|restartBeforeRecv)
	if errors.Is(err, unix.EINVAL) { // Before Linux 7.4.
		listener, err = installFilter(seccompFilter(true), listening)
	}
	if err == nil {
		reply.attach(Notifications, listener)
	} else if errors.Is(err, unix.EBUSY) {
		reply.Lacking = append(reply.Lacking, lackingListener)
		_, err = installFilter(seccompFilter(false), 0)
	}
	return err
}
