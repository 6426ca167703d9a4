package repo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/symlinks"
)

// Entry is one git setting. Section and name are lower case in Key.
type Entry struct {
	Key   string
	Value string
	File  string
}

// Config is git's settings in the order that git read them.
type Config []Entry

func (g *Git) listConfig(options ...string) (Config, error) {
	listing, err := g.listing(options...)
	return g.parseListing(listing), err
}

func (g *Git) listing(options ...string) ([]byte, error) {
	listing, err := Output(g.command(nil, append([]string{"config", "--list", "--null", "--show-origin"}, options...)))
	if err != nil {
		return nil, err
	}
	return listing, nil
}

func (g *Git) parseListing(listing []byte) (config Config) {
	for fields := strings.Split(string(listing), "\x00"); len(fields) >= 2; fields = fields[2:] {
		if file, ok := strings.CutPrefix(fields[0], "file:"); ok {
			entry := ParseEntry(fields[1])
			entry.File = symlinks.Join(g.Root, file)
			config = append(config, entry)
		}
	}
	return config
}

// ParseEntry reads one setting as git config --list --null prints it.
func ParseEntry(text string) Entry {
	key, value, hasValue := strings.Cut(text, "\n")
	if !hasValue {
		value = "true"
	}
	return Entry{Key: key, Value: value}
}

// All returns every value of a key.
func (c Config) All(key string) []string {
	var values []string
	for _, entry := range c {
		if entry.Key == key {
			values = append(values, entry.Value)
		}
	}
	return values
}

// Get returns the value of a key that counts, which is the last.
func (c Config) Get(key string) string {
	if values := c.All(key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// IsTrue reads a key as git reads a boolean.
func (c Config) IsTrue(key string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(c.Get(key)))
}

// Split parts the key into section, subsection and name.
func (e Entry) Split() (section, subsection, name string) {
	section, name, _ = strings.Cut(e.Key, ".")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		subsection, name = name[:dot], name[dot+1:]
	}
	return section, subsection, name
}

// Path reads the value as a path. A relative one starts in dir.
func (e Entry) Path(dir string) string {
	if rest, ok := strings.CutPrefix(e.Value, "~/"); ok {
		return symlinks.Join(os.Getenv("HOME"), rest)
	}
	return symlinks.Join(dir, e.Value)
}

// UserRules returns the file that core.excludesFile or core.attributesFile names, or else git's default for it.
func (c Config) UserRules(key, defaultName, root string) string {
	if value := c.Get(key); value != "" {
		return Entry{Value: value}.Path(root)
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")),
		"git", defaultName)
}

// drivers blanks every filter, and every diff or merge driver, that the config names.
func (c Config) drivers() []Entry {
	var blanked []Entry
	for _, entry := range c {
		switch section, _, name := entry.Split(); section + "." + name {
		case "filter.clean", "filter.smudge", "filter.process", "filter.required",
			"diff.external", "diff.command", "diff.textconv", "merge.driver":
			blanked = append(blanked, Entry{Key: entry.Key})
		}
	}
	return blanked
}

// Remotes returns the checkout's remotes, with URLs as git would use them.
func (g *Git) Remotes() ([]policy.Remote, error) {
	config, err := g.Config()
	var remotes []policy.Remote
	for _, entry := range config {
		section, name, field := entry.Split()
		if section != "remote" || field != "url" ||
			slices.ContainsFunc(remotes, func(r policy.Remote) bool { return r.Name == name }) {
			continue
		}
		fetch, _ := config.Rewrite(entry.Value, "insteadof")
		push, rewritten := config.Rewrite(entry.Value, "pushinsteadof")
		if explicit := config.All("remote." + name + ".pushurl"); len(explicit) > 0 {
			push, _ = config.Rewrite(explicit[0], "insteadof")
		} else if !rewritten {
			push = fetch
		}
		remotes = append(remotes, policy.Remote{
			Name: name, URL: withoutCredentials(fetch), PushURL: withoutCredentials(push),
			ID: policy.Identity(fetch), PushID: policy.Identity(push), DefaultBranch: g.defaultBranch(name),
		})
	}
	return remotes, err
}

// Rewrite applies the longest matching url.<base>.<rule>, where rule is "insteadof" or "pushinsteadof".
func (c Config) Rewrite(remote, rule string) (string, bool) {
	result, longest := remote, -1
	for _, entry := range c {
		section, base, name := entry.Split()
		rest, ok := strings.CutPrefix(remote, entry.Value)
		if ok && section == "url" && name == rule && len(entry.Value) > longest {
			result, longest = base+rest, len(entry.Value)
		}
	}
	return result, longest >= 0
}

// withoutCredentials drops the whole user part of an HTTP URL, since tokens are put in either half.
// It does without url.Parse, which refuses passwords that git takes, such as one with "^" or a lone "%".
func withoutCredentials(remote string) string {
	scheme, rest, _ := strings.Cut(remote, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if at < 0 || !strings.HasPrefix(strings.ToLower(scheme), "http") {
		return remote
	}
	return strings.ToLower(scheme) + "://" + rest[at+1:]
}

func (g *Git) defaultBranch(remote string) string {
	prefix := "refs/remotes/" + remote + "/"
	target, _ := readLine(filepath.Join(g.CommonDir, prefix, "HEAD"))
	if config, _ := g.Config(); config.Get("extensions.refstorage") != "" {
		out, _ := g.Run("symbolic-ref", "--quiet", prefix+"HEAD")
		target = "ref: " + strings.TrimSpace(string(out))
	}
	if branch, ok := strings.CutPrefix(target, "ref: "+prefix); ok {
		return branch
	}
	return ""
}

// Includes reports whether the entry pulls in another config file.
func (e Entry) Includes() bool {
	section, _, name := e.Split()
	return name == "path" && (section == "include" || section == "includeif")
}

// ConfigFile returns the settings of one file, without following its includes.
func ConfigFile(path string) (Config, error) {
	return Open(policy.Checkout{}).listConfig("--file", path, "--no-includes")
}

// EditConfigFile runs git config on one file.
func EditConfigFile(path string, args ...string) error {
	_, err := Output(Open(policy.Checkout{}).command(nil, append([]string{"config", "--file", path}, args...)))
	return err
}

// Files lists the files that the entries come from and those that they include, some more than once.
func (c Config) Files() (files []string) {
	for _, entry := range c {
		files = append(files, entry.File)
		if entry.Includes() {
			files = append(files, entry.Path(filepath.Dir(entry.File)))
		}
	}
	return files
}
