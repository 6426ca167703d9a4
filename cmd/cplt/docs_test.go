package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/mattn/go-shellwords"

	"cplt/policy/config"
)

var (
	codeBlock  = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	inlineCode = regexp.MustCompile("`([^`\n]+)`")
)

// manualPages returns the text of each Markdown page, by its path.
func manualPages(t *testing.T) map[string]string {
	t.Helper()
	top, _ := filepath.Glob("../../*.md")
	docs, _ := filepath.Glob("../../docs/*.md")
	if len(docs) == 0 {
		t.Fatal("found no page in docs")
	}
	pages := map[string]string{}
	for _, path := range slices.Concat(top, docs) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// codeOf returns a page's inline code, and the lines of its shell blocks without their comments.
func codeOf(page string) []string {
	var code []string
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		if block[1] != "sh" {
			continue
		}
		for line := range strings.Lines(block[2]) {
			command, _, _ := strings.Cut(line, "  # ")
			code = append(code, strings.TrimSpace(command))
		}
	}
	for _, span := range inlineCode.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		code = append(code, strings.ReplaceAll(span[1], `\|`, "|"))
	}
	return code
}

func TestManualCommandsParse(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, line := range codeOf(page) {
			if !strings.HasPrefix(line, "cplt ") {
				continue
			}
			words, err := shellwords.Parse(line)
			if err != nil {
				t.Errorf("%s: %s: %v", path, line, err)
				continue
			}
			if i := slices.Index(words, "--"); i >= 0 {
				words = words[:i]
			}
			// Trace asks for no missing argument, so a sentence may name a command alone.
			if ctx, _ := kong.Trace(new(cli).wholeGrammar(), words[1:]); ctx.Error != nil {
				t.Errorf("%s: %s: %v", path, line, ctx.Error)
			}
		}
	}
}

func TestManualKeysExist(t *testing.T) {
	keyName := regexp.MustCompile(`(?:^| )((?:allow|deny|sandbox|proxy|[a-z]+_guard)\.[a-z_.]+)`)
	for path, page := range manualPages(t) {
		if filepath.Base(path) == "keys.md" { // It is generated, and gives older names too.
			continue
		}
		for _, code := range codeOf(page) {
			for _, name := range keyName.FindAllStringSubmatch(code, -1) {
				if !slices.ContainsFunc(config.Keys, func(key config.Key) bool { return key.Name == name[1] }) {
					t.Errorf("%s: %s is no config key", path, name[1])
				}
			}
		}
	}
}

func TestManualLinksResolve(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	pages := manualPages(t)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading #%s", path, target, anchor)
			}
		}
	}
}

// anchorsOf returns the anchors that GitHub gives a page's headings.
func anchorsOf(page string) []string {
	heading := regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation := regexp.MustCompile(`[^\w -]`)
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors,
			strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}
