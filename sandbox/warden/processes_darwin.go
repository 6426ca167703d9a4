package warden

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func processParents() map[int]int {
	parents := map[int]int{}
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for _, process := range processes {
		parents[int(process.Proc.P_pid)] = int(process.Eproc.Ppid)
	}
	return parents
}

// isMarked asks the kernel about a process's profile, which no process can change. Only the session's allows
// a Mach service of the marker's name and refuses a like one. A process with no profile is allowed both.
func isMarked(pid int, marker string) bool {
	const allowed, refused = 0, 1
	return checkLookup(pid, marker) == allowed && checkLookup(pid, marker+"0") == refused
}

// checkLookup calls sandbox_check. Its fourth argument is variadic, and syscall6 also puts that one on the stack.
func checkLookup(pid int, service string) int32 {
	const globalName, noReport = 2, 1 << 30
	operation, name := []byte("mach-lookup\x00"), []byte(service+"\x00")
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&operation[0])
	pinner.Pin(&name[0])
	answer, _, _ := syscall6(sandboxCheck, uintptr(pid),
		uintptr(unsafe.Pointer(&operation[0])), globalName|noReport, uintptr(unsafe.Pointer(&name[0])), 0, 0)
	return int32(answer)
}

// sandboxCheck is the address of a jump to libSystem, made as golang.org/x/sys/unix makes its own.
var sandboxCheck uintptr

//go:cgo_import_dynamic libc_sandbox_check sandbox_check "/usr/lib/libSystem.B.dylib"

//go:linkname syscall6 syscall.syscall6
func syscall6(fn, a1, a2, a3, a4, a5, a6 uintptr) (r1, r2 uintptr, err syscall.Errno)
