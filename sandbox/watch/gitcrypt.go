package watch

import (
	"bytes"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/safefile"
)

// gitCrypt holds the checkouts that git-crypt has unlocked,
// each with the stamp of its index when its files were listed.
type gitCrypt map[policy.Checkout]stamp

// encryptedFiles returns the files that are plain text in a working tree, and encrypted in git.
func (s *secretFinder) encryptedFiles(found found) (paths []string, err error) {
	for _, checkout := range s.unlocked(found) {
		index := stampOf(checkout.GitDir + "/index")
		if listed, ok := s.crypt[checkout]; ok && listed == index {
			continue
		}
		s.crypt[checkout] = index
		args := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}
		for _, filter := range defaults.GitCryptFilters(checkout.GitDir) {
			args = append(args, ":(attr:filter="+filter+")")
		}
		cmd := repo.Open(checkout).Command(args...)
		cmd.Env = append(cmd.Env, "GIT_LITERAL_PATHSPECS=0")
		names, failure := repo.Output(cmd)
		err = errors.Join(err, failure)
		for name := range strings.FieldsFuncSeq(string(names), func(r rune) bool { return r == 0 }) {
			if path := filepath.Join(checkout.Root, name); filepath.IsLocal(name) {
				s.memories.of(path).encrypted[path] = true
			}
		}
	}
	for _, m := range s.memories {
		if len(s.crypt) > 0 {
			paths = slices.AppendSeq(paths, maps.Keys(m.encrypted))
		}
	}
	return paths, err
}

// unlocked returns the checkouts in reach that have a key.
func (s *secretFinder) unlocked(found found) (checkouts []policy.Checkout) {
	links := slices.Clone(found.gitLinks)
	for _, dir := range found.gitDirs {
		if filepath.Base(dir.path) == ".git" && safefile.Exists(dir.path+"/git-crypt") {
			links = append(links, dir.path)
		}
	}
	for _, link := range links {
		checkout, err := repo.At(filepath.Dir(link))
		if err == nil && defaults.LocksGitCrypt(s.policy, checkout.GitDir) {
			checkouts = append(checkouts, checkout)
		}
	}
	return checkouts
}

// noteCiphertext reports the files that git checked out with no key. The host's git would encrypt them once more.
func (w *Watch) noteCiphertext() {
	if len(w.finder.crypt) == 0 {
		return
	}
	paths, _ := w.finder.encryptedFiles(w.found)
	for _, path := range paths {
		if stampOf(path).Ctime < w.Started.UnixNano() {
			continue
		}
		if content, _ := safefile.Read(path, maxSecret); bytes.HasPrefix(content, []byte(defaults.GitCryptMark)) {
			w.attention(path, "Git checked this file out encrypted, since git-crypt's key stays outside. "+
				"Check it out again.",
				display.Shell("rm", path)+" && "+
					display.Shell("git", "-C", filepath.Dir(path), "checkout", "--", filepath.Base(path)))
		}
	}
}
