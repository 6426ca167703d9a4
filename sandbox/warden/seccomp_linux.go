package warden

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// forbidden calls would change the view, take other processes' descriptors, read the
// user's keyring, or reach parts of the kernel that no build needs.
//
// ptrace is allowed, for debuggers and sanitizers. Landlock keeps it to the sandbox's
// own processes, and the warden's thread that started them is not dumpable.
var forbidden = []uint32{
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT,
	unix.SYS_FSOPEN, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
	unix.SYS_MOUNT_SETATTR, unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT,
	unix.SYS_PIDFD_GETFD, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
}

// absent calls take their arguments from memory, where no filter can look. Programs fall back on older ones.
var absent = []uint32{unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP}

// Offsets into struct seccomp_data, on little-endian machines.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArgs   = 16
)

// seccompFilter returns the agent's filter. It is assembled here because it must hand connect and listen to a
// listener, and bind one thread only, which the filter libraries do not offer.
func seccompFilter(notify bool) []unix.SockFilter {
	var program []unix.SockFilter
	load := func(offset uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
	}
	answer := func(action uint32) {
		program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})
	}
	// when runs body, which must answer, if the loaded word passes a test.
	when := func(test uint16, value uint32, body func()) {
		at := len(program)
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value})
		body()
		program[at].Jf = uint8(len(program) - at - 1)
	}
	among := func(test uint16, values []uint32, action uint32) {
		for _, value := range values {
			when(test, value, func() { answer(action) })
		}
	}
	byArgument := func(call, index uint32, test uint16, values []uint32, action uint32) {
		when(unix.BPF_JEQ, call, func() {
			load(offsetArgs + 8*index)
			among(test, values, action)
			answer(unix.SECCOMP_RET_ALLOW)
		})
	}
	fail := func(errno syscall.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

	load(offsetArch)
	when(unix.BPF_JEQ, nativeArch(), func() {
		load(offsetNumber)
		const x32 = 0x40000000
		among(unix.BPF_JSET, []uint32{x32}, fail(unix.ENOSYS))
		among(unix.BPF_JEQ, absent, fail(unix.ENOSYS))
		among(unix.BPF_JEQ, forbidden, fail(unix.EPERM))
		// Every other namespace needs a capability, which only a new user namespace would give.
		byArgument(unix.SYS_CLONE, 0, unix.BPF_JSET, []uint32{unix.CLONE_NEWUSER}, fail(unix.EPERM))
		byArgument(unix.SYS_UNSHARE, 0, unix.BPF_JSET, []uint32{unix.CLONE_NEWUSER}, fail(unix.EPERM))
		byArgument(unix.SYS_IOCTL, 1, unix.BPF_JEQ, []uint32{unix.TIOCSTI, unix.TIOCLINUX}, fail(unix.EPERM))
		// A network namespace does not contain vsock.
		when(unix.BPF_JEQ, unix.SYS_SOCKET, func() {
			load(offsetArgs)
			among(unix.BPF_JEQ, []uint32{unix.AF_VSOCK}, fail(unix.EAFNOSUPPORT))
			// Nor do Landlock's port rules cover multipath TCP.
			load(offsetArgs + 2*8)
			among(unix.BPF_JEQ, []uint32{unix.IPPROTO_MPTCP}, fail(unix.EPROTONOSUPPORT))
			answer(unix.SECCOMP_RET_ALLOW)
		})
		if notify {
			// The address's size tells most Unix sockets apart, and spares them the detour.
			const storage = 128
			byArgument(unix.SYS_CONNECT, 2, unix.BPF_JEQ,
				[]uint32{unix.SizeofSockaddrInet4, unix.SizeofSockaddrInet6, storage}, unix.SECCOMP_RET_USER_NOTIF)
			among(unix.BPF_JEQ, []uint32{unix.SYS_LISTEN}, unix.SECCOMP_RET_USER_NOTIF)
		}
		answer(unix.SECCOMP_RET_ALLOW)
	})
	answer(fail(unix.ENOSYS))
	return program
}

func nativeArch() uint32 {
	if runtime.GOARCH == "arm64" {
		return unix.AUDIT_ARCH_AARCH64
	}
	return unix.AUDIT_ARCH_X86_64
}
