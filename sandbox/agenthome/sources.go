package agenthome

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/repo"
	"cplt/policy/symlinks"
)

// maxSources is far more than the largest sets of plugins hold.
const maxSources = 200_000

// source is what the host has for a name among the settings.
type source struct {
	top, name string      // A file, which no symlink may lead out of the folder top.
	info      fs.FileInfo // Nil for a symlink, and for a file that cplt alone writes.
	target    string      // Set for a symlink.
	added     string      // Text that the copy ends in.
	seed      bool
}

// survey lists the settings on the host.
type survey struct {
	*folder
	sources map[string]source
	seed    bool
	open    []string // The folders that symlinks have led to, on the way here.
}

func (f *folder) findSources() map[string]source {
	s := survey{folder: f, sources: map[string]source{}}
	for _, name := range slices.Concat(f.matches(f.outside(), f.Settings), f.namedScripts()) {
		s.follow(name, filepath.Join(f.Host, name))
	}
	s.seed = true
	for _, name := range f.matches(f.outside(), f.Seeds) {
		s.follow(name, filepath.Join(f.Host, name))
	}
	for name, text := range f.Written {
		s.sources[name] = source{added: text}
	}
	for i, name := range f.AgentFolder.Note {
		if noted, has := s.sources[name]; has || i == len(f.AgentFolder.Note)-1 {
			if noted.target != "" { // It leads into a repository.
				noted = source{top: filepath.Dir(noted.target), name: filepath.Base(noted.target)}
				noted.info, _ = os.Lstat(filepath.Join(noted.top, noted.name))
			}
			noted.added = "\n" + f.Options.Note
			s.sources[name] = noted
		}
	}
	for _, file := range f.Files {
		delete(s.sources, file.Name)
	}
	return s.sources
}

func (f *folder) matches(in tree, patterns []string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(in, spell(pattern, f.policy.Dirs.Work))
		names = append(names, found...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return filepath.Base(name) == ".git" })
}

var scriptEndings = []string{".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb"}

// namedScripts lists the entries of the host's folder that hold a script which the settings name, as a hook does.
func (f *folder) namedScripts() (names []string) {
	var mention *regexp.Regexp
	for _, file := range f.Files {
		content, _ := f.outside().read(file.Name)
		if !strings.Contains(string(content), filepath.Base(f.Host)+"/") {
			continue
		} else if mention == nil {
			mention = regexp.MustCompile(regexp.QuoteMeta(filepath.Base(f.Host)) + `/(\w[\w./-]*)`)
		}
		for _, match := range mention.FindAllSubmatch(content, -1) {
			name := filepath.Clean(string(match[1]))
			top, _, _ := strings.Cut(name, "/")
			info, err := os.Stat(filepath.Join(f.Host, name))
			isScript := err == nil && !info.IsDir() &&
				(info.Mode()&0o100 != 0 || slices.Contains(scriptEndings, filepath.Ext(name)))
			if isScript && filepath.IsLocal(name) && !strings.HasPrefix(f.Conversations.Path, top+"/") {
				names = append(names, top)
			}
		}
	}
	return names
}

// follow adds what a path leads to.
func (s *survey) follow(name, path string) {
	way := symlinks.Of(path)
	switch {
	case way.Missing, slices.Contains(s.open, way.Path), !s.mayRead(path, way):
	case s.granted(way.Path) && !way.Dir && s.policy.Can().Mounts && len(way.Links) == 0: // It is mounted there.
	case len(way.Links) > 0 && s.inRepository(way.Path):
		s.sources[name] = source{target: way.Path, seed: s.seed}
	default:
		s.open = append(s.open, way.Path)
		if way.Dir {
			s.walk(name, way.Path, ".")
		} else {
			s.add(name, filepath.Dir(way.Path), filepath.Base(way.Path))
		}
		s.open = s.open[:len(s.open)-1]
	}
}

func (s *survey) walk(name, top, dir string) {
	entries, _ := os.ReadDir(filepath.Join(top, dir))
	for _, entry := range entries {
		name := filepath.Join(name, entry.Name())
		inner := filepath.Join(dir, entry.Name())
		switch {
		case len(s.sources) >= maxSources:
			s.warn(s.shown(s.Host) + " holds more than 200,000 files of settings and plugins. " +
				"The agent does not see the rest.")
			return
		case entry.Name() == ".git": // Its config may hold a token.
		case entry.IsDir():
			s.walk(name, top, inner)
		case entry.Type() != fs.ModeSymlink:
			s.add(name, top, inner)
		default:
			target, _ := os.Readlink(filepath.Join(top, inner))
			if !filepath.IsAbs(target) && filepath.IsLocal(filepath.Join(dir, target)) {
				s.sources[name] = source{target: target, seed: s.seed}
			} else {
				s.follow(name, filepath.Join(top, inner))
			}
		}
	}
}

func (s *survey) add(name, top, inner string) {
	path := filepath.Join(top, inner)
	info, err := os.Lstat(path)
	if err == nil && info.Mode().IsRegular() && !s.denied(path) && !s.denied(filepath.Join(s.Host, name)) {
		s.sources[name] = source{top: top, name: inner, info: info, seed: s.seed}
	}
}

func (f *folder) denied(path string) bool {
	_, denied := files.Denied(f.policy.Files.Deny, path)
	return denied
}

// mayRead reports whether cplt copies what a path leads to, and warns of a symlink that it does not follow.
func (f *folder) mayRead(path string, way symlinks.Resolved) bool {
	if f.denied(path) || f.denied(way.Path) {
		return false
	} else if len(way.Links) == 0 {
		return true
	}
	planted := way.LinkIn(func(link string) bool {
		return repo.Distrusted(link) && !policy.Within(way.Path, checkoutOf(link)) && !f.inRepository(way.Path)
	})
	switch {
	case planted != "":
		f.warn(f.shown(path) + " is left out, because an agent could have placed the symlink " + f.shown(planted) +
			". Link straight to its target instead.")
	case !defaults.Copyable(f.policy, way.Path), policy.Within(f.At, way.Path):
		f.warn(f.shown(path) + " is left out, because it leads to " +
			f.shown(way.Path) + ", which may hold credentials.")
	default:
		return true
	}
	return false
}

// checkoutOf returns the checkout that holds a path, or else its folder.
func checkoutOf(path string) string {
	for dir := filepath.Dir(path); dir != "/" && repo.Distrusted(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir + "/.git"); err == nil {
			return dir
		}
	}
	return filepath.Dir(path)
}

// inRepository reports whether a session sees a path as a part of its work.
func (f *folder) inRepository(path string) bool {
	return slices.ContainsFunc(f.policy.Files.Grants, func(g policy.Grant) bool {
		return g.Rule == policy.RuleRepository && policy.Within(path, g.Path)
	})
}
