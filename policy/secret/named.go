package secret

import "strings"

func isNameByte(c byte) bool { return isAlnum(c) || c == '_' || c == '-' || c == '.' }

// named finds the values whose names say that they are secret.
func named(text string, settings bool) (spans []Span) {
	line := 0
	// A harmless value is searched for names in turn.
	// Past this much of that, a value counts as secret, to keep the time linear.
	budget := 16 * len(text)
	for i := 0; i < len(text); {
		end := skip(text, i, isNameByte)
		if end == i {
			if i++; text[i-1] == '\n' {
				line = i
			}
			continue
		}
		n := name{text: text, line: line, start: i, end: end, settings: settings}
		i = end
		span, ok := n.secret()
		if budget -= span.End - span.Start; ok || budget < 0 && span.End > span.Start {
			spans, i = append(spans, span), span.End
		}
	}
	return spans
}

// name is a word that may be followed by its value.
type name struct {
	text             string
	line, start, end int
	settings         bool
}

// joint is how a value is joined to its name.
type joint uint8

const (
	unjoined joint = iota
	tight          // NAME=value and --name value, which end at a blank.
	loose          // name: value and name = value.
	element        // <name>value</name>
)

func (n name) word() string { return n.text[n.start:n.end] }

// lead returns the last of what stands before the name on its line.
func (n name) lead() string { return n.text[max(n.line, n.start-200):n.start] }

// secret returns the value of a name that could hold a secret, and whether it does.
func (n name) secret() (Span, bool) {
	how, from := n.joint()
	if how == unjoined {
		return Span{}, false
	}
	role := roleOf(n.word())
	if n.isBearer(from) {
		role = sensitive
	}
	if n.isCurlUser() {
		from = min(until(n.text, from, ": \n")+1, len(n.text))
		how, role = tight, ordinary
		if n.text[from-1] == ':' {
			role = sensitive
		}
	}
	if before := at(n.text, n.start-1); role == suspect && (before == '?' || before == '&') {
		role = sensitive
	}
	if role == ordinary {
		return Span{}, false
	}
	start, end := n.value(how, from)
	start += schemeLength(n.text[start:end])
	value := n.text[start:end]
	if isSwitch(value) || isReference(value) || role == suspect && !looksGenerated(value) {
		return Span{Start: start, End: end, Form: Named}, false
	}
	return Span{Start: start, End: end, Form: Named, Stock: isStock(value)}, true
}

func (n name) isBearer(value int) bool {
	const shortest = 16
	rest := n.text[value:min(len(n.text), value+shortest)]
	return strings.EqualFold(n.word(), "bearer") && until(rest, 0, " \t\r\n") == shortest
}

func (n name) isCurlUser() bool {
	word := n.word()
	return (word == "-u" || word == "--user" || word == "--proxy-user") &&
		strings.Contains(n.text[max(n.line, n.start-4096):n.start], "curl")
}

// joint returns how the name is joined to a value, and where that starts.
func (n name) joint() (joint, int) {
	text, i := n.text, n.end
	quoted := isQuote(at(text, i))
	if quoted {
		i = skip(text, i+1, func(c byte) bool { return c == ']' })
	}
	next := skip(text, i, isBlank)
	after := func(sign string) int { return skip(text, next+len(sign), isBlank) }
	has := func(sign string) bool { return strings.HasPrefix(text[next:], sign) }
	switch {
	case has("==") || has("::") || has("://"):
	case has(":=") || has("=>") || has(":-"):
		return loose, after(":=")
	case has("=") && next == i:
		if n.settings {
			return tight, after("=")
		}
		return tight, next + 1
	case has("=") || has(":"):
		return loose, after("=")
	case has(">") && at(text, n.start-1) == '<':
		return element, next + 1
	case quoted && has("value="): // <add key="Password" value="x" />
		return loose, after("value=")
	case quoted && has(",") && at(text, n.start-2) == '(' && n.settings && isQuote(at(text, after(","))):
		return loose, after(",") // define('PASSWORD', 'x')
	case next > i && text[n.start] == '-' && at(text, next) != '-', next > i && n.isBearer(next):
		return tight, next
	case next > i && n.settings && n.takesBareValue(quoted, next):
		return tight, next
	case n.settings && strings.HasSuffix(n.lead(), "name: "): // A list of variables in YAML.
		below := skip(text, next, func(c byte) bool { return isBlank(c) || c == '\r' || c == '\n' })
		if strings.HasPrefix(text[below:], "value: ") {
			return loose, below + len("value: ")
		}
	}
	return unjoined, 0
}

// takesBareValue knows netrc's "password x", Yarn's quoted pairs, and a shell's "setenv NAME x".
func (n name) takesBareValue(quoted bool, next int) bool {
	lead := strings.TrimSpace(n.lead())
	if n.word() == "password" && (strings.HasPrefix(lead, "machine ") || strings.HasPrefix(lead, "login ")) {
		return true
	}
	if quoted {
		return isQuote(at(n.text, next))
	}
	opensLine := lead == "" && (n.word() == "password" || isQuote(at(n.text, next)))
	if !opensLine && lead != "setenv" && lead != "ENV" && !strings.HasPrefix(lead, "set -") {
		return false
	}
	rest := skip(n.text, until(n.text, next, " \t\r\n"), isBlank)
	return isQuote(at(n.text, next)) || rest == until(n.text, rest, "\r\n")
}

// value returns where the value lies that starts at i, less its quotes.
func (n name) value(how joint, i int) (start, end int) {
	text := n.text
	if at(text, i) == '[' && isQuote(at(text, i+1)) {
		i++
	}
	switch first := at(text, i); {
	case how == element:
		if inner, ok := strings.CutPrefix(text[i:], "<![CDATA["); ok {
			return len(text) - len(inner), until(text, len(text)-len(inner), "]")
		} else if end = until(text, i, "<"); at(text, end+1) != '/' {
			return i, i
		}
		return i, end
	case isQuote(first):
		return n.quotedValue(i)
	case first == '{' || first == '[':
		return i, i // What is nested has names of its own.
	case n.isHeader():
		return i, until(text, i, "\r\n\"',")
	case n.settings && n.leadsLine():
		return n.restOfLine(i)
	case how == tight:
		return i, until(text, i, " \t\r\n\"'&;")
	case n.settings:
		return i, until(text, i, " \t\r\n\"',;}")
	}
	// In free text, what goes on like code or a sentence is no secret.
	end = skip(text, i, func(c byte) bool { return isAlnum(c) || strings.IndexByte("_+/=.!@#%^*~-", c) >= 0 })
	rest := skip(text, end, isBlank)
	isComment := rest > end && (at(text, rest) == '#' || at(text, rest) == '/')
	if end-i < 6 || !isComment && end != until(text, end, "\r\n\"'") {
		return i, i
	}
	return i, end
}

func (n name) isHeader() bool {
	word := strings.ToLower(n.word())
	return strings.HasSuffix(word, "authorization") || word == "cookie" || word == "set-cookie"
}

// schemeLength returns the length of the "Bearer " or its like that starts a value.
func schemeLength(value string) int {
	for _, scheme := range []string{"bearer ", "basic ", "token ", "bearer%20", "basic%20"} {
		if len(value) >= len(scheme) && strings.EqualFold(value[:len(scheme)], scheme) {
			return len(scheme)
		}
	}
	return 0
}

// leadsLine reports whether the name is the line's own setting, even one that is commented out.
func (n name) leadsLine() bool {
	lead := strings.TrimLeft(n.lead(), " \t#;-\ufeff")
	return lead == "" || lead == "export " || strings.HasPrefix(lead, "//") && strings.HasSuffix(lead, ":")
}

// quotedValue reads a string, which in a settings file may go on over several lines.
func (n name) quotedValue(i int) (start, end int) {
	text, quote := n.text, n.text[i:i+1]
	if long := strings.Repeat(quote, 3); strings.HasPrefix(text[i:], long) {
		quote = long
	}
	start = i + len(quote)
	for end = start; end < len(text) && (n.settings || text[end] != '\n'); end++ {
		if strings.HasPrefix(text[end:], quote) {
			return start, end
		} else if text[end] == '\\' && quote[0] == '"' {
			end++
		}
	}
	return start, until(text, start, "\r\n")
}

// restOfLine reads a value up to its comment, with the lines that continue it.
func (n name) restOfLine(i int) (start, end int) {
	text := n.text
	end = until(text, i, "\n")
	value, _, _ := strings.Cut(text[i:end], " #")
	value = strings.TrimRight(value, " \t\r")
	if among(" | |- |+ > >- >+ ", value) { // A block in YAML.
		indent := n.start - n.line
		start = skip(text, min(end+1, len(text)), isBlank)
		for end < len(text) && skip(text, end+1, isBlank)-(end+1) > indent {
			end = until(text, end+1, "\n")
		}
		return min(start, end), end
	}
	for strings.HasSuffix(value, `\`) && end < len(text) {
		end = until(text, end+1, "\n")
		value = strings.TrimRight(text[i:end], "\r")
	}
	return i, i + len(value)
}
