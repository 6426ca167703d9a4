package git

import (
	"path"
	"slices"
	"strings"

	"cplt/classify"
	"cplt/classify/git/gitline"
	"cplt/policy"
)

// RuleWhole is behind the refusal of a command that a cover would stop halfway.
const RuleWhole = "covered-files"

// TreePlan is how the shim runs a command that uses the working tree, so that the covers that stay make no difference.
type TreePlan struct {
	Verdict classify.Verdict
	Args    []string
	Top     string // Of the checkout.
	Refresh bool   // Git must first see that a changed secret's cover is as the index has it, or it would rewrite it.

	// The hidden files to take out of the index, by name in the checkout.
	UnstageBefore, UnstageAfter []string
}

// tree is one such command.
type tree struct {
	arguments
	call        Call
	line        gitline.Line
	kept        []Kept
	readPatch   func(path string) []byte
	top, prefix string
}

func (t *tree) ask(args ...string) string { return t.call.Ask(t.call.Dir, t.line, args...) }

// PlanTree plans a command. readPatch reads a file, or standard input for "-".
func PlanTree(call Call, kept []Kept, readPatch func(path string) []byte) TreePlan {
	t := &tree{call: call, line: gitline.Parse(call.Args), kept: kept, readPatch: readPatch}
	plan := TreePlan{Verdict: classify.Allow(t.line.Subject()), Args: call.Args}
	if asksForHelp(t.line) || !slices.ContainsFunc(kept, t.concerns) {
		return plan
	}
	top, prefix, _ := strings.Cut(t.ask("rev-parse", "--show-toplevel", "--show-prefix"), "\n")
	if top == "" {
		return plan
	}
	t.top = top
	t.prefix = strings.TrimSuffix(prefix, "\n")
	plan.Top = top
	plan.UnstageBefore = t.namesOf(LinkStaged)
	plan.Refresh = t.line.Use() == gitline.Writes && len(t.namesOf(Changed)) > 0
	switch t.line.Command {
	case "add", "stage":
		plan.Args = t.with(t.argsOfAdd())
		plan.UnstageAfter = t.namesOf(Untracked, LinkStaged)
	case "update-index":
		plan.UnstageAfter = t.namesOf(Untracked, LinkStaged)
	case "clean":
		plan.Args = t.with(t.spareInClean())
	case "commit":
		plan.Verdict = t.judgeCommit()
	case "sparse-checkout", "refs":
		plan.Verdict = t.judgeConversion()
	default:
		plan.Verdict = t.judgeRewrite()
	}
	return plan
}

// concerns reports whether the command could touch a kept path. If it touches none, git need not be asked
// anything.
func (t *tree) concerns(k Kept) bool {
	switch t.line.Command {
	case "add", "stage", "update-index":
		return k.Standing == Untracked || k.Standing == LinkStaged || k.Standing == Unreadable
	case "commit", "write-tree":
		return k.Standing == LinkStaged || k.Standing == Unreadable
	case "clean", "mv", "refs", "rm", "sparse-checkout", "submodule", "worktree":
		return t.line.Use() == gitline.Writes
	}
	return t.line.Use() == gitline.Writes && k.Standing != Protected
}

func (t *tree) with(args []string) []string {
	return slices.Concat(t.line.Options, []string{t.line.Command}, args)
}

// namesOf lists the kept files of this checkout that stand in one of these ways.
func (t *tree) namesOf(standings ...Standing) (names []string) {
	for _, k := range t.kept {
		if k.Root == t.top && !k.Dir && slices.Contains(standings, k.Standing) {
			names = append(names, k.Path[len(t.top)+1:])
		}
	}
	return names
}

func (t *tree) refuse(reason, instead string) classify.Verdict {
	return classify.Verdict{
		Decision: classify.Refused, Subject: t.line.Subject(), Rule: RuleWhole,
		Reason: reason + " Nothing was changed.", Instead: instead,
	}
}

const runOutside = "Ask the user to run it outside the sandbox."

func (t *tree) judgeRewrite() classify.Verdict {
	rewriter, known := rewriters[t.line.Command]
	if !known {
		return classify.Allow(t.line.Subject())
	}
	t.arguments = splitArguments(t.line.Args, rewriter.valued)
	// A path is in the way of a change to itself, to a folder above it, and to anything below it.
	kept := map[string]bool{}
	above := map[string]string{}
	project := t.top
	for _, k := range t.kept {
		if k.Standing == Project {
			if k.Root == t.top {
				project = k.Path
			}
			continue
		}
		kept[k.Path] = true
		for dir := k.Path; dir != "/"; dir = path.Dir(dir) {
			above[dir] = k.Path
		}
	}
	for _, changed := range rewriter.names(t) {
		if !path.IsAbs(changed) {
			changed = t.top + "/" + changed
		}
		obstacle := above[changed]
		for dir := changed; obstacle == "" && dir != "/"; dir = path.Dir(dir) {
			if kept[dir] {
				obstacle = dir
			}
		}
		if obstacle != "" {
			reason := "It would rewrite or remove " + t.shown(obstacle) +
				", which the sandbox keeps as the user left it."
			return t.refuse(reason, runOutside)
		}
		if policy.Within(changed, t.top) && !policy.Within(changed, project) {
			return t.refuse("It would change "+t.shown(changed)+", which lies outside the project.",
				"Ask the user to start cplt at the top of the checkout.")
		}
	}
	return classify.Allow(t.line.Subject())
}

func (t *tree) shown(file string) string { return strings.TrimPrefix(file, t.top+"/") }

// judgeCommit refuses to commit a file from the working tree that git cannot read.
func (t *tree) judgeCommit() classify.Verdict {
	t.arguments = splitArguments(t.line.Args,
		"-m -F -C -c -t --message --file --reuse-message --reedit-message --template --author --date "+
			"--fixup --squash --cleanup --trailer")
	if t.has("-a --all --pathspec-from-file") || len(t.pathspec(0)) > 0 {
		if names := t.fromIndex(t.pathspec(0)); len(names) > 0 {
			return t.refuse("It would take in "+names[0]+", which is hidden.",
				"Stage with git add, which passes over it, and then run git commit alone.")
		}
	}
	return classify.Allow(t.line.Subject())
}

// judgeConversion refuses what would change the checkout together with a config that the host does not get.
func (t *tree) judgeConversion() classify.Verdict {
	t.arguments = splitArguments(t.line.Args, "")
	sparse := func() bool { return ReadConfig(t.call.Ask, t.call.Dir, t.line).IsTrue("core.sparsecheckout") }
	converts := false
	switch t.operand(0) {
	case "migrate":
		converts = !t.has("--dry-run")
	case "disable":
		converts = true
	case "init", "set", "reapply":
		converts = t.has("--cone --no-cone --sparse-index --no-sparse-index") || !sparse()
	}
	config := strings.TrimSuffix(t.ask("rev-parse", "--path-format=absolute", "--git-common-dir"), "\n") + "/config"
	if converts && slices.ContainsFunc(t.kept, func(k Kept) bool { return k.Path == config }) {
		return t.refuse("It changes the repository's format in git's config, which a session cannot do.", runOutside)
	}
	return classify.Allow(t.line.Subject())
}

// argsOfAdd returns the arguments of git add, with the tracked files that git cannot read excluded.
func (t *tree) argsOfAdd() []string {
	t.arguments = splitArguments(t.line.Args, "--chmod --pathspec-from-file")
	unreadable, args := t.namesOf(Unreadable), slices.Clone(t.line.Args)
	whole := len(t.pathspec(0)) == 0
	if len(unreadable) == 0 || t.has("--pathspec-from-file") || whole && !t.has("-A --all -u --update -p --patch") {
		return args
	}
	if whole {
		args = append(args, ":/")
	}
	for _, name := range unreadable {
		pattern := escapePattern(name)
		if !strings.ContainsAny(pattern, `\?`) {
			pattern = `\` + pattern // Without a wildcard, git would complain that the pathspec names an ignored file.
		}
		args = append(args, ":(top,glob,exclude)"+pattern)
	}
	return args
}

// spareInClean keeps git from the hidden files and the nested repositories that it could remove only in part.
func (t *tree) spareInClean() []string {
	ignoredOnly := splitArguments(t.line.Args, "-e --exclude").has("-X")
	var folders, files []string
	for _, k := range t.kept {
		name, inside := strings.CutPrefix(k.Path, t.top+"/")
		name, _, _ = strings.Cut(name, "/.git/")
		if !inside || strings.HasPrefix(name, ".git/") || k.Standing == Project {
			continue
		}
		files = append(files, name)
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	slices.Sort(files)
	var options []string
	option := "--exclude="
	if ignoredOnly {
		// What is ignored then goes, a folder whole. So ignore what such a folder holds instead.
		option += "!"
		for _, dir := range slices.Compact(folders) {
			if t.ask("-C", t.top, "check-ignore", "--no-index", "--", "./"+dir) != "" {
				options = append(options, option+IgnorePattern(dir), "--exclude="+IgnorePattern(dir)+"/*")
			}
		}
	}
	for _, name := range slices.Compact(files) {
		options = append(options, option+IgnorePattern(name))
	}
	return append(options, t.line.Args...)
}
