package agenthome

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cplt/policy"
	"cplt/policy/repo"
	"cplt/policy/symlinks"
	"cplt/sandbox/confine"
)

const indexTimeout = 20 * time.Second

// indexOnHost has the host's agent list the conversations that were saved. If it fails, they are still found by id.
func (f *folder) indexOnHost() {
	if !f.unindexed || f.Conversations.Index == "" {
		return
	}
	planted := func(path string) bool { return !filepath.IsAbs(path) || symlinks.Of(path).Passes(repo.Distrusted) }
	// An agent with no index yet makes it from the files.
	indexes, _ := filepath.Glob(patternEscapes.Replace(f.Host) + "/*.sqlite")
	if len(indexes) == 0 || planted(f.policy.Agent.Path) {
		return
	}
	temp, err := os.MkdirTemp(filepath.Dir(f.Books), "index")
	if err != nil {
		return
	}
	defer os.RemoveAll(temp)
	ctx, cancel := context.WithTimeout(context.Background(), indexTimeout)
	defer cancel()
	grants := []policy.Grant{
		{Path: "/", Access: policy.Read, Dir: true}, // Its settings may be anywhere.
		{Path: symlinks.Of(f.Host).Path, Access: policy.Read | policy.Write, Dir: true},
		{Path: temp, Access: policy.Read | policy.Write, Dir: true},
	}
	script := confine.Command(ctx, f.policy, grants, "/bin/sh",
		"-c", f.Conversations.Index, "sh", "", "", f.policy.Agent.Path)
	search := strings.Join(slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), planted), ":")
	script.Env = []string{"PATH=" + search, "HOME=" + f.policy.Dirs.Home, "TMPDIR=" + temp, f.Variable + "=" + f.Host}
	_ = script.Run()
}
