package linux

import (
	"bytes"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cplt/policy"
)

// caller reads what a thread that waits for a lookup is after, through the sandbox's /proc.
// The agent can change it meanwhile, so it only chooses how a refusal is described.
type caller struct {
	proc   int
	buffer [unix.PathMax]byte
}

// wardenName stands for the program when the lookup is the warden's own.
const wardenName = "\x00warden"

// describe finds the whole path, of which a lookup names only the first missing part, and how it is to be used.
func (c *caller) describe(thread uint32, missed string) lookup {
	l := lookup{missed: missed, wanted: missed, access: policy.Read}
	if unix.Faccessat(c.proc, "1/task/"+strconv.Itoa(int(thread)), unix.F_OK, 0) == nil {
		l.program = wardenName
		return l
	}
	number, args := c.systemCall(thread)
	if args == nil {
		return l
	}
	l.program = strings.TrimSpace(string(c.read(thread, "comm", 0)))
	opens := number == unix.SYS_OPENAT && args[2]&unix.O_PATH == 0
	l.glance = !opens && number != unix.SYS_EXECVE && number != unix.SYS_CHDIR
	switch {
	case number == unix.SYS_EXECVE:
		l.access |= policy.Exec
	case opens && args[2]&unix.O_ACCMODE != unix.O_RDONLY:
		l.access |= policy.Write
	}
	// The path comes second in the calls that start from a folder's descriptor.
	address, start := args[0], "cwd"
	if fd := int32(address); fd == unix.AT_FDCWD {
		address = args[1]
	} else if address < 1<<16 {
		address, start = args[1], "fd/"+strconv.Itoa(int(fd))
	}
	text, _, _ := bytes.Cut(c.read(thread, "mem", int64(address)), []byte{0})
	names := strings.Split(string(text), "/")
	if i := slices.Index(names, filepath.Base(missed)); i >= 0 && !slices.Contains(names[i:], "..") {
		l.wanted = filepath.Join(missed, filepath.Join(names[i+1:]...))
	} else if missed == hiddenName && len(text) > 0 {
		l.wanted = c.absolute(thread, start, string(text))
	}
	return l
}

func (c *caller) absolute(thread uint32, start, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	n, _ := unix.Readlinkat(c.proc, strconv.Itoa(int(thread))+"/"+start, c.buffer[:])
	return filepath.Join("/", string(c.buffer[:max(n, 0)]), path)
}

func (c *caller) systemCall(thread uint32) (number int, args []uint64) {
	text := c.read(thread, "syscall", 0)
	// The thread may have yet to go to sleep, and on a busy machine it needs this core to do so.
	const first, last = 10 * time.Microsecond, 100 * time.Millisecond
	for wait := first; bytes.HasPrefix(text, []byte("running")) && wait < last; wait *= 2 {
		pause := unix.NsecToTimespec(int64(wait))
		_ = unix.Nanosleep(&pause, nil)
		text = c.read(thread, "syscall", 0)
	}
	fields := strings.Fields(string(text))
	if len(fields) < 4 {
		return 0, nil
	}
	number, _ = strconv.Atoi(fields[0])
	for _, field := range fields[1:4] {
		arg, _ := strconv.ParseUint(field, 0, 64)
		args = append(args, arg)
	}
	return number, args
}

func (c *caller) read(thread uint32, name string, offset int64) []byte {
	fd, err := unix.Openat(c.proc, strconv.Itoa(int(thread))+"/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	n, _ := unix.Pread(fd, c.buffer[:], offset)
	return c.buffer[:max(n, 0)]
}
