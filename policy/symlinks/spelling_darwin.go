package symlinks

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func asStored(path string) string { return respell(path, storedName(path), sameFile) }

// storedName returns a file's name as its folder has it, or "".
func storedName(path string) string {
	name, err := syscall.BytePtrFromString(path)
	if err != nil {
		return ""
	}
	request := unix.Attrlist{Bitmapcount: unix.ATTR_BIT_MAP_COUNT, Commonattr: unix.ATTR_CMN_NAME}
	var answer struct {
		size, offset, length uint32
		name                 [1024]byte
	}
	_, _, errno := syscall.Syscall6(syscall.SYS_GETATTRLIST,
		uintptr(unsafe.Pointer(name)), uintptr(unsafe.Pointer(&request)),
		uintptr(unsafe.Pointer(&answer)), unsafe.Sizeof(answer), unix.FSOPT_NOFOLLOW, 0)
	if errno != 0 {
		return ""
	}
	return unix.ByteSliceToString(answer.name[:])
}

func sameFile(a, b string) bool {
	first, firstErr := os.Lstat(a)
	second, secondErr := os.Lstat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
