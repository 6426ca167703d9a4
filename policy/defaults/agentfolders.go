package defaults

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/symlinks"
)

// AgentPlace is one of an agent's folders, as a session has it.
type AgentPlace struct {
	policy.AgentFolder
	Host  string // The host's, as the user names it.
	At    string // Where a session with mounts finds its own. It is Host, with the symlinks resolved.
	Own   string // The folder of cplt's that stands there.
	Books string // The start of the names of cplt's own files about it, which no session can reach.

	links []policy.Link
	moved bool // The host's lies in a repository, where it stays in sight.
}

// AgentPlaces locates the folders of a session's agent.
func AgentPlaces(p *policy.Policy) (places []AgentPlace) {
	finder := symlinks.Finder{}
	inRepository := func(path string) bool {
		return policy.Within(path, p.Dirs.Project) ||
			slices.ContainsFunc(p.Repos, func(r policy.Repo) bool { return policy.Within(path, r.Root) })
	}
	for _, f := range p.Agent.Row.Folders {
		place := AgentPlace{AgentFolder: f, Host: Expand(p, f.Path)}
		way := finder.Of(place.Host)
		taken := slices.ContainsFunc(places, func(other AgentPlace) bool {
			return finder.Of(other.Host).Path == way.Path
		})
		if place.Host == "" || f.Optional && way.Missing || taken {
			continue
		}
		if place.At, place.links = way.Path, way.Links; inRepository(place.At) {
			way = finder.Of(filepath.Dir(place.Host))
			place.At, place.links = filepath.Join(way.Path, filepath.Base(place.Host)), way.Links
		}
		if place.moved = inRepository(place.At); place.moved {
			place.At = filepath.Join(p.Dirs.Home, ".agent", filepath.Base(place.Host))
			place.links = nil
		}
		key := HomeKey(OwnerOf(p.LaunchCheckout(), p.Dirs.Project))
		store := filepath.Join(finder.Of(p.Dirs.State).Path, "homes", key, "agents", p.Agent.Name)
		if f.Kept {
			store = filepath.Join(finder.Of(p.Dirs.State).Path, "conversations", key, p.Agent.Name)
		}
		place.Own = filepath.Join(store, "home", PlaceInHome(p.Dirs.Home, place.Host))
		place.Books = filepath.Join(store, HomeKey(place.Host))
		places = append(places, place)
	}
	return places
}

// HostFile returns the host's path of one of the folder's files.
func (a AgentPlace) HostFile(p *policy.Policy, f policy.AgentFile) string {
	if f.From != "" {
		return Expand(p, f.From)
	}
	return filepath.Join(a.Host, f.Name)
}

// Inside returns the value of the folder's Variable in a session.
func (a AgentPlace) Inside(p *policy.Policy) string {
	dir := a.Host
	if !p.Can().Mounts {
		dir = a.Own
	} else if a.moved {
		dir = a.At
	}
	_, below, _ := strings.Cut(a.Path, "}") // The variable may name a folder further up.
	return strings.TrimSuffix(dir, below)
}

// AgentFiles lists the host's files in which the agent may keep credentials.
func AgentFiles(p *policy.Policy) (paths []string) {
	for _, place := range AgentPlaces(p) {
		for _, f := range place.Files {
			paths = append(paths, place.HostFile(p, f))
		}
	}
	for _, path := range p.Agent.Row.Reads {
		if path = Expand(p, path); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// agentGrants are what an agent needs beside its folders.
func agentGrants(p *policy.Policy) []row {
	agent := p.Agent.Row
	var instructions []string
	if agent.InstructionDirs != "" {
		instructions = slices.DeleteFunc(strings.Split(os.Getenv(agent.InstructionDirs), ","), func(dir string) bool {
			return !filepath.IsAbs(dir)
		})
	}
	return []row{{policy.RuleTools, read, slices.Concat(instructions, agent.Reads)}}
}

// placeAgentFolders puts the repository's own folders in the place of the agent's. It returns the files that must
// stay closed though they lie elsewhere.
func (b *builder) placeAgentFolders() (secrets []string, err error) {
	for _, place := range AgentPlaces(b.p) {
		shown := display.Text(display.Tilde(b.p.Dirs.Home, place.Host))
		switch same := b.GrantAt(place.At); {
		case UnsafeRoot(b.p.Dirs.Home, place.At) || !Copyable(b.p, place.At):
			return nil, fmt.Errorf("%s cannot be the folder of %s, since it holds much else: "+
				"give the agent one of its own",
				shown, b.p.Agent.Name)
		case same.Path == place.At && same.Chosen():
			b.warnings = append(b.warnings, fmt.Sprintf(
				"%s: %s is not opened, because it holds the agent's login and every project's conversations. "+
					"Name a path in it instead.",
				same.Rule, shown))
		}
		for _, f := range place.Files {
			host := place.HostFile(b.p, f)
			if f.HoldsLogin() && !policy.Within(b.finder.Of(host).Path, place.At) {
				secrets = append(secrets, host)
			}
			if filepath.Dir(host) != place.Host && b.InOwnHome(b.p.Dirs.Home, host) && b.p.Can().Mounts {
				place.links = append(place.links, policy.Link{Path: host, Target: filepath.Join(place.At, f.Name)})
			}
		}
		b.Grants = slices.DeleteFunc(b.Grants, func(g policy.Grant) bool { return g.Path == place.At })
		b.put(policy.Grant{Path: place.At, Rule: policy.RuleHome, Dir: true, Links: place.links, Source: place.Own})
		if !b.p.Can().Mounts {
			b.put(policy.Grant{Path: place.Own, At: place.At, Access: build, Rule: policy.RuleCache, Dir: true})
		}
	}
	if slices.ContainsFunc(b.Grants, policy.Grant.Named) {
		// A grant that is wider than another agent's folder does not open its login.
		secrets = append(secrets, agentLogins(b.p, func(folder string) bool {
			outer := b.GrantAt(folder)
			return outer.Chosen() && outer.Path != folder
		})...)
	}
	return secrets, nil
}

// agentLogins lists the files in which the built-in agents keep logins, of the folders that pass a test.
func agentLogins(p *policy.Policy, wanted func(folder string) bool) (paths []string) {
	for _, agent := range Agents {
		folders := agent.Folders
		if agent.Older != nil {
			folders = slices.Concat(folders, agent.Older.Folders)
		}
		for _, folder := range folders {
			place := AgentPlace{Host: Expand(p, folder.Path)}
			for _, f := range folder.Files {
				if f.HoldsLogin() && wanted(place.Host) {
					paths = append(paths, place.HostFile(p, f))
				}
			}
		}
	}
	return paths
}

// agentSettings lists what the agent runs or obeys on the host, and a symlink has put in a writable tree.
func (b *builder) agentSettings() (paths []string) {
	for _, place := range AgentPlaces(b.p) {
		for _, f := range place.Files {
			paths = append(paths, place.HostFile(b.p, f))
		}
		for _, pattern := range place.Settings {
			names, _ := fs.Glob(os.DirFS(place.Host), pattern)
			for _, name := range names {
				paths = append(paths, filepath.Join(place.Host, name))
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !b.Writable(b.finder.Of(path).Path) })
}

// Copyable reports whether cplt may copy a path of the host's to a session:
// it is no place for credentials, and holds none.
func Copyable(p *policy.Policy, path string) bool {
	closed := slices.Concat(neverGrantedTo(p), credentialDirs, buildCredentials, privateFiles, []string{p.Dirs.Cache})
	return !UnsafeRoot(p.Dirs.Home, path) && !slices.ContainsFunc(closed, func(secret string) bool {
		secret = Expand(p, secret)
		return secret != "" && (policy.Within(path, secret) || policy.Within(secret, path))
	})
}
