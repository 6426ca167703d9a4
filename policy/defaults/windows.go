package defaults

import (
	"os"
	"path/filepath"
	"strings"

	"cplt/policy"
	"cplt/policy/safefile"
)

// onWindowsDrive reports whether a folder lies on a drive that WSL has mounted, such as /mnt/c.
func onWindowsDrive(dir string) bool {
	drive, _, _ := strings.Cut(strings.TrimPrefix(dir, "/mnt/"), "/")
	return len(drive) == 1 && strings.HasPrefix(dir, "/mnt/") && os.Getenv("WSL_DISTRO_NAME") != ""
}

// forWindows reports whether a program belongs to Windows, which WSL puts on PATH too.
// There npm installs each command as a shell script beside a batch file.
func forWindows(program string) bool {
	target, _ := filepath.EvalSymlinks(program)
	return onWindowsDrive(program) || onWindowsDrive(target) || safefile.Exists(program+".cmd")
}

// OnWindowsSide returns the agent's program if Windows has it on PATH, or "".
func OnWindowsSide(a policy.AgentRow) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		for _, binary := range a.Binaries {
			for _, path := range []string{filepath.Join(dir, binary), filepath.Join(dir, binary+".exe")} {
				if filepath.IsAbs(path) && safefile.Exists(path) && forWindows(path) {
					return path
				}
			}
		}
	}
	return ""
}
