package shims

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"cplt/classify"
	"cplt/classify/shell"
	"cplt/policy"
	"cplt/policy/display"
	"cplt/policy/snapshot"
	"cplt/policy/snapshot/ipc"
	"cplt/report/event"
	"cplt/shims/early"
)

// guard is a call with the policy that it is judged by.
type guard struct {
	*early.Call
	policy  *policy.Policy
	command shell.Command
}

func newGuard(call *early.Call) guard {
	p, err := snapshot.Read(call.Session)
	if err != nil {
		fail(call, err)
	}
	return guard{call, p, shell.Command{Argv: append([]string{call.Tool}, call.Args...), Dir: call.Cwd}}
}

func passThrough(call *early.Call) { call.Exec(os.Environ()) }

func ghShim(call *early.Call) {
	g := newGuard(call)
	g.enforce(event.Command, NewJudge(g.policy, g.askGit).Program(g.command), g.command)
	passThrough(call)
}

// shellShim runs only in the modes in which the shell has to wait for the verdict.
func shellShim(call *early.Call) {
	g := newGuard(call)
	hasShim := func(name string) bool {
		// A script is refused whole, before any of it has run.
		_, err := os.Lstat(call.Dir + "/" + ipc.BinDir + "/" + name)
		return g.policy.Guards.Shell == policy.Warn && err == nil && !strings.Contains(name, "/")
	}
	for _, risk := range shell.Risks(g.policy.Guards.Shell, g.command, hasShim) {
		g.enforce(event.Risk, risk.Verdict, risk.Command)
	}
	g.enforce(event.Command, classify.Allow(call.Tool), g.command)
	passThrough(call)
}

func operationsShim(call *early.Call) {
	g := newGuard(call)
	if verdict := shell.Risk(g.policy.Guards.Shell, g.command); verdict.Decision != classify.Allowed {
		g.enforce(event.Risk, verdict, g.command)
	}
	g.enforce(event.Command, classify.Allow(call.Tool), g.command)
	passThrough(call)
}

// enforce reports a verdict, and returns only if it passes.
func (g guard) enforce(kind event.Kind, verdict classify.Verdict, c shell.Command) {
	answer := g.report(kind, verdict, c)
	switch {
	case verdict.Decision == classify.Warned:
		fmt.Fprintf(os.Stderr, "⚠️ sandbox warning: `%s` runs, but breaks a rule.\n%s\n",
			display.Text(verdict.Subject), verdict.Explain())
	case verdict.Passes(), answer == ipc.LetPast:
	default:
		var times int
		_, _ = fmt.Sscan(answer, &times, &verdict.Number) // Without an answer the message lacks both.
		early.Exit(1, verdict.MessageAfter(times))
	}
}

// report sends an event. For a refusal it returns the supervisor's answer.
func (g guard) report(kind event.Kind, verdict classify.Verdict, c shell.Command) string {
	// However long the line, the event must fit in a message, even with every byte escaped.
	const room = ipc.MaxMessage / 64
	e := event.Event{Kind: kind, Verdict: verdict, Detail: display.Shell(c.Argv...)}
	for _, field := range []*string{&e.Subject, &e.Reason, &e.Instead, &e.Fix, &e.Detail} {
		*field = (*field)[:min(len(*field), room)]
	}
	data, _ := json.Marshal(e)
	message := ipc.Message{Op: ipc.Event, Dir: c.Dir, Words: []string{string(data)}}
	if verdict.Passes() {
		_ = g.Tell(message)
		return ""
	}
	answer, _ := g.Ask(message)
	return answer
}
