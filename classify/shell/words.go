package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// fields expands a word as far as the script alone decides it. What it cannot know stays as written.
func (w *walker) fields(word *syntax.Word) (fields []string, known bool) {
	if source := w.source(word); len(w.params) > 0 && (source == `"$@"` || source == "$@" || source == "$*") {
		return w.params[1:], true
	}
	text, known := w.text(word.Parts, false)
	if _, isVariable := word.Parts[0].(*syntax.ParamExp); isVariable && known && len(word.Parts) == 1 {
		return strings.Fields(text), true
	}
	if home, ok := w.vars["HOME"]; ok && (w.source(word) == "~" || strings.HasPrefix(w.source(word), "~/")) {
		text = home + text[1:]
	}
	return []string{text}, known
}

func (w *walker) text(parts []syntax.WordPart, quoted bool) (text string, known bool) {
	var b strings.Builder
	known = true
	for _, part := range parts {
		value, ok := "", false
		switch part := part.(type) {
		case *syntax.Lit:
			value, ok = unescape(part.Value, quoted), true
		case *syntax.SglQuoted:
			value, ok = part.Value, !part.Dollar || !strings.Contains(part.Value, `\`)
		case *syntax.DblQuoted:
			value, ok = w.text(part.Parts, true)
		case *syntax.ParamExp:
			value, ok = w.variable(strings.Trim(w.source(part), "${}"))
		}
		if !ok && value == "" {
			value = w.source(part)
		}
		if !w.spend(len(value)) {
			return "", false
		}
		b.WriteString(value)
		known = known && ok
	}
	return b.String(), known
}

func (w *walker) variable(name string) (string, bool) {
	if n, err := strconv.Atoi(name); err == nil && n >= 0 && n < len(w.params) {
		return w.params[n], true
	}
	value, ok := w.vars[name]
	return value, ok && !strings.ContainsAny(value, "$`")
}

func (w *walker) assign(vars map[string]string, assign *syntax.Assign) map[string]string {
	if assign.Name == nil || assign.Naked {
		return vars
	}
	value, known := "", assign.Array == nil && !assign.Append
	if known && assign.Value != nil {
		value, known = w.text(assign.Value.Parts, false)
	}
	if !known && value != newTempFolder {
		value = "$" + assign.Name.Value
	}
	w.spend(len(vars) * 2 * wordCost)
	return with(vars, assign.Name.Value, value)
}

func (w *walker) source(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(w.script))
	return w.script[min(int(node.Pos().Offset()), end):end]
}

func unescape(literal string, quoted bool) string {
	var b strings.Builder
	for i := 0; i < len(literal); i++ {
		if literal[i] == '\\' && i+1 < len(literal) && (!quoted || strings.IndexByte("$`\"\\", literal[i+1]) >= 0) {
			i++
		}
		b.WriteByte(literal[i])
	}
	return b.String()
}
