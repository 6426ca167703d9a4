package report

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// mutator does to a checkout what a user or an agent might. A step that does not apply is skipped.
type mutator struct {
	*world
	*rand.Rand
	lines int
}

func (m *mutator) path() string {
	names := []string{
		"a", "b.txt", "a.b", "a-b", "with space", "new\nline", "-dash",
		`"quoted"`, "tab\t", "blå", "*", `back\slash`, "\x1b[31m",
	}
	if runtime.GOOS == "linux" {
		names = append(names, "latin\xe5", "A")
	}
	path := m.Dir
	for range 1 + m.IntN(3) {
		path += "/" + names[m.IntN(len(names))]
	}
	return path
}

func (m *mutator) existing() string {
	names := slices.Sorted(maps.Keys(m.snapshot()))
	if names = slices.DeleteFunc(names, filepath.IsAbs); len(names) == 0 {
		return m.path()
	}
	return filepath.Join(m.Dir, names[m.IntN(len(names))])
}

// text has no line twice, so that a diff's size is a matter of sets.
func (m *mutator) text(old string) []byte {
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(old)), func(string) bool { return m.IntN(4) == 0 })
	for range m.IntN(6) {
		m.lines++
		lines = slices.Insert(lines, m.IntN(len(lines)+1), fmt.Sprintf("line %d\n", m.lines))
	}
	return []byte(strings.Join(lines, ""))
}

func (m *mutator) step() {
	path, target := m.path(), m.existing()
	info, err := os.Lstat(target)
	regular := err == nil && info.Mode().IsRegular()
	makeRoom := func() { _, _ = os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o755) }
	switch choice := m.IntN(16); {
	case choice < 4:
		makeRoom()
		_ = os.WriteFile(path, m.text(""), 0o644)
	case choice < 7 && regular:
		if old, _ := os.ReadFile(target); !strings.Contains(string(old), "\x00") {
			_ = os.WriteFile(target, m.text(string(old)), 0o644)
		}
	case choice == 7:
		makeRoom()
		_ = os.WriteFile(path, fmt.Appendf(make([]byte, []int{1, 300 << 10}[m.IntN(2)]), "%d", m.Int()), 0o644)
	case choice == 8:
		makeRoom()
		_ = os.Rename(target, path)
	case choice == 9 && regular:
		_ = os.Chmod(target, []os.FileMode{0o600, 0o644, 0o755}[m.IntN(3)])
	case choice == 10:
		makeRoom()
		_ = os.Symlink(fmt.Sprint("nowhere", m.IntN(3)), path)
	case choice == 11:
		_ = os.RemoveAll(target)
	case choice == 12:
		_ = os.MkdirAll(path, 0o750)
	case choice > 12:
		scripts := []string{
			"git add -A", "git add -A; git commit -m c", "git commit -am c", "git add -A; git commit --amend -m d",
			"git switch feat", "git switch main", "git switch -c topic",
			"git switch --detach", "git reset --hard HEAD~", "git stash -u",
		}
		m.Try(m.t, scripts[m.IntN(len(scripts))])
	}
}

func (m *mutator) steps(n int) {
	for range n {
		m.step()
	}
}

func TestRandomSessions(t *testing.T) {
	const worlds, sessionsEach = 20, 10
	for seed := range uint64(worlds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := &mutator{world: newWorld(t, ""), Rand: rand.New(rand.NewPCG(seed, 0))}
			m.steps(20)
			m.Try(t, "git add -A; git commit -m start")
			for range sessionsEach {
				m.steps(m.IntN(5))
				atLaunch, s := m.snapshot(), m.begin(true)
				m.steps(1 + m.IntN(12))
				r, atExit := m.end(s), m.snapshot()
				wantChanges(t, r, atLaunch, atExit)
				wantLineCounts(t, r, atLaunch, atExit)
				m.undoTo(atLaunch)
				m.undoTo(atExit)
			}
		})
	}
}

func wantLineCounts(t *testing.T, r *Report, from, to snapshot) {
	t.Helper()
	missing := func(text, other string) (n int) {
		for line := range strings.Lines(text) {
			if !slices.Contains(slices.Collect(strings.Lines(other)), line) {
				n++
			}
		}
		return n
	}
	for _, f := range r.Repos[0].Files {
		_, was, _ := strings.Cut(from[string(f.Path)]+from[string(f.From)], " ")
		_, is, _ := strings.Cut(to[string(f.Path)], " ")
		if was != is && strings.Contains(was+is, "\x00") {
			if !f.Lines.Binary {
				t.Errorf("%q is not marked as binary", f.Path)
			}
		} else if added, removed := missing(is, was), missing(was, is); !f.Lines.Counted ||
			f.Lines.Added != added || f.Lines.Removed != removed {
			t.Errorf("%q has %+v, want +%d -%d", f.Path, f.Lines, added, removed)
		}
	}
}
