package channel

import (
	"syscall"
	"unsafe"
)

// The runtime exports this for x/sys/unix, which a shim cannot wait for.
//
//go:linkname auxiliaryVector runtime.getAuxv
func auxiliaryVector() []uintptr

// ExecPath is the path that this program was run by, whatever its argv[0] says.
func ExecPath() string {
	const atExecFn = 31
	for pairs := auxiliaryVector(); len(pairs) >= 2; pairs = pairs[2:] {
		if pairs[0] == atExecFn {
			start, length := *(**byte)(unsafe.Pointer(&pairs[1])), 0
			for *(*byte)(unsafe.Add(unsafe.Pointer(start), length)) != 0 {
				length++
			}
			return unsafe.String(start, length)
		}
	}
	return ""
}

// On the stack, as syscall.Getwd has it, this would make the stack grow.
var cwdBuffer [syscall.PathMax]byte

// Cwd is the working folder, or "" if it is gone.
func Cwd() string {
	n, err := syscall.Getcwd(cwdBuffer[:])
	if err != nil || n < 1 {
		return ""
	}
	return string(cwdBuffer[:n-1])
}
