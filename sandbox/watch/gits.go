package watch

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"cplt/policy/safefile"
	"cplt/policy/snapshot/ipc"
	"cplt/policy/symlinks"
)

// execPaths are where an installed git keeps the copy of itself that aliases, hooks and its own commands run.
var execPaths = []string{"libexec/git-core/git", "lib/git-core/git"}

// shimGits finds each installed git, and makes the folder that it moves to when the shim takes its place.
// That folder has links to the rest of the installation, which a relocatable git finds from its own path.
func (w *Watch) shimGits() (findings []finding, err error) {
	var done []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH") + ":" + ipc.UsualPlaces) {
		if !filepath.IsAbs(dir) || !safefile.Exists(dir+"/git") {
			continue
		}
		binary := symlinks.Of(dir + "/git").Path
		if slices.Contains(done, binary) || w.Files.Writable(binary) || !isBinary(binary) {
			continue
		}
		done = append(done, binary)
		prefix := filepath.Dir(filepath.Dir(binary))
		folder := filepath.Join(ipc.Gits, strconv.Itoa(len(done)))
		i := slices.IndexFunc(execPaths, func(name string) bool { return safefile.Exists(filepath.Join(prefix, name)) })
		if i < 0 {
			continue // A version manager's shim, which will run one of the others.
		}
		findings = append(findings, finding{path: binary, reason: program, copy: folder})
		if other := symlinks.Of(filepath.Join(prefix, execPaths[i])).Path; other != binary {
			findings = append(findings, finding{
				path: other, reason: redirected, copy: filepath.Join(folder, ipc.GitShim),
			})
		}
		real := filepath.Join(w.Folder, folder, ipc.RealGit)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(real), 0o755), os.WriteFile(real, nil, 0o755),
			os.Symlink("../../"+ipc.Binary, filepath.Join(w.Folder, folder, ipc.GitShim)))
		for _, name := range []string{"etc", "lib", "lib64", "libexec", "share"} {
			err = errors.Join(err, os.Symlink(filepath.Join(prefix, name), filepath.Join(w.Folder, folder, name)))
		}
	}
	return findings, err
}

// isBinary tells git itself from a script around it.
func isBinary(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [4]byte
	_, _ = file.Read(magic[:])
	return string(magic[:]) == "\x7fELF"
}
