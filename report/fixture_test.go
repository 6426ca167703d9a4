package report

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cplt/policy"
	"cplt/policy/repo"
	"cplt/sandbox/sandboxtest"
)

func TestMain(m *testing.M) {
	// The git that the package runs reads the settings of this process's user.
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Setenv("XDG_CONFIG_HOME", os.DevNull)
	sandboxtest.Main(m)
}

// world runs sessions in this process, with scripts on the host in the agent's role.
type world struct {
	*sandboxtest.World
	t       testing.TB
	policy  *policy.Policy
	archive Archive
}

func newWorld(t testing.TB, setup string) *world {
	t.Helper()
	w := &world{World: sandboxtest.New(t), t: t}
	w.sh(setup)
	dirs := policy.Dirs{Home: w.Home, Project: w.Dir, State: filepath.Join(w.Home, "state")}
	w.policy = &policy.Policy{Dirs: dirs, Agent: policy.Agent{Name: "shell"}}
	w.archive = Archive{dirs}
	if checkout, err := repo.At(w.Dir); err == nil {
		w.policy.Repos = []policy.Repo{{Checkout: checkout}}
	}
	return w
}

func (w *world) sh(script string) string {
	w.t.Helper()
	return w.Sh(w.t, script)
}

func (w *world) begin(baseline bool) *Session {
	w.t.Helper()
	s, err := Begin(w.policy, Options{Command: []string{"agent"}, Baseline: baseline})
	check(w.t, err)
	return s
}

// end returns the report as it is read back from disk.
func (w *world) end(s *Session) *Report {
	w.t.Helper()
	check(w.t, s.End(0))
	r, err := w.archive.Open(s.ID)
	check(w.t, err)
	return r
}

func (w *world) session(script string) *Report {
	w.t.Helper()
	s := w.begin(true)
	w.sh(script)
	return w.end(s)
}

// undo returns the preview and the outcome.
func (w *world) undo() (string, error) {
	w.t.Helper()
	u, err := w.archive.PlanUndo("")
	check(w.t, err)
	var out strings.Builder
	check(w.t, u.Preview(&out, Style{}))
	err = u.Apply(&out, Style{})
	return out.String(), err
}

func (w *world) undoTo(want snapshot) {
	w.t.Helper()
	out, err := w.undo()
	if differing := want.diff(w.snapshot()); err != nil || len(differing) > 0 {
		w.t.Fatalf("undo left %q different: %v\n%s", differing, err, out)
	}
}

// snapshot holds the mode and content of each file, and of each folder under its name and a slash.
type snapshot map[string]string

func (w *world) snapshot() snapshot {
	w.t.Helper()
	files := snapshot{}
	check(w.t, filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" && !entry.IsDir() {
			return err
		} else if entry.Name() == ".git" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		check(w.t, err)
		name, content := strings.TrimPrefix(path, w.Dir+"/"), ""
		switch entry.Type() {
		case fs.ModeDir:
			name += "/"
		case fs.ModeSymlink:
			content, err = os.Readlink(path)
		case 0:
			var data []byte
			data, err = os.ReadFile(path)
			content = string(data)
		}
		files[name] = fmt.Sprint(info.Mode(), " ", content)
		return err
	}))
	return files
}

func (s snapshot) diff(other snapshot) map[string]Status {
	differing := map[string]Status{}
	for name, was := range s {
		if is, ok := other[name]; !ok {
			differing[name] = Deleted
		} else if is != was {
			differing[name] = Modified
		}
	}
	for name := range other {
		if _, ok := s[name]; !ok {
			differing[name] = Added
		}
	}
	return differing
}

// statuses gives a rename as its two halves.
func statuses(r *Report) map[string]Status {
	all := map[string]Status{}
	for _, repo := range r.Repos {
		for _, f := range repo.Files {
			if all[r.short(repo.Root, f.Path)] = f.Status; f.Status == Renamed {
				all[r.short(repo.Root, f.Path)], all[r.short(repo.Root, f.From)] = Added, Deleted
			}
		}
	}
	return all
}

func wantChanges(t testing.TB, r *Report, from, to snapshot) {
	t.Helper()
	want := from.diff(to)
	maps.DeleteFunc(want, func(name string, _ Status) bool { return strings.HasSuffix(name, "/") })
	if got := statuses(r); !maps.Equal(got, want) {
		t.Fatalf("the report has\n%q, the trees differ by\n%q", got, want)
	}
}

func (r *Report) short80(w io.Writer) error { return r.Terminal(w, Style{}) }
func (r *Report) full80(w io.Writer) error  { return r.Terminal(w, Style{Full: true}) }

func render(t testing.TB, layouts ...func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	for _, layout := range layouts {
		check(t, layout(&out))
	}
	return out.String()
}

func everyLayout(t testing.TB, r *Report) string {
	return render(t, r.short80, r.full80, r.JSON, r.Markdown, r.HTML)
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(text), " ")
	if i := slices.IndexFunc(parts, func(part string) bool { return !strings.Contains(flat, part) }); i >= 0 {
		t.Fatalf("no %q in:\n%s", parts[i], clip(text, 8000))
	}
}

func wantNoText(t testing.TB, text string, parts ...string) {
	t.Helper()
	if i := slices.IndexFunc(parts, func(part string) bool { return strings.Contains(text, part) }); i >= 0 {
		t.Fatalf("%q is in:\n%s", parts[i], clip(text, 8000))
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
