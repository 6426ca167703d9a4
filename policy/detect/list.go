package detect

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cplt/policy"
	"cplt/policy/repo"
)

// listFiles calls visit with the tracked files, and then with the
// untracked ones that git does not ignore. Each path ends in a NUL.
func listFiles(checkout policy.Checkout, visit func(paths string)) error {
	if checkout.GitDir == "" {
		// An empty git directory lets git read .gitignore in any folder.
		dir, err := emptyGitDir()
		defer os.RemoveAll(dir)
		if err != nil {
			return err
		}
		checkout.GitDir, checkout.CommonDir = dir, dir
	}
	list := func(args ...string) (string, error) {
		out, err := repo.Open(checkout).Run(append([]string{"ls-files", "-z"}, args...)...)
		return string(out), err
	}
	// Only the untracked files take a walk of the tree, which runs meanwhile.
	untracked := sync.OnceValues(func() (string, error) {
		return list("--others", "--exclude-standard", "--exclude=node_modules")
	})
	go untracked() //nolint:errcheck // Called again below.
	tracked, err := list("--cached")
	visit(tracked)
	others, othersErr := untracked()
	visit(others)
	if err := cmp.Or(err, othersErr); err != nil {
		return fmt.Errorf("listing the files of %s: %w", checkout.Root, err)
	}
	return nil
}

func emptyGitDir() (string, error) {
	dir, err := os.MkdirTemp("", "cplt-init-")
	if err != nil {
		return "", err
	}
	return dir, errors.Join(
		os.Mkdir(filepath.Join(dir, "objects"), 0o700),
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600),
	)
}

// A candidate is a file and the detectors that want to see it.
type candidate struct {
	path      string
	depth     int
	detectors []*detector
}

// candidates picks the files that a detector names, those nearest the root first.
func candidates(paths string, table []detector) []candidate {
	type pattern struct {
		prefix, suffix string
		wild           bool
		detector       *detector
	}
	// Indexed by the last byte of the names that they can match, so that most files meet only a few.
	var patterns [256][]pattern
	for i := range table {
		for _, name := range table[i].files {
			prefix, suffix, wild := strings.Cut(name, "*")
			for last := range patterns {
				if end := name[len(name)-1]; end == '*' || end == byte(last) {
					patterns[last] = append(patterns[last], pattern{prefix, suffix, wild, &table[i]})
				}
			}
		}
	}
	var (
		found    []candidate
		lastDir  string
		byFolder []*detector
	)
	for file := range strings.SplitSeq(paths, "\x00") {
		if file == "" {
			break
		}
		dir, name := path.Split(file)
		if dir != lastDir {
			lastDir, byFolder = dir, folderDetectors(dir, table)
		}
		wanting := slices.Clone(byFolder)
		for _, p := range patterns[file[len(file)-1]] {
			rest, ok := strings.CutPrefix(name, p.prefix)
			if ok && (p.wild || rest == "") && strings.HasSuffix(rest, p.suffix) {
				wanting = append(wanting, p.detector)
			}
		}
		if len(wanting) > 0 {
			found = append(found, candidate{file, strings.Count(file, "/"), wanting})
		}
	}
	slices.SortFunc(found, func(a, b candidate) int { return cmp.Or(a.depth-b.depth, strings.Compare(a.path, b.path)) })
	return found
}

func folderDetectors(dir string, table []detector) []*detector {
	var wanting []*detector
	for i := range table {
		if slices.ContainsFunc(table[i].folders, func(folder string) bool { return hasFolder(dir, folder) }) {
			wanting = append(wanting, &table[i])
		}
	}
	return wanting
}

func hasFolder(file, folder string) bool {
	return strings.HasPrefix(file, folder+"/") || strings.Contains(file, "/"+folder+"/")
}

// isForeign reports whether a file is other people's code or a sample, whose needs are not the project's.
func isForeign(file string, members workspace) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		switch folder {
		case "node_modules", "bower_components", "vendor", "third_party",
			"site-packages", ".venv", ".yarn", ".devcontainer":
			return true
		case "testdata", "fixtures", "__fixtures__", "examples":
			if !members.owns(file) {
				return true
			}
		}
	}
	return false
}
