package e2e

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"cplt/sandbox/sandboxtest"
)

func TestDebuggersAndSanitizersWork(t *testing.T) {
	t.Parallel()
	sandboxtest.Need(t, "strace")
	sandboxtest.Need(t, "gcc")
	w := sandboxtest.New(t)
	w.Sh(t, `echo 'int main(void) { return 0; }' > t.c; gcc -fsanitize=address t.c -o t; S ./t`)
	for _, w := range []*sandboxtest.World{w, withoutNamespaces(t)} {
		contains(t, w.Sh(t, `S strace -f -o /dev/stdout -e execve sh -c 'ls; true'`), `["ls"]`)
	}
}

func TestOnlyTheSandboxsOwnProcessesCanBeTraced(t *testing.T) {
	t.Parallel()
	sandboxtest.Need(t, "python3")
	// The parent is the warden. Reading address 0 gives EFAULT where it is permitted.
	script := fmt.Sprintf(`import ctypes as c, os, subprocess, sys
libc = c.CDLL(None, use_errno=True)
def call(*args):
    c.set_errno(0)
    libc.syscall(*map(c.c_long, args))
    return c.get_errno()
room = c.create_string_buffer(1)
here, there = (c.c_long * 2)(c.addressof(room), 1), (c.c_long * 2)(0, 1)
def reached(pid):
    return call(%d, %d, pid, 0, 0) == 0 or call(%d, pid, c.addressof(here), 1, c.addressof(there), 1, 0) == %d
child = subprocess.Popen(["sleep", "60"])
print("child", reached(child.pid))
child.kill()
print("warden", any(reached(int(task)) for task in os.listdir("/proc/%%d/task" %% os.getppid())))
print("outside", os.getppid() != 1 and reached(int(sys.argv[1])))
`, unix.SYS_PTRACE, unix.PTRACE_SEIZE, unix.SYS_PROCESS_VM_READV, unix.EFAULT)
	for _, w := range []*sandboxtest.World{sandboxtest.New(t), withoutNamespaces(t)} {
		contains(t, w.Sh(t, "S python3 - $$ <<'EOF'\n"+script+"EOF\ntrue"),
			"child True", "warden False", "outside False")
	}
}
