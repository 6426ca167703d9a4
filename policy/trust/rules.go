package trust

import (
	"fmt"
	"path/filepath"
	"slices"

	"cplt/policy"
	"cplt/policy/config"
)

// rules are the restrictions that a repository has had, until the user lets go of them.
type rules struct {
	Path   string              `json:"path"`
	Values map[string][]string `json:"values"` // By key.
	// Replaced is the hash of a committed file whose successor the user has accepted.
	Replaced string `json:"replaced,omitempty"`
}

func tightens(s config.Setting) bool { return s.Key.Tightens }

func (m *rules) add(file config.File) {
	for _, setting := range file.Only(tightens).Settings {
		if m.Values == nil {
			m.Values = map[string][]string{}
		}
		values := slices.Concat(m.Values[setting.Key.Name], setting.Values)
		slices.Sort(values)
		m.Values[setting.Key.Name] = slices.Compact(values)
	}
}

// file returns the rules as a layer that is anchored in root.
func (m rules) file(root string) config.File {
	file := config.File{Path: filepath.Join(root, config.RepoFile), Layer: policy.LayerRepo, Dir: root}
	for i := range config.Keys {
		if key := &config.Keys[i]; len(m.Values[key.Name]) > 0 && key.Tightens {
			file.Add(key, m.Values[key.Name]...)
		}
	}
	return file
}

// without returns the restrictions of file that none of the others has.
func without(file config.File, others ...config.File) config.File {
	rest := config.File{Path: file.Path, Layer: file.Layer, Dir: file.Dir}
	for _, setting := range file.Only(tightens).Settings {
		known := map[string]bool{}
		for _, other := range others {
			for _, value := range other.Values(setting.Key.Name) {
				known[value] = true
			}
		}
		values := slices.DeleteFunc(slices.Clone(setting.Values), func(v string) bool { return known[v] })
		if len(values) > 0 {
			rest.Add(setting.Key, values...)
		}
	}
	return rest
}

// Restrictions returns what applies without approval: the [deny] rules and
// guards of HEAD and of the working copy, and those that are held.
func (r *Repo) Restrictions() []config.File {
	return []config.File{r.Head.Only(tightens), r.Work.Only(tightens), r.rules.file(r.Root)}
}

// Held returns the restrictions that the file has lost without the user accepting that.
func (r *Repo) Held() config.File { return without(r.rules.file(r.Root), r.Shown()) }

// Remember stores the restrictions that a session is about to get, if any is new.
func (r *Repo) Remember() error {
	files := []config.File{r.Work}
	if r.Head.Hash != r.rules.Replaced {
		files = append(files, r.Head)
	}
	known := r.rules.file(r.Root)
	if !slices.ContainsFunc(files, func(f config.File) bool { return len(without(f, known).Settings) > 0 }) {
		return nil
	}
	return r.updateRules(func(m *rules) {
		for _, file := range files {
			m.add(file)
		}
	})
}

// Release lets go of the held restrictions.
func (r *Repo) Release() error {
	return r.updateRules(func(m *rules) {
		m.Values, m.Replaced = nil, r.Head.Hash
		m.add(r.Shown())
	})
}

// Forget lets go of restrictions that the user has just removed from the working copy.
func (r *Repo) Forget(key *config.Key, values []string) error {
	return r.updateRules(func(m *rules) {
		m.add(r.Head)
		m.Replaced = r.Head.Hash
		if left := m.Values[key.Name]; left != nil {
			m.Values[key.Name] = slices.DeleteFunc(left, func(v string) bool { return slices.Contains(values, v) })
		}
	})
}

func (r *Repo) updateRules(change func(*rules)) error {
	err := update(r.store.rulesPath(r.Checkout), func(m *rules) {
		m.Path = MainRoot(r.Checkout)
		change(m)
		r.rules = *m
	})
	if err != nil {
		return fmt.Errorf("recording the [deny] rules of %s: %w", r.Root, err)
	}
	return nil
}
