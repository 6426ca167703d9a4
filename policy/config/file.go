package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/safefile"
)

const (
	// RepoFile is the name of a repository's own config.
	RepoFile = ".cplt.toml"
	// MaxSize is the limit on a config file.
	MaxSize = 1 << 20

	maxProblems = 20 // Any more are counted, not explained.
)

// Setting is the value that one layer gives a key. A key that is no list has one value.
type Setting struct {
	Key    *Key
	Values []string
}

// LeavesRepo reports whether, as a proposal, it opens a path outside the repository.
func (s Setting) LeavesRepo() bool {
	return s.Key.Kind == Repos || s.Key.IsPath() && slices.ContainsFunc(s.Values, IsAnchored)
}

// File is one layer of config.
type File struct {
	Path     string // Empty when there is no such file.
	Layer    policy.Layer
	Dir      string // Where its relative paths start.
	Hash     string // Of its text, whatever its line ends.
	Settings []Setting
	Meta     map[string]string // What a local or managed file says about itself.
	Lines    map[string]int    // Where each credential row starts.
	Agents   []policy.AgentRow // Those that the global config defines.
	Problems []string          // Keys and values that were left out.
}

// Read loads a config file. One that does not exist is empty.
func Read(path string, layer policy.Layer) (File, error) {
	data, err := readBytes(path, layer)
	if errors.Is(err, fs.ErrNotExist) {
		return File{Layer: layer}, nil
	} else if err != nil {
		return File{}, err
	}
	return Parse(path, layer, data)
}

// readBytes follows the user's own symlinks, but none in a repository.
func readBytes(path string, layer policy.Layer) ([]byte, error) {
	if layer != policy.LayerRepo {
		path = followLinks(path)
	}
	data, err := safefile.Read(path, MaxSize)
	if errors.Is(err, syscall.ELOOP) {
		err = fmt.Errorf("%s is a symlink, which cplt does not follow here. Replace it with the file itself", path)
	}
	return data, err
}

func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Parse reads a layer's text. A fault that could lose a restriction is an
// error. Any other is among the file's Problems, and costs no other rule.
func Parse(path string, layer policy.Layer, data []byte) (File, error) {
	text, err := decode(data)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	entries, err := scan(path, text)
	if err != nil {
		return File{}, err
	}
	file := File{Path: path, Layer: layer, Dir: filepath.Dir(path), Meta: map[string]string{}}
	file.Hash = Hash(string(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
	if layer == policy.LayerGlobal {
		if file.Agents, err = parseAgents(path, text, entries); err != nil {
			return File{}, err
		}
		entries = slices.DeleteFunc(entries, definesAgent)
	}
	unexplained, setBy := 0, map[*Key]string{}
	for _, e := range entries {
		key := lookupIn(layer, e.name)
		denies := e.name == "deny" || strings.HasPrefix(e.name, "deny.")
		var fault error
		switch {
		case e.kind == headerEntry || e.kind == inlineEntry:
			if key != nil {
				return File{}, locate(path, text, e, fmt.Errorf("%s is a table, but must be %s", e.name, key.Kind))
			}
		case key != nil && !key.IsList() && setBy[key] != "":
			fault = file.settle(key, setBy[key], e)
		case key != nil:
			fault, setBy[key] = file.add(key, e), e.name
			file.noteLines(key, text, e)
		case isMeta(layer, e.name) && e.kind == scalarEntry:
			file.Meta[e.name] = e.items[0].text
		case len(file.Problems) >= maxProblems && !denies:
			unexplained++
		default:
			fault = unknown(layer, e)
		}
		switch {
		case fault == nil:
		case denies || key != nil && layer != policy.LayerRepo &&
			key.Inert == "" && key.Kind != Rules && !errors.Is(fault, errOlderName):
			return File{}, locate(path, text, e, fault)
		case len(file.Problems) >= maxProblems:
			unexplained++
		default:
			file.Problems = append(file.Problems, locate(path, text, e, fault).Error()+". It is ignored.")
		}
	}
	if unexplained > 0 {
		file.Problems = append(file.Problems, fmt.Sprintf("%s: %d more keys are ignored.", path, unexplained))
	}
	return file, nil
}

func locate(path string, text []byte, e entry, fault error) error {
	return fmt.Errorf("%s:%d: %w", path, lineOf(text, e.start), fault)
}

func lineOf(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

func (f *File) noteLines(key *Key, text []byte, e entry) {
	if key.Kind != Credentials {
		return
	}
	if f.Lines == nil {
		f.Lines = map[string]int{}
	}
	for _, it := range e.items {
		f.Lines[standard(key, it.text)] = lineOf(text, max(e.start, it.start))
	}
}

var errOlderName = errors.New("the older name")

// settle decides between two spellings of one key that disagree. The current name wins over the older one.
func (f *File) settle(key *Key, first string, second entry) error {
	other := File{Layer: f.Layer}
	switch err := other.add(key, second); {
	case err != nil || slices.Equal(other.Values(key.Name), f.Values(key.Name)):
		return err
	case first == second.name:
		return fmt.Errorf("%s is set twice, in different case and to different values", first)
	case first == key.Alias:
		f.Add(key, other.Values(key.Name)...)
	}
	return fmt.Errorf("%s disagrees with %s, and is %w", key.Alias, key.Name, errOlderName)
}

func (f *File) add(key *Key, e entry) error {
	if e.kind != scalarEntry && !key.IsList() {
		return fmt.Errorf("%s takes one value, not a list", e.name)
	}
	var values []string
	var fault error
	for _, it := range e.items {
		if it.table && !key.IsTables() && key.Inert == "" {
			return fmt.Errorf("%s holds a table, but must be %s", e.name, key.Kind)
		} else if value, err := key.ParseIn(f.Layer, it.text); err == nil {
			values = append(values, value)
		} else if fault == nil {
			fault = err
		}
	}
	if f.Layer == policy.LayerRepo && key.Kind == Switch && slices.Contains(values, "false") {
		return require(!key.Tightens, e.name+" is false, but a repository cannot turn a guard off")
	}
	// An empty list counts, since in local config it can replace the global one.
	if len(values) > 0 || fault == nil && f.Layer != policy.LayerRepo {
		f.Add(key, values...)
	}
	return fault
}

// Add gives a key values: more of them for a list, another for any other key.
func (f *File) Add(key *Key, values ...string) {
	i := slices.IndexFunc(f.Settings, func(s Setting) bool { return s.Key == key })
	switch {
	case i < 0:
		f.Settings = append(f.Settings, Setting{Key: key, Values: values})
	case key.IsList():
		f.Settings[i].Values = append(f.Settings[i].Values, values...)
	default:
		f.Settings[i].Values = values
	}
}

// Values returns what the file gives the key with this name.
func (f File) Values(name string) []string {
	if i := slices.IndexFunc(f.Settings, func(s Setting) bool { return s.Key.Name == name }); i >= 0 {
		return f.Settings[i].Values
	}
	return nil
}

// Only returns the file with just the settings that keep accepts.
func (f File) Only(keep func(Setting) bool) File {
	f.Settings = slices.DeleteFunc(slices.Clone(f.Settings), func(s Setting) bool { return !keep(s) })
	return f
}

func isMeta(layer policy.Layer, name string) bool {
	return layer == policy.LayerLocal &&
		slices.Contains([]string{"local.path", "local.remote", "local.written_at"}, name) ||
		layer == policy.LayerManaged && (name == "managed_by" || name == "schema")
}

// unknown says what is wrong with a name that the layer does not know.
func unknown(layer policy.Layer, e entry) error {
	name := display.Text(e.name)
	if definesAgent(e) {
		return fmt.Errorf("%s is not valid in %s config: an agent is defined in the global config", name, layer)
	}
	written, ok := strings.CutPrefix(e.name, e.within+".")
	if ok && strings.Contains(written, ".") && lookupIn(layer, written) != nil {
		return fmt.Errorf("%s stands under [%s], which makes it %s. Write it as %s under [%s]",
			written, display.Text(e.within), name, leaf(written), table(written))
	}
	for _, candidate := range []string{e.name, strings.TrimPrefix(e.name, "propose."), "sandbox." + leaf(e.name)} {
		if key, err := Lookup(candidate); err == nil && key.NameIn(layer) == "" {
			reason, instead := key.WhyNot(layer)
			return fmt.Errorf("%s is not valid in %s config: %s Use `cplt config set --%s %s`",
				name, layer, reason, instead, key.Name)
		}
	}
	return fmt.Errorf("unknown key %s; the nearest known key is %s", name, nearest(e.name, layer))
}

// Hash names stored files after a path, and binds an approval to a text.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
