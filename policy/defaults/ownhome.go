package defaults

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"cplt/policy"
	"cplt/policy/symlinks"
)

// toolFolders are the variables that move a part of the home, in which tools keep their state.
var toolFolders = []string{
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME",
	"CARGO_HOME", "GOPATH", "GRADLE_USER_HOME", "NPM_CONFIG_CACHE", "PRE_COMMIT_HOME",
}

// Elsewhere is the folder in a session's home for the tool folders that the host keeps outside its own.
const Elsewhere = ".elsewhere"

// OwnerOf returns what a home belongs to: a repository with all its worktrees, or else the project's folder.
func OwnerOf(checkout policy.Checkout, project string) string {
	return cmp.Or(checkout.CommonDir, project)
}

// HomeKey names an owner's home among the others.
func HomeKey(owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return hex.EncodeToString(sum[:8])
}

// PlaceInHome returns where a session's home keeps what stands for a path on the host, relative to its top.
func PlaceInHome(home, path string) string {
	if !policy.Within(path, home) {
		return Elsewhere + path
	}
	return filepath.Join(".", path[len(home):])
}

// ownToolFolders extends the home to the tool folders that lie outside it, or behind a symlink.
func (b *builder) ownToolFolders() {
	paths := []string{"$USER_CACHE", "~/.m2"}
	for _, name := range toolFolders {
		paths = append(paths, "$"+name)
	}
	for _, path := range paths {
		path = Expand(b.p, path)
		found := b.finder.Of(path)
		outer := b.GrantAt(found.Path)
		// Mail, browsers and clipboards keep private data in the cache folder, so a wider grant does not open it.
		closes := b.isCacheHome(found.Path) && outer.Path != found.Path && outer.Rule != policy.RuleRepository &&
			(!outer.Writable() || UnsafeRoot(b.p.Dirs.Home, outer.Path))
		moved := len(found.Links) > 0 || !policy.Within(found.Path, b.p.Dirs.Home)
		if outer.Rule == policy.RuleHome {
			moved = len(found.Links) > len(outer.Links)
		}
		if outer.Access == 0 && moved || outer.Access != 0 && closes {
			b.own(path)
		}
	}
}

// own puts a folder of the session's home in the place of one on the host.
func (b *builder) own(path string) {
	grant := policy.Grant{Path: path, Rule: policy.RuleHome}
	b.finder.Locate(&grant)
	planted := slices.ContainsFunc(grant.Links, func(link policy.Link) bool {
		return b.GrantAt(filepath.Dir(link.Path)).Writable()
	})
	grant.Dir = true
	if !planted && !policy.Within(b.p.Dirs.Home, grant.Path) && !slices.Contains(unsafeRoots, grant.Path) {
		b.put(grant)
	}
}

func (b *builder) isCacheHome(path string) bool {
	return path == b.finder.Of(Expand(b.p, "$XDG_CACHE_HOME")).Path ||
		path == b.finder.Of(Expand(b.p, "$USER_CACHE")).Path
}

// ToolPlaces are places in a session's home, relative to its top.
type ToolPlaces struct {
	Home      string   // The user's own, which the session's stands for.
	Tools     []string // The folders that are tools' own, though their names may have no dot.
	Caches    []string // Tools keep clones of their own in these.
	Installs  []string // The caches that programs are installed in.
	CacheHome string   // The folder for all caches, such as .cache.
}

// FindToolPlaces follows the user's variables and symlinks.
func FindToolPlaces(dirs policy.Dirs) ToolPlaces {
	p, finder := &policy.Policy{Dirs: dirs}, symlinks.Finder{}
	place := func(path string) string { return PlaceInHome(p.Dirs.Home, finder.Of(Expand(p, path)).Path) }
	places := ToolPlaces{
		Home: dirs.Home, CacheHome: place("$USER_CACHE"), Caches: []string{place("$GRADLE_USER_HOME/caches")},
	}
	for _, path := range []string{"~/Library", "~/snap", "~/.m2", "$GOPATH/pkg"} {
		places.Tools = append(places.Tools, place(path))
	}
	for _, name := range toolFolders {
		if name != "GOPATH" {
			places.Tools = append(places.Tools, place("$"+name))
		}
	}
	for _, cache := range Caches(p) {
		name := place(cache.Path)
		if places.Caches = append(places.Caches, name); cache.Installs {
			places.Installs = append(places.Installs, name)
		}
	}
	return places
}

// Shown returns the grants as a session sees them. One that opens the host's whole home for
// reading is shown entry by entry, so that the session still has a home to write in.
func Shown(p *policy.Policy) []policy.Grant {
	home := p.Dirs.Home
	outer := p.Files.GrantAt(home)
	if outer.Access == 0 || outer.Writable() {
		return p.Files.Grants
	}
	grants := slices.DeleteFunc(slices.Clone(p.Files.Grants), func(g policy.Grant) bool { return g.Path == home })
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		grant := outer
		grant.Path = filepath.Join(home, entry.Name())
		grant.Dir = entry.IsDir()
		grant.Links = nil
		if target, err := os.Readlink(grant.Path); err == nil {
			grant.Links = []policy.Link{{Path: grant.Path, Target: target}}
			grant.Missing = true // Nothing to mount.
		} else if !entry.IsDir() && !entry.Type().IsRegular() {
			continue
		}
		if p.Files.GrantAt(grant.Path).Path != grant.Path {
			grants = append(grants, grant)
		}
	}
	return grants
}

// maxLooseFile is the size past which a writable file is mounted or linked, and not copied.
const maxLooseFile = 256 << 20

// LooseFiles lists the writable single files whose folder is the session's home's. It gets a copy of each.
func LooseFiles(p *policy.Policy) (paths []string) {
	for _, grant := range p.Files.Grants {
		if grant.Dir || !grant.Access.Has(policy.Write) || !p.Files.InOwnHome(p.Dirs.Home, filepath.Dir(grant.Path)) {
			continue
		}
		denied := slices.ContainsFunc(p.Files.Deny, func(rule policy.Deny) bool {
			return doublestar.MatchUnvalidated(rule.Pattern+"/**", grant.Path)
		})
		info, err := os.Lstat(grant.Path)
		if !denied && (err != nil || info.Mode().IsRegular() && info.Size() < maxLooseFile) {
			paths = append(paths, grant.Path)
		}
	}
	return paths
}
