package git

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cplt/classify/git/gitline"
	"cplt/policy"
	"cplt/policy/repo"
)

// Ask runs a read-only git command where the line would run, and returns its
// output, or "" if it fails.
type Ask func(dir string, line gitline.Line, args ...string) string

// Config is git's settings in the order that git reads them.
type Config struct{ repo.Config }

// ReadConfig returns the config that a git command started in dir would see.
func ReadConfig(ask Ask, dir string, line gitline.Line) Config {
	var config repo.Config
	for entry := range strings.SplitSeq(ask(dir, line, "config", "--list", "--null"), "\x00") {
		config = append(config, repo.ParseEntry(entry))
	}
	return Config{config}
}

// Remotes returns the names of the remotes that have a URL.
func (c Config) Remotes() []string {
	var names []string
	for _, setting := range c.Config {
		if name, ok := between(setting.Key, "remote.", ".url"); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// FetchURL returns the URL that git reads a remote from.
func (c Config) FetchURL(remote string) string {
	url, _ := c.Rewrite(cmp.Or(c.All("remote."+remote+".url")...), "insteadof")
	return url
}

// pushURLs returns every URL that a push to a remote, or to a URL, goes to.
func (c Config) pushURLs(remote string) []string {
	urls := c.All("remote." + remote + ".pushurl")
	if len(urls) == 0 {
		urls = c.All("remote." + remote + ".url")
		if len(urls) == 0 {
			urls = []string{remote}
		}
		var forPush []string
		for _, url := range urls {
			if rewritten, ok := c.Rewrite(url, "pushinsteadof"); ok {
				forPush = append(forPush, rewritten)
			}
		}
		if len(forPush) > 0 {
			return forPush
		}
	}
	for i, url := range urls {
		urls[i], _ = c.Rewrite(url, "insteadof")
	}
	return urls
}

func between(s, prefix, suffix string) (string, bool) {
	s, hasPrefix := strings.CutPrefix(s, prefix)
	s, hasSuffix := strings.CutSuffix(s, suffix)
	return s, hasPrefix && hasSuffix
}

// checkout is what a push depends on.
type checkout struct {
	Config
	ask     func(args ...string) string
	branch  string            // Empty when HEAD is detached.
	refs    []string          // Sorted.
	symrefs map[string]string // What the symbolic ones among refs, and HEAD, point at.
	root    func() string
	earlier Earlier
}

func readCheckout(call Call, line gitline.Line, config Config) *checkout {
	c := &checkout{Config: config, symrefs: map[string]string{}, earlier: call.Earlier}
	c.ask = func(args ...string) string { return strings.TrimSuffix(call.Ask(call.Dir, line, args...), "\n") }
	c.root = sync.OnceValue(func() string {
		return cmp.Or(c.ask("rev-parse", "--show-toplevel"), filepath.Clean(line.Dir(call.Dir)))
	})
	for entry := range strings.Lines(c.ask("for-each-ref", "--format=%(refname) %(symref) %(HEAD)")) {
		ref, rest, _ := strings.Cut(entry, " ")
		target, mark, _ := strings.Cut(rest, " ")
		c.refs = append(c.refs, ref)
		if target != "" {
			c.symrefs[ref] = target
		} else if strings.HasPrefix(mark, "*") {
			c.branch = strings.TrimPrefix(ref, heads)
		}
	}
	c.refs = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(c.refs, maps.Keys(call.Earlier.Tags)))))
	for name, url := range call.Earlier.URLs {
		key := "remote." + name + ".url"
		c.Config.Config = slices.DeleteFunc(c.Config.Config, func(entry repo.Entry) bool { return entry.Key == key })
		c.Config.Config = append(c.Config.Config, repo.ParseEntry(key+"\n"+url))
	}
	c.branch = cmp.Or(call.Earlier.Branch, c.branch)
	if c.branch != "" {
		c.symrefs["HEAD"] = heads + c.branch
	}
	return c
}

// remoteRefs is what the checkout knows of a remote's branches. A protected
// one is taken to exist if it does here, so that a stale view hides none.
func (c *checkout) remoteRefs(remote string, protected []string) []string {
	var refs []string
	for _, ref := range c.refs {
		if name, ok := strings.CutPrefix(ref, "refs/remotes/"+remote+"/"); ok && name != "HEAD" {
			refs = append(refs, heads+name)
		} else if name, ok := strings.CutPrefix(ref, heads); ok && slices.Contains(protected, name) {
			refs = append(refs, ref)
		}
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}

// identify gives a URL's identity as the policy spells it, and whether it is a folder on this machine.
func (c *checkout) identify(url string, repos []policy.Repo) (id string, local bool) {
	id = policy.Identity(url)
	if !isFolder(url) {
		return id, false
	}
	id = folder(url, c.root())
	for _, inScope := range repos {
		for _, remote := range inScope.Remotes {
			for _, known := range []string{remote.PushURL, remote.URL} {
				if isFolder(known) && folder(known, inScope.Root) == id {
					return policy.Identity(known), true
				}
			}
		}
	}
	return id, true
}

func isFolder(url string) bool {
	host, _, hasColon := strings.Cut(url, ":")
	return !hasColon || strings.Contains(host, "/") || strings.HasPrefix(url, "file://")
}

// folder spells a local repository's path in one way.
func folder(url, root string) string {
	path := strings.TrimPrefix(url, "file://")
	if !filepath.IsAbs(path) {
		path = root + "/" + path
	}
	return filepath.Clean(strings.TrimSuffix(filepath.Clean(path), ".git"))
}

// IncludeKey is the config key that includes a file for one git folder.
func IncludeKey(gitDir string) string {
	escaped := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(gitDir)
	return "includeIf.gitdir:" + escaped + ".path"
}
