package policy

import "testing"

func TestIdentity(t *testing.T) {
	for want, urls := range map[string][]string{
		"github.com/o/a": {
			"https://github.com/o/a", "https://github.com/o/a.git",
			"https://github.com/o/a.git/", "HTTPS://GitHub.COM/o/a", "http://github.com:80/o/a",
			"https://user:p@ss@github.com/o/a", "git@github.com:o/a.git",
			"github.com:/o/a", "ssh://git@github.com:22/o/a.git",
		},
		"github.com/O/A":           {"https://github.com/O/A"},
		"forge.test/group/sub/a":   {"git@forge.test:group/sub/a.git"},
		"other.test/o/a":           {"https://github.com@other.test/o/a"},
		"other.test/@github.com/a": {"https://other.test/@github.com/a"},
		"[::1]/o/a":                {"ssh://git@[::1]:22/o/a", "https://[::1]/o/a"},
	} {
		for _, url := range urls {
			if got := Identity(url); got != want {
				t.Errorf("Identity(%q) = %q, want %q", url, got, want)
			}
			if _, _, ok := SplitIdentity(want); !ok {
				t.Errorf("%q is taken for a local path", want)
			}
		}
	}
	for _, local := range []string{
		"", "/srv/a.git", "../a", "./with:colon", "file:///srv/a.git", "git://forge.test/a",
	} {
		if _, _, ok := SplitIdentity(Identity(local)); ok || Identity(local) != local {
			t.Errorf("Identity(%q) = %q, on a forge: %t", local, Identity(local), ok)
		}
	}
}

func TestTheInnermostRepositoryHoldsAPath(t *testing.T) {
	repos := []Repo{{Checkout: Checkout{Root: "/a/inner"}}, {Checkout: Checkout{Root: "/a"}}}
	for path, want := range map[string]*Repo{
		"/a": &repos[1], "/a/inner/x": &repos[0], "/a/innermost": &repos[1], "/ab": nil,
	} {
		if got := RepoAt(repos, path); got != want {
			t.Errorf("RepoAt(%q) = %v, want %v", path, got, want)
		}
	}
}
