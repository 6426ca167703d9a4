package resolve

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/symlinks"
)

func (l *Layers) files(p *policy.Policy, members []member) error {
	for _, value := range l.Values["deny.paths"] {
		for _, reading := range denyReadings(value, p) {
			for _, pattern := range denyPatterns(config.Anchor(reading.Text, l.Dirs.Home, startOf(reading))) {
				p.Files.Deny = append(p.Files.Deny, policy.Deny{Pattern: pattern, Entry: value.Text})
			}
		}
	}
	asked, err := l.borrowedObjects(members)
	if err != nil {
		return err
	}
	ask := func(key string) {
		for _, value := range l.Values[key] {
			path := l.Absolute(value)
			if inOwnProc(path) {
				continue
			}
			if value.Layer == policy.LayerRepo && !config.IsAnchored(value.Text) &&
				!policy.Within(symlinks.Of(path).Path, value.Dir) {
				l.warn("%s: %s is not opened, because a symlink leads it out of the repository.", key, value.Text)
				continue
			}
			asked = append(asked, policy.Grant{Path: path, Access: policy.AccessOf(key), Rule: key})
		}
	}
	for _, key := range []string{policy.RuleRead, policy.RuleWrite, policy.RuleExec, policy.RuleSocket} {
		ask(key)
	}
	grants, warnings, err := defaults.Grants(p, asked)
	if err != nil {
		return err
	}
	p.Files.Grants = grants
	p.Warnings = append(p.Warnings, warnings...)
	if err := checkExec(asked, p.Files.Grants); err != nil {
		return err
	}
	if p.Net.LogFile != "" {
		if err := CheckOutput(p, p.Net.LogFile); err != nil {
			return fmt.Errorf("proxy.log_file: %w", err)
		}
	}
	l.warnOfClosedObjects(p)
	return l.protectOwnFiles(p)
}

// inOwnProc reports whether a path names another file in each process. Every one in the sandbox has its own.
func inOwnProc(path string) bool {
	return policy.Within(path, "/proc/self") || policy.Within(path, "/proc/thread-self") ||
		strings.HasPrefix(symlinks.Of(path).Path, fmt.Sprint("/proc/", os.Getpid(), "/"))
}

// CheckOutput refuses a file for cplt to write if an agent could have led its path elsewhere.
func CheckOutput(p *policy.Policy, path string) error {
	if link := symlinks.Of(path).LinkIn(p.Files.Writable); link != "" {
		return fmt.Errorf("%s is a symlink that an agent could have placed: name a plain file", display.Text(link))
	}
	return nil
}

// denyReadings returns all that an entry may mean, since one that is read too narrowly protects nothing.
func denyReadings(value config.Value, p *policy.Policy) []config.Value {
	readings := []config.Value{value}
	if inRepo, ok := fromTop(value); ok {
		readings = append(readings, inRepo)
	}
	// In the user's own folder a relative path matches nothing that an agent can see.
	if value.Layer == policy.LayerGlobal && !config.IsAnchored(value.Text) &&
		filepath.IsLocal(value.Text) && filepath.Clean(value.Text) != "." {
		readings = append(readings, config.Value{Text: value.Text, Dir: p.Dirs.Project})
		for _, r := range p.Repos {
			if r.Root != p.Dirs.Project {
				readings = append(readings, config.Value{Text: value.Text, Dir: r.Root})
			}
		}
	}
	return readings
}

// fromTop reads a repository's "/secrets" as .gitignore would, unless the host has that path.
func fromTop(value config.Value) (config.Value, bool) {
	rest, absolute := strings.CutPrefix(value.Text, "/")
	if value.Layer != policy.LayerRepo || !absolute {
		return value, false
	}
	_, err := os.Lstat(value.Text)
	value.Text = rest
	return value, err != nil && filepath.IsLocal(rest)
}

// denyPatterns reads an entry as a literal path and, if it can be one, as a glob.
// Rules see resolved paths, so a symlink's target is denied along with it.
func denyPatterns(start, rest string) []string {
	var patterns []string
	add := func(literal, glob string) {
		for _, base := range []string{literal, symlinks.Of(literal).Path} {
			pattern := filepath.Join(escape(base), glob)
			if doublestar.ValidatePattern(pattern) && !slices.Contains(patterns, pattern) {
				patterns = append(patterns, pattern)
			}
		}
	}
	// Each part that looks like a glob may be one or, if such a file exists or it has no star, a name.
	parts := strings.Split(rest, "/")
	for i, part := range parts {
		if escape(part) != part {
			add(start, strings.Join(parts[i:], "/"))
			_, err := os.Lstat(filepath.Join(start, part))
			if err != nil && strings.Contains(part, "*") && len(patterns) > 0 {
				return patterns
			}
		}
		start = filepath.Join(start, part)
	}
	add(start, "")
	return patterns
}

func escape(path string) string {
	var b strings.Builder
	for _, c := range []byte(path) {
		switch {
		case c == '\\':
			b.WriteString(`[\\]`) // doublestar does not unescape a plain one in the folders before a glob.
		case strings.IndexByte("*?[]{}", c) >= 0:
			b.Write([]byte{'\\', c})
		default:
			b.WriteByte(c)
		}
	}
	return b.String()
}

// checkExec keeps allow.exec from making a place where the agent can both write and run.
func checkExec(asked, grants []policy.Grant) error {
	for _, exec := range asked {
		if !exec.Access.Has(policy.Exec) {
			continue
		}
		path := symlinks.Of(exec.Path).Path
		for _, write := range grants {
			if write.Chosen() && write.Access.Has(policy.Write) &&
				(policy.Within(path, write.Path) || policy.Within(write.Path, path)) {
				return fmt.Errorf("allow.exec %s overlaps the writable %s. Remove one of them. "+
					"To build in another repository, use sandbox.repo_dirs", exec.Path, write.Path)
			}
		}
	}
	return nil
}

// protectOwnFiles makes sure that the agent cannot edit what decides a launch.
func (l *Layers) protectOwnFiles(p *policy.Policy) error {
	for _, own := range []struct{ what, path string }{
		{"the config file", l.ConfigFile},
		{"the folder of local config", filepath.Dir(l.LocalFile())},
		{"the local config", l.Local.Path},
		{"the local config", l.Inherited.Path},
		{"the trust folder", filepath.Join(l.Store.ConfigDir, "trust")},
		{"CPLT_MANAGED_CONFIG", l.Managed.Path},
		{"proxy.allowed_domains", p.Net.AllowedFile},
		{"proxy.blocked_domains", p.Net.BlockedFile},
	} {
		if own.path == "" {
			continue
		}
		way := symlinks.Of(own.path)
		switch redirectable := way.LinkIn(p.Files.Writable) != ""; {
		case !redirectable && !p.Files.Writable(way.Path):
		case !redirectable && policy.Within(own.path, l.Dirs.Config):
			// A link into a checkout of dotfiles, which is the project today.
			p.Files.Grants = append(p.Files.Grants, policy.Grant{
				Path: way.Path, Access: policy.Read, Rule: policy.RuleHostRun, Missing: way.Missing, Dir: way.Dir,
			})
			slices.SortFunc(p.Files.Grants, func(x, y policy.Grant) int { return cmp.Compare(x.Path, y.Path) })
		default:
			return fmt.Errorf("%s, %s, lies where the agent can write, so it could change its own rules. "+
				"Move it to ~/.config/cplt",
				own.what, own.path)
		}
	}
	return nil
}
