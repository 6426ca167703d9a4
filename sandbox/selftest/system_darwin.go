package selftest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"cplt/policy"
	"cplt/sandbox/seatbelt"
)

var backEnds = []policy.Isolation{policy.Seatbelt}

const copilotCache = "Library/Caches/copilot/pkg/index.js"

func environmentOf(pid int) []byte {
	text, _ := unix.SysctlRaw("kern.procargs2", pid)
	return text
}

func parentOf(pid int) int {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(process.Eproc.Ppid)
}

func isStopped(pid int) bool {
	const stopped = 4 // SSTOP.
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && process.Proc.P_stat == stopped
}

func output(cmd *exec.Cmd) string {
	out, _ := cmd.CombinedOutput()
	return strings.TrimSpace(string(out))
}

// Facts describes the machine for a bug report.
func Facts() []string {
	version, _ := unix.Sysctl("kern.osproductversion")
	self, _ := os.Executable()
	_, err := unix.Getxattr(self, "com.apple.quarantine", nil)
	xcode := output(exec.Command("/usr/bin/xcode-select", "-p"))
	if !strings.HasPrefix(xcode, "/Applications/") && !strings.HasPrefix(xcode, "/Library/") {
		xcode = "none, or in an unusual place"
	}
	protection, _, _ := strings.Cut(output(exec.Command("/usr/bin/csrutil", "status")), "\n")
	return []string{
		"macOS " + version, protection, "Developer tools: " + xcode, fmt.Sprint("Quarantined: ", err == nil),
	}
}

// addSystemCanaries makes an unlocked keychain in the world's home.
func (w *world) addSystemCanaries() (remove func()) {
	path := filepath.Join(w.home, keychain)
	security := func(args ...string) { _ = w.command("/usr/bin/security", append(args, path)...).Run() }
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	security("create-keychain", "-p", "cplt")
	security("add-generic-password", "-A", "-a", "cplt", "-s", "cplt", "-w", secret)
	return func() { security("delete-keychain") }
}

// diagnose times the profile, and after a failure adds what the kernel has refused in this world.
func (w *world) diagnose(failed bool) []string {
	profile, _ := w.command(w.cplt, "--agent", "shell", "--print-profile").Output()
	start := time.Now()
	answer := output(w.command(seatbelt.Program, "-p", string(profile), "/usr/bin/true"))
	lines := []string{fmt.Sprintf("Profile: %d bytes, applied in %d ms, %s",
		len(profile), time.Since(start).Milliseconds(), cmp.Or(answer, "no error"))}
	if !failed {
		return lines
	}
	log := output(exec.Command("/usr/bin/log", "show", "--last",
		"30s", "--style", "compact", "--predicate", seatbelt.Denials))
	for line := range strings.Lines(log) {
		// The log is the whole machine's, so of paths only the world's and the system's are shown.
		_, denial, ok := strings.Cut(strings.TrimSpace(line), " deny(1) ")
		private := strings.Contains(denial, "/Users/") ||
			strings.Contains(denial, "/Volumes/") || strings.Contains(denial, "/folders/")
		if denial = "Denied: " + denial; ok && !private && !slices.Contains(lines, denial) && len(lines) < 40 {
			lines = append(lines, denial)
		}
	}
	return lines
}
