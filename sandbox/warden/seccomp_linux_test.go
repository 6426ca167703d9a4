package warden

import (
	"encoding/binary"
	"syscall"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// runFilter interprets the filter on one call, and returns its action.
func runFilter(t *testing.T, notify bool, arch, number uint32, args []uint64) uint32 {
	t.Helper()
	var program []bpf.Instruction
	for _, i := range seccompFilter(notify) {
		program = append(program, bpf.RawInstruction{Op: i.Code, Jt: i.Jt, Jf: i.Jf, K: i.K}.Disassemble())
	}
	machine, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	// This is struct seccomp_data, with each word in the byte order of a packet, which the machine expects.
	words := []uint32{number, arch, 0, 0}
	for _, arg := range append(args, make([]uint64, 6-len(args))...) {
		words = append(words, uint32(arg), uint32(arg>>32))
	}
	data, _ := binary.Append(nil, binary.BigEndian, words)
	action, err := machine.Run(data)
	if err != nil {
		t.Fatal(err)
	}
	return uint32(action)
}

func TestSeccompFilter(t *testing.T) {
	const allow, ask = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_USER_NOTIF
	fail := func(errno syscall.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }
	const x32, upperHalf = 0x40000000, 1 << 32
	for _, c := range []struct {
		name  string
		calls []uint32
		args  []uint64
		want  uint32
	}{
		{"ordinary work", []uint32{unix.SYS_READ, unix.SYS_OPENAT, unix.SYS_EXECVE, unix.SYS_MMAP, unix.SYS_BIND},
			nil, allow},
		{"a debugger", []uint32{unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV}, nil, allow},
		{"a nested sandbox", []uint32{unix.SYS_SECCOMP, unix.SYS_LANDLOCK_RESTRICT_SELF}, nil, allow},
		{"changing the view", []uint32{
			unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT,
			unix.SYS_CHROOT, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT,
			unix.SYS_FSOPEN, unix.SYS_FSMOUNT, unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR,
		}, nil, fail(unix.EPERM)},
		{"leaving the view", []uint32{unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_PIDFD_GETFD},
			nil, fail(unix.EPERM)},
		{"the keyring", []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY}, nil, fail(unix.EPERM)},
		{
			"the kernel's insides",
			[]uint32{unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG},
			nil, fail(unix.EPERM),
		},
		{"arguments in memory", []uint32{unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP}, nil, fail(unix.ENOSYS)},
		{"x32 numbers", []uint32{x32 | unix.SYS_READ, x32 | unix.SYS_MOUNT}, nil, fail(unix.ENOSYS)},

		{"a thread", []uint32{unix.SYS_CLONE}, []uint64{unix.CLONE_VM | unix.CLONE_THREAD}, allow},
		{"own descriptors", []uint32{unix.SYS_UNSHARE}, []uint64{unix.CLONE_FILES}, allow},
		{"a user namespace", []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE},
			[]uint64{unix.CLONE_NEWUSER | unix.CLONE_NEWNS}, fail(unix.EPERM)},

		{"a terminal's size", []uint32{unix.SYS_IOCTL}, []uint64{unix.TIOCSTI, unix.TIOCGWINSZ}, allow},
		{"typing into a terminal", []uint32{unix.SYS_IOCTL}, []uint64{0, unix.TIOCSTI}, fail(unix.EPERM)},
		{"the same, with bits that the kernel drops", []uint32{unix.SYS_IOCTL},
			[]uint64{0, upperHalf | unix.TIOCSTI}, fail(unix.EPERM)},
		{"pasting into a console", []uint32{unix.SYS_IOCTL}, []uint64{0, unix.TIOCLINUX}, fail(unix.EPERM)},

		{"TCP", []uint32{unix.SYS_SOCKET}, []uint64{unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_TCP}, allow},
		{"vsock", []uint32{unix.SYS_SOCKET},
			[]uint64{upperHalf | unix.AF_VSOCK, unix.SOCK_STREAM}, fail(unix.EAFNOSUPPORT)},
		{"multipath TCP", []uint32{unix.SYS_SOCKET},
			[]uint64{unix.AF_INET6, unix.SOCK_STREAM, unix.IPPROTO_MPTCP}, fail(unix.EPROTONOSUPPORT)},

		{"connecting by IPv4", []uint32{unix.SYS_CONNECT}, []uint64{3, 0, unix.SizeofSockaddrInet4}, ask},
		{"connecting by IPv6", []uint32{unix.SYS_CONNECT}, []uint64{3, 0, unix.SizeofSockaddrInet6}, ask},
		{"connecting with a sockaddr_storage", []uint32{unix.SYS_CONNECT}, []uint64{3, 0, 128}, ask},
		{"connecting to a Unix socket", []uint32{unix.SYS_CONNECT}, []uint64{3, 0, unix.SizeofSockaddrUnix}, allow},
		{"listening", []uint32{unix.SYS_LISTEN}, nil, ask},
	} {
		for _, call := range c.calls {
			for _, notify := range []bool{true, false} {
				want := c.want
				if want == ask && !notify {
					want = allow
				}
				if got := runFilter(t, notify, nativeArch(), call, c.args); got != want {
					t.Errorf("%s (call %d, with a listener: %t): got %#x, want %#x", c.name, call, notify, got, want)
				}
			}
			// Another architecture numbers its calls otherwise, so none of them passes.
			if got := runFilter(t, true, unix.AUDIT_ARCH_I386, call, c.args); got != fail(unix.ENOSYS) {
				t.Errorf("%s (call %d) as i386: got %#x", c.name, call, got)
			}
		}
	}
}
