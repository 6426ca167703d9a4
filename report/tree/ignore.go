package tree

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const maxRuleFile = 8 << 20

// ignoreRule is one line of gitignore(5). go-git's matcher also matches a
// path by its folders, which gets idioms such as "*" and "!*/" wrong.
type ignoreRule struct {
	base     string // The folder of its file, with a final slash.
	glob     string
	negated  bool
	dirOnly  bool
	anchored bool
}

// ignoreRules are the rules that hold in a folder, weakest first.
type ignoreRules struct {
	rules []ignoreRule
	fold  bool // core.ignoreCase
}

func (r ignoreRules) with(base, text string) ignoreRules {
	if text == "" {
		return r
	}
	r.rules = slices.Clip(r.rules)
	if r.fold {
		base, text = strings.ToLower(base), strings.ToLower(text)
	}
	toGlob := strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z", "[:alpha:]", "a-zA-Z", "[:alnum:]", "a-zA-Z0-9")
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		rule := ignoreRule{base: base}
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.dirOnly = strings.CutSuffix(line, "/")
		rule.anchored = strings.Contains(line, "/")
		rule.glob = toGlob.Replace(strings.TrimPrefix(line, "/"))
		if strings.HasSuffix(rule.glob, "/**") {
			rule.glob += "/*" // It matches what is in the folder, not the folder.
		}
		if doublestar.ValidatePattern(rule.glob) {
			r.rules = append(r.rules, rule)
		}
	}
	return r
}

func (r ignoreRules) match(path string, isDir bool) bool {
	if r.fold {
		path = strings.ToLower(path)
	}
	name := path[strings.LastIndexByte(path, '/')+1:]
	for _, rule := range slices.Backward(r.rules) {
		subject := name
		if rule.anchored {
			subject = path[len(rule.base):]
		}
		if (isDir || !rule.dirOnly) && doublestar.MatchUnvalidated(rule.glob, subject) {
			return !rule.negated
		}
	}
	return false
}

// ruleFile reads a file of ignore rules or attributes in a tree. Like git, it takes trouble for an empty file.
func ruleFile(path string) string {
	file, err := openRegular(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxRuleFile))
	return string(data)
}

// outerRules reads the user's rule file that a config key names, and then the checkout's own under info.
func (b *baseline) outerRules(key, userFile, infoFile string) string {
	path, _ := filepath.EvalSymlinks(b.config().UserRules(key, userFile, string(b.Root))) // Dotfiles are often links.
	return ruleFile(path) + "\n" + ruleFile(filepath.Join(string(b.CommonDir), "info", infoFile))
}

func (b *baseline) excludes() string { return b.outerRules("core.excludesfile", "ignore", "exclude") }

// hider returns a function that names the file or folder by which today's rules ignore a path.
func (b *baseline) hider() func(path string) string {
	root := ignoreRules{fold: b.IgnoreCase}.with("", b.excludes()).with("", ruleFile(b.abs(".gitignore")))
	folders := map[string]ignoreRules{}
	return func(path string) string {
		rules := root
		for i := range len(path) {
			if path[i] != '/' {
				continue
			}
			dir := path[:i+1]
			inner, seen := folders[dir]
			if !seen && rules.match(path[:i], true) {
				return dir
			} else if !seen {
				inner = rules.with(dir, ruleFile(b.abs(dir+".gitignore")))
				folders[dir] = inner
			}
			rules = inner
		}
		if rules.match(path, false) {
			return path
		}
		return ""
	}
}
