package selftest

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"cplt/policy"
	"cplt/sandbox/warden"
)

var backEnds = []policy.Isolation{policy.Namespaces, policy.Landlock}

const copilotCache = ".cache/copilot/pkg/index.js"

func environmentOf(pid int) []byte {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return text
}

// status returns the fields of /proc/PID/stat that follow the name.
func status(pid int) (state string, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
		parent, _ = strconv.Atoi(string(fields[1]))
		return string(fields[0]), parent
	}
	return "", 0
}

func parentOf(pid int) int {
	_, parent := status(pid)
	return parent
}

func isStopped(pid int) bool {
	state, _ := status(pid)
	return state == "T"
}

// Facts describes the machine for a bug report.
func Facts() []string {
	var name unix.Utsname
	_ = unix.Uname(&name)
	return []string{
		fmt.Sprintf("Linux %s, Landlock ABI %d", unix.ByteSliceToString(name.Release[:]), warden.LandlockABI()),
	}
}

func (*world) addSystemCanaries() (remove func()) { return func() {} }

func (*world) diagnose(bool) []string { return nil }
