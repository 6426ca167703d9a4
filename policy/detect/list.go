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

	"cplt/policy"
	"cplt/policy/repo"
)

// listFiles returns the tracked files below root, and the untracked ones that
// git does not ignore, each ended by a NUL.
func listFiles(root string) (string, error) {
	checkout, err := repo.Find(root)
	if errors.Is(err, repo.ErrNotCheckout) {
		// An empty git directory lets git read .gitignore in any folder.
		var empty string
		if empty, err = os.MkdirTemp("", "cplt-init-"); err != nil {
			return "", err
		}
		defer os.RemoveAll(empty)
		checkout = policy.Checkout{Root: root, GitDir: empty, CommonDir: empty}
		err = errors.Join(
			os.Mkdir(filepath.Join(empty, "objects"), 0o700), os.Mkdir(filepath.Join(empty, "refs"), 0o700),
			os.WriteFile(filepath.Join(empty, "HEAD"), []byte("ref: refs/heads/main\n"), 0o600))
	}
	if err != nil {
		return "", err
	}
	list := repo.Open(checkout).Command("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude=node_modules")
	list.Dir = root
	out, err := repo.Output(list)
	if err != nil {
		return "", fmt.Errorf("listing the files of %s: %w", root, err)
	}
	return string(out), nil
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
	var patterns []pattern
	for i := range table {
		for _, name := range table[i].files {
			prefix, suffix, wild := strings.Cut(name, "*")
			patterns = append(patterns, pattern{prefix, suffix, wild, &table[i]})
		}
	}
	var (
		found    []candidate
		lastDir  string
		byFolder []*detector
	)
	for file := range strings.SplitSeq(paths, "\x00") {
		dir, name := path.Split(file)
		if dir != lastDir {
			lastDir, byFolder = dir, folderDetectors(dir, table)
		}
		wanting := slices.Clone(byFolder)
		for _, p := range patterns {
			if rest, ok := strings.CutPrefix(name, p.prefix); ok && (p.wild || rest == "") && strings.HasSuffix(rest, p.suffix) {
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
		case "node_modules", "bower_components", "vendor", "third_party", "site-packages", ".venv", ".yarn", ".devcontainer":
			return true
		case "testdata", "fixtures", "__fixtures__", "examples":
			if !members.owns(file) {
				return true
			}
		}
	}
	return false
}
