package warden

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"cplt/sandbox/warden/spawn"
)

const helperRole = "cplt-helper"

func init() {
	if len(os.Args) > 2 && os.Args[0] == helperRole {
		fmt.Fprintln(os.Stderr, "Error:", becomeHelper(os.Args[1], os.Args[2:]))
		os.Exit(126)
	}
}

// Helper returns the program and arguments that run a command with only some paths open, and with no sockets.
func Helper(rules []Rule, command []string) (path string, args []string) {
	path, _ = spawn.Self()
	encoded, _ := json.Marshal(rules)
	return path, append([]string{helperRole, string(encoded)}, command...)
}

// becomeHelper returns only if it fails.
func becomeHelper(rules string, command []string) error {
	var c Confinement
	if err := json.Unmarshal([]byte(rules), &c.Rules); err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := new(platform).lockDown(c, nil, new(Reply)); err != nil {
		return err
	}
	// The filter before it has refused other architectures, which number their calls differently.
	noSockets := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offsetNumber},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SOCKET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	if _, err := installFilter(noSockets, 0); err != nil {
		return err
	}
	return syscall.Exec(command[0], command, os.Environ())
}
