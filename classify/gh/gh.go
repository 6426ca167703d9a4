// Package gh judges command lines of the GitHub CLI. What it does not know, it refuses.
package gh

import (
	"slices"
	"strconv"
	"strings"

	"cplt/classify"
	"cplt/classify/api"
	"cplt/classify/git"
	"cplt/policy"
	"cplt/policy/display"
)

const maxAliases = 16

// Call is a gh command line and where it runs.
type Call struct {
	Args     []string // After "gh".
	Dir      string
	Getenv   func(string) string
	Git      git.Ask
	Alias    func(name string) string // The expansion in gh's config, or "".
	ReadFile func(path string) ([]byte, error)
	Learned  func() policy.Learned

	Foretells bool // The verdict is a forecast, so it includes what a real run leaves to the broker.
}

type judge struct {
	Call
	guard  policy.GHGuard
	policy *policy.Policy
}

// Judge judges a gh command line. For an alias that runs a shell it also returns that shell's arguments.
func Judge(p *policy.Policy, call Call) (verdict classify.Verdict, shell []string) {
	j := judge{call, p.Guards.GH, p}
	args := call.Args
	for depth := 0; ; depth++ {
		c, rest, unknown := find(args)
		if unknown == "" {
			return j.command(c.parse(rest)), nil
		}
		name := strings.TrimSpace(c.path + " " + unknown)
		expansion := call.Alias(name)
		if expansion == "" && name == "co" {
			expansion = "pr checkout"
		}
		if script, ok := strings.CutPrefix(expansion, "!"); ok {
			return classify.Allow("gh " + name), append([]string{"sh", "-c", script, "--"}, rest...)
		}
		args = expand(expansion, rest)
		if args == nil || depth == maxAliases {
			return j.unknown(name, rest), nil
		}
	}
}

// expand fills in $1, $2 and so on, and appends the arguments that are left.
func expand(expansion string, args []string) []string {
	var extra []string
	for i, arg := range args {
		if strings.Contains(expansion, "$") {
			expansion = strings.ReplaceAll(expansion, "$"+strconv.Itoa(i+1), arg)
		} else {
			extra = append(extra, arg)
		}
	}
	words, err := git.SplitWords(expansion)
	if err != nil || len(words) == 0 {
		return nil
	}
	return append(words, extra...)
}

func (j judge) unknown(name string, args []string) classify.Verdict {
	const topics = "help accessibility a11y actions environment exit-codes formatting mintty reference " +
		"telemetry __complete __completeNoDesc"
	asksForHelp := len(args) > 0 && (args[len(args)-1] == "--help" || args[len(args)-1] == "-h") &&
		slices.IndexFunc(args, isOption) == len(args)-1
	if j.guard.AllowUnknown || asksForHelp || slices.Contains(strings.Fields(topics), name) {
		return classify.Allow("gh " + name)
	}
	return classify.Verdict{
		Subject: "gh " + name, Rule: "gh_guard.unknown_command",
		Reason: "The gh guard does not know what this command does.",
		Fix:    "cplt config set --local gh_guard.unknown_command allow --force",
	}.Under(j.guard.Mode)
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

func (j judge) command(l line) classify.Verdict {
	v := classify.Verdict{Subject: strings.TrimSpace("gh " + l.path), Rule: "gh_guard.mode"}
	const destructive = "This command is classified as destructive and blocked by gh guard."
	switch {
	case l.class == "unknown":
		return j.unknown(l.path, j.Args)
	case l.class == "group" || l.class == "free" || l.on("--help") || l.path == "issue develop" && l.on("--list"):
		return classify.Allow(v.Subject)
	case l.class == "api":
		return j.api(l)
	case l.class == "merge" && !j.guard.AllowPRMerge:
		v = needs(v, "gh_guard.allow_pr_merge", destructive,
			"Leave the pull request open for review.").And(j.write(l, v))
	case l.class == "rerun" && !j.guard.AllowRerun:
		v = needs(v, "gh_guard.allow_run_rerun", api.RerunReason,
			"Push a commit, which starts a new run.").And(j.write(l, v))
	case l.class == "destructive":
		v.Reason = destructive
	case l.class == "account":
		v.Reason = "The gh guard blocks changes to the user's login and keys."
	case l.class == "write" || l.class == "merge" || l.class == "rerun":
		return j.write(l, v).Under(j.guard.Mode).And(j.movesBranch(l))
	default:
		v.Reason = "The gh guard allows writes only to pull requests, issues and labels."
	}
	return v.Under(j.guard.Mode)
}

// needs refuses a command that a switch would allow.
func needs(v classify.Verdict, key, reason, instead string) classify.Verdict {
	v.Rule = key
	v.Reason = reason
	v.Instead = instead
	v.Fix = display.SetLocal(key, "true", "--force")
	return v
}

// The options that no write may have.
var refusedSwitches = []struct{ name, reason, instead string }{
	{"--delete-branch", "The gh guard blocks deleting a branch.", "Leave that option out."},
	{"--delete-last", "The gh guard blocks deleting a comment.", "Change it with --edit-last."},
	{"--admin", "The gh guard blocks overriding a branch's protection.", "Leave that option out."},
	{"--approve", "An approval would count as the user's own review.", "Review with --comment."},
}

func (j judge) write(l line, v classify.Verdict) classify.Verdict {
	for _, refused := range refusedSwitches {
		if l.on(refused.name) {
			v.Subject = v.Subject + " " + refused.name
			v.Reason = refused.reason
			v.Instead = refused.instead
			return v
		}
	}
	if j.handsOver(l) {
		refusal := api.HandsOver()
		refusal.Subject = v.Subject
		return refusal
	}
	verdict := classify.Allow(v.Subject)
	if l.class == "merge" {
		verdict.Reason = "The broker sends it only for the user's own, approved pull request."
	}
	if !j.guard.ScopeCheck {
		return verdict
	}
	for _, target := range j.targets(l) {
		if !j.inScope(target) {
			verdict = verdict.And(j.outOfScope(v, target))
		}
	}
	return verdict
}

// handsOver reports whether a write assigns or mentions Copilot.
func (j judge) handsOver(l line) bool {
	assignees := strings.Split(strings.Join(l.values("-a", "--assignee", "--add-assignee"), ","), ",")
	texts := l.values("-b", "--body", "-t", "--title", "-c", "--comment")
	for _, path := range l.values("-F", "--body-file") {
		text, _ := j.ReadFile(path) // The broker reads what this cannot.
		texts = append(texts, string(text))
	}
	return slices.ContainsFunc(assignees, api.IsAgent) || slices.ContainsFunc(texts, api.MentionsAgent)
}

func (j judge) inScope(target string) bool {
	host, name, _ := policy.SplitIdentity(target)
	scope := j.scope()
	return slices.Contains(scope, target) || j.isGitHub(host) && api.Granted(j.guard, name) ||
		slices.Contains(scope, j.Learned().Renamed[target])
}

func (j judge) scope() []string {
	var scope []string
	for _, repo := range j.policy.Repos {
		if _, _, ok := policy.SplitIdentity(repo.Main().ID); ok {
			scope = append(scope, j.fromURL(repo.Main().URL))
		}
	}
	return scope
}

func (j judge) outOfScope(v classify.Verdict, target string) classify.Verdict {
	scope := j.scope()
	short := func(id string) string { return strings.TrimPrefix(id, "github.com/") }
	v.Rule, v.Reason = "gh_guard.scope_check", "This folder has no repository on GitHub"
	if target != "" {
		v.Reason = "It would write to " + short(target)
	}
	if host, name, _ := policy.SplitIdentity(target); j.isGitHub(host) {
		v.Fix = api.GrantFix(name)
	}
	if len(scope) == 0 {
		v.Reason += ", and none is in scope."
		return v
	}
	for i := range scope {
		scope[i] = short(scope[i])
	}
	v.Reason += ", and the scope is " + strings.Join(scope, ", ") + "."
	v.Instead = "If you mean " + scope[0] + ", add -R " + scope[0] + "."
	return v
}
