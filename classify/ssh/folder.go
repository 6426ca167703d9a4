package ssh

import (
	"net/url"
	"path/filepath"
	"strings"

	"cplt/classify/files"
	"cplt/policy"
)

// FolderHost stands for this machine in a call to a remote that is a local folder.
const FolderHost = "folder.invalid"

// Folder is a trusted remote on this machine. The sandbox cannot see it, so it is served like one over SSH.
type Folder struct {
	Repo    policy.Repo
	Remote  string
	Service string // Fetch or Push.
	Address string // As the remote's config has it.
	Asked   string // The path that git asks for.
	Path    string // Absolute.
}

// Folders lists the remotes that are relayed as folders.
func Folders(p *policy.Policy) (folders []Folder) {
	for _, repo := range p.Repos {
		for _, remote := range trustedOf(p, repo) {
			for _, way := range [][2]string{{Fetch, remote.URL}, {Push, remote.PushURL}} {
				asked, ok := folderOf(way[1])
				if !ok {
					continue
				}
				path := filepath.Clean(asked)
				if rest, inHome := strings.CutPrefix(asked, "~/"); inHome {
					path = filepath.Join(p.Dirs.Home, rest)
				} else if !filepath.IsAbs(asked) {
					path = filepath.Join(repo.Root, asked)
				}
				if _, denied := files.Denied(p.Files.Deny, path); !denied {
					folders = append(folders, Folder{repo, remote.Name, way[0], way[1], asked, path})
				}
			}
		}
	}
	return folders
}

func folderOf(address string) (string, bool) {
	if rest, ok := strings.CutPrefix(address, "file://"); ok {
		path, err := url.PathUnescape(rest)
		return path, err == nil && filepath.IsAbs(path)
	}
	host, _, hasColon := strings.Cut(address, ":")
	return address, address != "" && (!hasColon || strings.Contains(host, "/"))
}

// relayedFolder reads a call with the words FolderHost, the checkout, the service and the path.
func relayedFolder(p *policy.Policy, root, service, asked string) (Call, bool) {
	for _, f := range Folders(p) {
		if f.Repo.Root == root && f.Service == service && f.Asked == asked {
			return Call{Server: Server{Host: FolderHost}, Service: service, Path: f.Path, address: f.Address}, true
		}
	}
	return Call{}, false
}
