package resolve

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"cplt/policy"
)

var oddRemotes = []string{
	"Libs/up.git", "../Up", "İİİİ:o/a", "ȺȺȺ@Ⱥ:o/a", "\xff\xfe:o/a",
	":", "@:", "://", "ssh://", "ssh://@:/", "ssh://[::1", "https://@",
	"https://a:b@", "HTTPS://X", "git@:", "ext::sh", "file://",
	"C:\\Repos\\a", "-", "/", "~", "a/b:c", "git@Work:o/a.git", "https://[",
}

func TestAnyRemoteResolves(t *testing.T) {
	for _, url := range oddRemotes {
		t.Chdir(project(t, ""))
		home := os.Getenv("HOME")
		_ = os.Mkdir(home+"/.ssh", 0o700)
		_ = os.WriteFile(home+"/.ssh/config", []byte("Host Work\n  HostName github.com\n"), 0o600)
		if out, err := exec.Command("git", "config", "--", "remote.origin.url", url).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		origin := mustResolve(t, Request{Agent: "shell"}).Repos[0].Origin()
		if (url == "git@Work:o/a.git") != (origin.AliasOf == "github.com") {
			t.Errorf("%q gives %+v", url, origin)
		}
	}
}

func FuzzRemoteURL(f *testing.F) {
	for _, url := range oddRemotes {
		f.Add(url)
	}
	l := &Layers{Place: &Place{Dirs: policy.Dirs{Home: f.TempDir()}}}
	f.Fuzz(func(t *testing.T, url string) {
		remotes := l.resolveAliases([]policy.Remote{{Name: "origin", URL: url, ID: policy.Identity(url)}})
		if _, _, onForge := remotes[0].OnForge(); !onForge && (policy.Repo{Remotes: remotes}).Name() != "" {
			t.Errorf("%q is on no forge, and still names the repository", url)
		}
		if host, ok := policy.SSHHost(url); ok && !strings.Contains(url, host) {
			t.Errorf("%q has the host %q", url, host)
		}
	})
}
