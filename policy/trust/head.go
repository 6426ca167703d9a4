package trust

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/repo"
	"cplt/policy/safefile"
)

// A commit never changes, so its .cplt.toml is kept for the next launch, which
// then starts one git process fewer. The copy is "<commit> <hash of body>\n<body>",
// and its body starts with "+" if the commit has the file.

func (r *Repo) readHead(path string) error {
	body, ok := r.keptHead()
	if !ok {
		commit := headCommit(r.Checkout)
		data, err := repo.Open(r.Checkout).FileAtHead(config.RepoFile, config.MaxSize)
		if err == nil {
			body = "+" + string(data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w. See what `git status` says there", err)
		}
		if commit != "" && commit == headCommit(r.Checkout) {
			r.headCopy = copyHeader(commit, body) + body
		}
	}
	text, exists := strings.CutPrefix(body, "+")
	if !exists {
		return nil
	}
	var err error
	if r.Head, err = config.Parse(path, policy.LayerRepo, []byte(text)); err != nil {
		return fmt.Errorf("%w (as committed: fix it, and commit the fix)", err)
	}
	return nil
}

func copyHeader(commit, body string) string { return commit + " " + config.Hash(body) + "\n" }

func (r *Repo) keptHead() (body string, ok bool) {
	kept, _ := os.ReadFile(r.store.headPath(r.Root))
	_, body, _ = strings.Cut(string(kept), "\n")
	if !strings.HasPrefix(string(kept), copyHeader(headCommit(r.Checkout), body)) {
		return "", false
	}
	// Where git no longer sees a repository, it skips the repository's config without a word. Let it complain.
	settings, _ := repo.Open(r.Checkout).Config()
	return body, slices.ContainsFunc(settings, func(e repo.Entry) bool {
		return e.File == filepath.Join(r.CommonDir, "config")
	})
}

// KeepHead stores what was read from HEAD. A copy that is lost or torn only costs time.
func (r *Repo) KeepHead() {
	if path := r.store.headPath(r.Root); r.headCopy != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, []byte(r.headCopy), 0o600)
	}
}

// headCommit returns the commit that HEAD names, or "" where only git can tell.
func headCommit(c policy.Checkout) string {
	line, _ := safefile.Read(filepath.Join(c.GitDir, "HEAD"), config.MaxSize)
	branch, ok := strings.CutPrefix(strings.TrimSpace(string(line)), "ref: refs/heads/")
	if ok && filepath.IsLocal(branch) {
		var err error
		line, err = safefile.Read(filepath.Join(c.CommonDir, "refs/heads", branch), config.MaxSize)
		if errors.Is(err, fs.ErrNotExist) {
			packed, _ := safefile.Read(filepath.Join(c.CommonDir, "packed-refs"), config.MaxSize)
			if before, _, found := bytes.Cut(packed, []byte(" refs/heads/"+branch+"\n")); found {
				line = before[bytes.LastIndexByte(before, '\n')+1:]
			}
		}
	}
	commit := strings.TrimSpace(string(line))
	if _, err := hex.DecodeString(commit); err != nil || len(commit) < 40 {
		return ""
	}
	return commit
}
