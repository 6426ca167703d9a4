// Package shell finds the commands in a shell command line, and flags the risky ones.
package shell

import (
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"cplt/policy/snapshot/ipc"
)

// Command is one program that a command line runs, with wrappers such as env taken off.
type Command struct {
	Argv       []string
	Dir        string
	Env        map[string]string // What the line sets; "" for what it unsets.
	Dynamic    bool              // A word depends on the run, and stands as it was written.
	Downloaded bool              // Its input, or one of its words, comes from curl or wget.
	Unread     bool              // Its script is past the limits, and was read only in part.
}

// Name is the program without its folder.
func (c Command) Name() string { return path.Base(c.Argv[0]) }

// Commands returns, in order, every command that c may run: itself, then those in its script.
func Commands(c Command) []Command { return commands(c, func(string) bool { return false }) }

// commands does not read the script of an inner shell for which skip holds.
func commands(c Command, skip func(name string) bool) []Command {
	s := &search{skip: skip}
	(&walker{search: s, dir: c.Dir, vars: c.Env}).run(c)
	if s.spent > budget {
		s.found[0].Unread = true
	}
	return s.found
}

// search is shared by all the scripts in one command line.
type search struct {
	found []Command
	skip  func(name string) bool
	spent int
}

// walker holds what the script has set so far. A subshell works on a copy.
type walker struct {
	*search
	script     string
	dir        string
	vars       map[string]string // Never changed in place.
	params     []string          // $0, $1 and so on.
	inScript   bool
	downloaded bool
}

func (w *walker) run(c Command) {
	c = unwrap(c)
	if len(c.Argv) == 0 {
		return
	}
	w.found = append(w.found, c)
	switch name := c.Name(); {
	case name == "cd" || name == "pushd":
		if operands := slices.DeleteFunc(slices.Clone(c.Argv[1:]), isOption); len(operands) > 0 {
			w.dir = chdir(w.dir, operands[0])
		}
	case name == "unset":
		for _, variable := range c.Argv[1:] {
			w.vars = with(w.vars, variable, "")
		}
	case name == "find":
		for i, arg := range c.Argv {
			if arg == "-exec" || arg == "-execdir" {
				rest := c.Argv[i+1:]
				end := slices.IndexFunc(rest, func(word string) bool {
					return word == ";" || word == "+" || word == "-exec" || word == "-execdir"
				})
				w.run(Command{Argv: rest[:max(end, 0)], Dir: c.Dir, Env: c.Env, Dynamic: c.Dynamic})
			}
		}
	case name == "eval":
		w.read(c, strings.Join(c.Argv[1:], " "), w.params)
	case name == "trap" && len(c.Argv) > 2:
		w.read(c, c.Argv[1], w.params)
	case isShell(name) && (!w.inScript || !w.skip(c.Argv[0])):
		if operands, hasScript := shellOperands(c.Argv[1:]); hasScript && len(operands) > 0 {
			w.read(c, operands[0], operands[1:])
		}
	}
}

func isShell(name string) bool { return ipc.IsShell(name) || name == "dash" || name == "ksh" }

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

// shellOperands returns what follows a shell's options, and whether -c was among them.
func shellOperands(args []string) (operands []string, hasScript bool) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--" || arg == "-":
			return args[i+1:], hasScript
		case arg == "--rcfile" || arg == "--init-file" || arg == "--emulate":
			i++
		case strings.HasPrefix(arg, "--"):
		case isOption(arg) || strings.HasPrefix(arg, "+"):
			hasScript = hasScript || strings.Contains(arg, "c")
			i += strings.Count(arg, "o") + strings.Count(arg, "O")
		default:
			return args[i:], hasScript
		}
	}
	return nil, hasScript
}

// read walks the script that c runs.
func (w *walker) read(c Command, script string, params []string) {
	dialect := syntax.LangBash
	if c.Name() == "zsh" {
		dialect = syntax.LangZsh
	}
	if !w.spend(len(script)) || w.tooDeep() {
		return
	}
	script = strings.ToValidUTF8(script, "?")
	inner := walker{search: w.search, script: script, dir: c.Dir, vars: c.Env, params: params, inScript: true}
	// A shell runs the lines before a syntax error, so those count.
	parser := syntax.NewParser(syntax.Variant(dialect))
	for statement, err := range parser.StmtsSeq(shallowReader{strings.NewReader(script), w.search}) {
		if err == nil { // Breaking out at an error makes the iterator panic.
			inner.walk(statement)
		}
	}
}

func (w *walker) walk(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			w.statement(node)
		case *syntax.Subshell:
			w.subshell(node.Stmts...)
		case *syntax.CmdSubst:
			w.subshell(node.Stmts...)
		case *syntax.ProcSubst:
			w.subshell(node.Stmts...)
		case *syntax.DeclClause:
			for _, assign := range node.Args {
				w.walk(assign)
				w.vars = w.assign(w.vars, assign)
			}
		case *syntax.BinaryCmd:
			if node.Op != syntax.Pipe && node.Op != syntax.PipeAll {
				return true
			}
			start, right := len(w.found), *w
			w.subshell(node.X)
			right.downloaded = right.downloaded || w.downloadsSince(start)
			right.walk(node.Y)
		default:
			return true
		}
		return false
	})
}

func (w *walker) subshell(statements ...*syntax.Stmt) {
	inner := *w
	for _, statement := range statements {
		inner.walk(statement)
	}
}

func (w *walker) statement(s *syntax.Stmt) {
	if !w.spend(commandCost) || w.tooDeep() {
		return
	}
	start := len(w.found)
	for _, redirect := range s.Redirs {
		w.walk(redirect)
	}
	call, isCall := s.Cmd.(*syntax.CallExpr)
	if s.Cmd != nil {
		w.walk(s.Cmd) // For a call, the substitutions in its words.
	}
	if !isCall {
		return
	}
	c := Command{Dir: w.dir, Env: w.vars, Downloaded: w.downloaded || w.downloadsSince(start)}
	for _, assign := range call.Assigns {
		c.Env = w.assign(c.Env, assign)
	}
	if len(call.Args) == 0 {
		w.vars = c.Env
	}
	for _, word := range call.Args {
		fields, known := w.fields(word)
		if !w.spend(len(fields) * wordCost) {
			return
		}
		c.Argv, c.Dynamic = append(c.Argv, fields...), c.Dynamic || !known
	}
	w.run(c)
	c = unwrap(c)
	if len(c.Argv) > 0 && isShell(c.Name()) && runsInput(c) {
		for _, redirect := range s.Redirs {
			if redirect.Hdoc != nil {
				w.read(c, w.source(redirect.Hdoc), nil)
			} else if redirect.Op == syntax.WordHdoc {
				script, _ := w.text(redirect.Word.Parts, false)
				w.read(c, script, nil)
			}
		}
	}
}

func (w *walker) downloadsSince(start int) bool {
	last := len(w.found) - 1
	// In a pipeline each stage knows of those before it, so a few suffice.
	return slices.ContainsFunc(w.found[max(start, last-8):], func(c Command) bool {
		return c.Downloaded || c.Name() == "curl" || c.Name() == "wget"
	})
}

func with(vars map[string]string, name, value string) map[string]string {
	const maxVars = 64 // Each assignment copies the map.
	changed := map[string]string{}
	maps.Copy(changed, vars)
	if _, known := vars[name]; known || len(vars) < maxVars {
		changed[name] = value
	}
	return changed
}

func chdir(from, to string) string {
	if path.IsAbs(to) {
		return path.Clean(to)
	}
	return path.Join(from, to)
}
