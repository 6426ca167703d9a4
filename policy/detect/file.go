package detect

import (
	"errors"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cplt/policy/safefile"
)

const maxFileSize = 8 << 20

var errSymlink = errors.New("cplt follows no symlink in a project")

// A file is one of the project's, as UTF-8 with Unix line ends.
type file struct {
	root, path string
	text       string

	lower       func() string
	packageJSON func() (packageJSON, error)
}

func open(root, name string) (*file, error) {
	text, err := readText(filepath.Join(root, name))
	if errors.Is(err, syscall.ELOOP) {
		err = errSymlink
	}
	return newFile(root, name, text), err
}

func newFile(root, name, text string) *file {
	return &file{
		root: root, path: name, text: text,
		lower:       sync.OnceValue(func() string { return strings.ToLower(text) }),
		packageJSON: sync.OnceValues(func() (packageJSON, error) { return parsePackageJSON(text) }),
	}
}

func readText(path string) (string, error) {
	data, err := safefile.Read(path, maxFileSize)
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

// behindSymlink reports whether a folder on the way to the file is a symlink.
func (f *file) behindSymlink() bool {
	dir := filepath.Join(f.root, path.Dir(f.path))
	target, err := filepath.EvalSymlinks(dir)
	return err != nil || target != dir
}

// mentions reports whether one of the lower-case words stands outside a comment.
func (f *file) mentions(words []string) bool {
	in := func(text string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
	return in(f.lower()) && in(strings.ToLower(f.code()))
}

// code returns the text without its comments.
func (f *file) code() string {
	comments := hashComments
	switch path.Ext(f.path) {
	case ".gradle", ".kts", ".go", ".mod", ".work", ".js", ".mjs", ".cjs", ".ts", ".mts", ".cts":
		comments = slashComments
	case ".xml":
		comments = xmlComments
	}
	return comments().ReplaceAllString(f.text, "$1")
}

// Each matches a comment, or a string that may look like one, which is kept as group 1.
var (
	slashComments = lazyRegexp(`("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|//.*|(?s:/\*.*?\*/)`)
	hashComments  = lazyRegexp(`(?m)("(?:[^"\\\n]|\\.)*")|(?:^|[ \t])#.*|^[ \t]*;.*`)
	xmlComments   = lazyRegexp(`(?s)<!--.*?-->`)
)

func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// captures returns the first group of every match.
func captures(expr *regexp.Regexp, text string) []string {
	var groups []string
	for _, match := range expr.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}
