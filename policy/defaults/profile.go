package defaults

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy/safefile"
)

// homeSigns are files that logins leave in a home. A checkout of dotfiles has the folders, but not these.
var homeSigns = []string{
	".ssh/id_rsa", ".ssh/id_ed25519", ".ssh/id_ecdsa", ".ssh/known_hosts",
	".aws/credentials", ".aws/sso", ".azure/azureProfile.json",
	".gnupg/private-keys-v1.d", ".kube/config", ".docker/config.json",
	".config/gcloud/credentials.db", ".config/gh/hosts.yml",
	".git-credentials", ".password-store",
}

// windowsProfile is the file that every profile of Windows has.
const windowsProfile = "NTUSER.DAT"

// IsWindowsProfile reports whether a folder is a user's home on Windows.
func IsWindowsProfile(dir string) bool { return safefile.Exists(filepath.Join(dir, windowsProfile)) }

// HomeIn returns a sign that a folder is somebody's home, or holds one, or else "". A checkout may have one kind
// of credentials for its own tools, which are hidden like its other secret files.
// The signs that denied takes do not count.
func HomeIn(dir string, isCheckout bool, denied func(path string) bool) string {
	if isCheckout {
		return signOfHome(dir, 2, denied)
	}
	if sign := signOfHome(dir, 1, denied); sign != "" {
		return sign
	}
	// As in /mnt/c/Users, /mnt/c and /mnt.
	for _, parent := range []string{dir, dir + "/Users", dir + "/c/Users"} {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			if path := filepath.Join(parent, entry.Name(), windowsProfile); entry.IsDir() && safefile.Exists(path) {
				return path
			}
		}
	}
	return ""
}

// signOfHome returns a sign, if there are signs in that many folders.
func signOfHome(dir string, needed int, denied func(path string) bool) string {
	if IsWindowsProfile(dir) {
		return filepath.Join(dir, windowsProfile)
	}
	var folders []string
	for _, sign := range homeSigns {
		folder, _, _ := strings.Cut(sign, "/")
		if path := filepath.Join(dir, sign); !slices.Contains(folders, folder) &&
			safefile.Exists(path) && !denied(path) {
			if folders = append(folders, folder); len(folders) == needed {
				return path
			}
		}
	}
	return ""
}
