package login

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"cplt/policy"
)

// Check fails if the agent could choose a row's server, or change what its command runs.
func (l *Logins) Check(row policy.Credential) error {
	if l.writable(row.File) {
		return fmt.Errorf("%s: the agent can change this file, and so choose the host that gets the key for %s. "+
			"Keep the file out of the project and the writable folders", row.Source(), row.Name)
	}
	if row.Command == "" {
		return nil
	}
	words := commandWords(row.Command)
	onWritablePath := func(word string) bool {
		path, _ := exec.LookPath(word)
		return !strings.Contains(word, "/") && l.writable(path)
	}
	inProject := func(word string) bool {
		info, err := os.Stat(filepath.Join(l.policy.Dirs.Work, word))
		isScript := err == nil && !info.IsDir() && !filepath.IsAbs(word) && strings.ContainsAny(word, "./")
		return isScript || strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../")
	}
	if l.namesWritable(os.ExpandEnv(row.Command)) ||
		slices.ContainsFunc(words, onWritablePath) || slices.ContainsFunc(words, inProject) {
		return fmt.Errorf("%s: the command for %s names a file that the agent can change, "+
			"and it would run outside the sandbox. "+
			"Move that file out of the project and the writable folders, "+
			"and give its full path", row.Source(), row.Name)
	}
	return nil
}

// Run returns what a row's command prints. It runs when first needed, and again after Invalidate.
func (l *Logins) Run(row policy.Credential) (string, error) {
	credential := l.cached("command "+row.Name, func(ctx context.Context, _ bool) Credential {
		// Only the first line counts, as with pass. What it prints on failure may hold the secret.
		out, err := l.command(ctx, "sh", "-c", row.Command).Output()
		line, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		if line = strings.TrimSpace(line); err != nil || strings.ContainsFunc(line, unicode.IsControl) {
			return Credential{}
		}
		return Credential{Secret: line}
	})
	if credential.Secret == "" {
		return "", fmt.Errorf("the command for %s at %s failed or printed no key. "+
			"Ask the operator to try it outside the sandbox",
			row.Name, row.Source())
	}
	return credential.Secret, nil
}

func commandWords(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n\"'=;!&|()<>`", r) })
}
