package ssh

import (
	"strings"
	"testing"

	"cplt/policy"
)

func TestRelayed(t *testing.T) {
	p := &policy.Policy{Guards: policy.Guards{GH: policy.GHGuard{Hosts: []string{"github.com"}}}}
	for _, url := range []string{"ssh://git@forge.test:2222/o/a.git", "me@box.test:src/a.git", "work:o/a"} {
		p.Repos = append(p.Repos, policy.Repo{
			Remotes: []policy.Remote{{Name: "origin", URL: url}, {Name: "added", URL: "git@added.test:o/a"}},
		})
	}
	for line, want := range map[string]bool{
		"-o SendEnv=GIT_PROTOCOL git@github.com git-upload-pack 'x/y.git'": true,
		"-4 -i key -p2222 -l git forge.test git-receive-pack '/o/b.git'":   true,
		"me@box.test git-upload-pack 'src/a.git'":                          true,
		"work git-receive-pack 'o/a'":                                      true,
		"git@github.com git-lfs-authenticate o/a.git upload":               true,
		"me@box.test git-upload-pack 'src/b.git'":                          false,
		"root@box.test git-upload-pack 'src/a.git'":                        false,
		"git@forge.test git-upload-pack 'o/a.git'":                         false,
		"git@added.test git-upload-pack 'o/a'":                             false,
		"-T git@github.com":                                                false,
		"git@github.com git-upload-archive 'o/a'":                          false,
		"git@github.com git-upload-pack 'o/a'; id":                         false,
		"git@github.com git-upload-pack '--help'":                          false,
		"git@github.com git-receive-pack 'o/a/../b'":                       false,
	} {
		if call, got := Relayed(p, strings.Fields(line)); got != want {
			t.Errorf("%s: %t, %+v", line, got, call)
		}
	}
}
