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
			return stringAt(&pairs[1])
		}
	}
	return ""
}

// Args is os.Args, without the wait for package os to start. The kernel lays
// out argc, argv, a zero, the environment, a zero and the auxiliary vector.
func Args() []string {
	word := before(before(&auxiliaryVector()[0]))
	for *word != 0 {
		word = before(word)
	}
	count := uintptr(0)
	for word = before(word); *word != count; word = before(word) {
		count++
	}
	args := make([]string, count)
	for i := range args {
		args[i] = stringAt(&unsafe.Slice(word, count+1)[i+1])
	}
	return args
}

func before(word *uintptr) *uintptr {
	return (*uintptr)(unsafe.Add(unsafe.Pointer(word), -int(unsafe.Sizeof(*word))))
}

// stringAt reads the C string whose address a word holds.
func stringAt(word *uintptr) string {
	start, length := *(**byte)(unsafe.Pointer(word)), 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(start), length)) != 0 {
		length++
	}
	return unsafe.String(start, length)
}

// Cwd is the working folder, or "" if it is gone.
func Cwd() string {
	n, err := syscall.Getcwd(pathBuffer[:])
	if err != nil || n < 1 {
		return ""
	}
	return string(pathBuffer[:n-1])
}
