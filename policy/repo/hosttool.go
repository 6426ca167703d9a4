package repo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"cplt/policy"
)

// HostTool finds a program that cplt may run outside the sandbox. The system's
// own folders come first, and no folder within a writable tree counts.
func HostTool(name string, writable ...string) (string, error) {
	dirs := append([]string{"/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin"}, filepath.SplitList(os.Getenv("PATH"))...)
search:
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		if _, err := exec.LookPath(path); err != nil || !filepath.IsAbs(dir) {
			continue
		}
		target, err := filepath.EvalSymlinks(path)
		if err != nil || filepath.Base(target) == "cplt" {
			continue
		}
		for _, tree := range writable {
			if tree != "" && (policy.Within(path, tree) || policy.Within(target, tree)) {
				continue search
			}
		}
		return path, nil
	}
	return "", fmt.Errorf("%s is not installed outside the project: install it, or add its folder to PATH", name)
}
