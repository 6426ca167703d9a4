package linux

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call is a connect or listen that waits for an answer: struct seccomp_notif.
type call struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// answer is struct seccomp_notif_resp.
type answer struct {
	id    uint64
	_     int64
	error int32
	flags uint32
}

// proceed lets the kernel make the call, in a network that leads nowhere. Nothing
// rests on the arguments that were read, which the agent could have changed since.
var proceed = answer{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}

func result(err error) answer {
	errno, _ := errors.AsType[syscall.Errno](err)
	return answer{error: -int32(errno)}
}

// listenTo answers calls until the last process of the sandbox is gone.
func listenTo(listener int, respond func(*call) answer) {
	defer unix.Close(listener)
	ioctl := func(request uintptr, argument unsafe.Pointer) syscall.Errno {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(argument))
		return errno
	}
	// From Linux 6.6, this keeps the round trip on one core.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var c call
		if ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c)) == 0 {
			a := respond(&c)
			a.id = c.id
			_ = ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&a)) // The caller may have been killed.
			continue
		}
		state := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		_, _ = unix.Poll(state, -1)
		if state[0].Revents&unix.POLLHUP != 0 {
			return
		}
	}
}

// destination reads the address of a connect call. It is invalid for anything but IP.
func (c *call) destination() netip.AddrPort {
	var raw [unix.SizeofSockaddrInet6]byte
	size := min(int(uint32(c.args[2])), len(raw))
	local := unix.Iovec{Base: &raw[0]}
	local.SetLen(size)
	n, _ := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{local},
		[]unix.RemoteIovec{{Base: uintptr(c.args[1]), Len: size}}, 0)
	if n != size {
		return netip.AddrPort{}
	}
	port := binary.BigEndian.Uint16(raw[2:])
	switch binary.NativeEndian.Uint16(raw[:]) {
	case unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case unix.AF_INET6:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])), port)
	}
	return netip.AddrPort{}
}

// socket borrows the TCP socket of the call, if it is in the given network. The caller closes it.
func (c *call) socket(network uint64) (int, bool) {
	process, err := unix.PidfdOpen(int(c.thread), 0)
	if err != nil {
		// Before Linux 6.9 only a process can be opened, not one of its threads.
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.thread))
		_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
		number, _, _ := strings.Cut(rest, "\n")
		pid, _ := strconv.Atoi(number)
		if process, err = unix.PidfdOpen(pid, 0); err != nil {
			return 0, false
		}
	}
	defer unix.Close(process)
	fd, err := unix.PidfdGetfd(process, int(int32(c.args[0])), 0)
	if err != nil {
		return 0, false
	}
	protocol, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	if networkOf(fd) != network || protocol != unix.IPPROTO_TCP {
		unix.Close(fd)
		return 0, false
	}
	return fd, true
}

func networkOf(socket int) uint64 {
	cookie, _ := unix.GetsockoptUint64(socket, unix.SOL_SOCKET, unix.SO_NETNS_COOKIE)
	return cookie
}
