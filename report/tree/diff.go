package tree

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path"
	"strconv"
	"strings"
)

// diff compares the two folders of copies. Their files have numbers for
// names and lie outside any repository, so no attribute can reach them.
func (c *Changes) diff(args ...string) *exec.Cmd {
	common := []string{"diff", "--no-index", "--find-renames"}
	return privateGit(c.dir, os.DevNull, append(append(common, args...), before, after)...)
}

// byCopy returns a function from the path of a copy to its change, or nil.
func (c *Changes) byCopy() func(string) *Change {
	changes := map[string]*Change{}
	for _, f := range c.Files {
		changes[strconv.Itoa(f.ID)] = f
	}
	return func(name string) *Change { return changes[path.Base(name)] }
}

// countLines also pairs removals with additions, as git does to find renames.
func (c *Changes) countLines() {
	out, err := output(c.diff("--numstat", "-z")) // The status is 1 when there are differences.
	fields, changeOf := strings.Split(string(out), "\x00"), c.byCopy()
	for _, f := range c.Files {
		f.Lines.Counted = f.diffable() && (err == nil || len(out) > 0)
	}
	for ; len(fields) > 3; fields = fields[3:] {
		added, removed, _ := strings.Cut(strings.TrimSpace(fields[0]), "\t")
		from, to := changeOf(fields[1]), changeOf(fields[2])
		if to == nil {
			to = from
		} else if from != nil && from != to {
			to.Withheld = to.Withheld || from.Withheld
			if from.After.Exists() || to.Before.Exists() {
				from.Lines.Counted, to.Lines.Counted = false, false
				continue
			}
			from.Partner, to.Partner = to.Path, from.Path
		}
		if to != nil && to.Lines.Counted {
			to.Lines.Binary = added == "-"
			to.Lines.Added, _ = strconv.Atoi(added)
			to.Lines.Removed, _ = strconv.Atoi(removed)
		}
	}
}

// Patches returns the hunks of each change that may be shown, cut at perFile
// bytes with a last line "…". It stops once it has total bytes.
func (c *Changes) Patches(perFile, total int) map[Path]string {
	patches, changeOf := map[Path]string{}, c.byCopy()
	if len(c.Files) == 0 {
		return patches
	}
	var file *Change
	var patch []byte
	flush := func() {
		if len(patch) > perFile {
			patch = append(patch[:bytes.LastIndexByte(patch[:perFile], '\n')+1], "…\n"...)
		}
		if file != nil && file.Lines.Counted && !file.Withheld && len(patch) > 0 {
			patches[file.Path], total = string(patch), total-len(patch)
		}
		patch = patch[:0]
	}
	_ = stream(c.diff(), func(r *bufio.Reader) error {
		for total > 0 {
			line, err := r.ReadBytes('\n')
			if err != nil {
				break
			}
			if bytes.HasPrefix(line, []byte("diff --git ")) {
				flush()
				file = changeOf(string(bytes.TrimSpace(line)))
			} else if len(patch) <= perFile && (len(patch) > 0 || line[0] == '@') {
				patch = append(patch, line...)
			}
		}
		flush()
		return nil
	})
	return patches
}
