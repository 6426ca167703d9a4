package git

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// rewriters say which paths a command would rewrite or remove, by name in the checkout. They may say too many.
// The commands that are left out, such as pull, run one of these for that part of their work.
var rewriters = map[string]struct {
	valued string // The options that take the next word.
	names  func(*tree) []string
}{
	"am":          {"-p -C --directory --exclude --include --patch-format --whitespace", (*tree).patched},
	"apply":       {"-p -C --directory --exclude --include --whitespace", (*tree).patched},
	"bisect":      {"", (*tree).bisect},
	"checkout":    {"-b -B --orphan --conflict --pathspec-from-file", (*tree).checkout},
	"cherry-pick": {"-m -X --mainline --strategy --strategy-option --cleanup", (*tree).pick},
	"merge": {
		"-m -F -s -X --message --file --strategy --strategy-option --cleanup --into-name", (*tree).merge,
	},
	"mv":             {"", (*tree).move},
	"read-tree":      {"--prefix --index-output", (*tree).readTree},
	"rebase":         {"-s -X -x -C --onto --strategy --strategy-option --exec --whitespace", (*tree).rebase},
	"reset":          {"--pathspec-from-file", (*tree).reset},
	"restore":        {"-s --source --conflict --pathspec-from-file", (*tree).restore},
	"revert":         {"-m -X --mainline --strategy --strategy-option --cleanup", (*tree).pick},
	"rm":             {"--pathspec-from-file", (*tree).remove},
	"stash":          {"-m --message --pathspec-from-file", (*tree).stash},
	"submodule":      {"", (*tree).submodule},
	"switch":         {"-c -C --create --force-create --orphan --conflict", (*tree).switchBranch},
	"worktree":       {"", (*tree).worktree},
	"checkout-index": {"--prefix", func(t *tree) []string { return t.fromIndex(t.pathspec(0)) }},
}

func (t *tree) switchBranch() []string {
	if t.has("--orphan") {
		return t.tracked(nil)
	}
	return t.switchTo(t.revision(t.operand(0)))
}

func (t *tree) switchTo(target string) []string {
	if t.has("-f --force --discard-changes") {
		return t.toward(cmp.Or(target, "HEAD"), nil)
	} else if target == "" {
		return nil
	}
	return common(t.between("HEAD", target), t.toward(target, nil))
}

func (t *tree) checkout() []string {
	target := t.revision(t.operand(0))
	hasPaths := t.has("-p --patch --pathspec-from-file")
	switch {
	case target == "" && (hasPaths || len(t.pathspec(0)) > 0):
		return t.fromIndex(t.pathspec(0))
	case !hasPaths && len(t.pathspec(1)) == 0:
		return t.switchTo(target)
	case t.has("--no-overlay"):
		return t.toward(target, t.pathspec(1))
	}
	return t.toward(target, t.pathspec(1), "--diff-filter=a") // What the revision lacks is left.
}

func (t *tree) restore() []string {
	source, given := t.value("-s --source")
	switch staged := t.has("-S --staged"); {
	case staged && !t.has("-W --worktree"):
		return nil
	case staged || given:
		return t.toward(cmp.Or(t.revision(source), "HEAD"), t.pathspec(0))
	}
	return t.fromIndex(t.pathspec(0))
}

func (t *tree) reset() []string {
	if !t.has("--hard --merge --keep") {
		return nil
	}
	return t.toward(cmp.Or(t.operand(0), "HEAD"), nil)
}

func (t *tree) readTree() []string {
	if !t.has("-u") || len(t.operands) == 0 {
		return nil
	}
	return t.toward(t.operands[len(t.operands)-1], nil)
}

func (t *tree) merge() (names []string) {
	switch {
	case t.has("--abort"):
		return t.toward("HEAD", nil)
	case t.has("--continue --quit"):
		return nil
	case len(t.operands) == 0:
		t.operands = []string{"@{upstream}"}
	}
	for _, word := range t.operands {
		theirs := t.revision(word)
		differing := t.between("HEAD", theirs)
		if base := strings.TrimSpace(t.ask("merge-base", "HEAD", theirs)); base != "" {
			differing = common(differing, t.between(base, theirs))
		}
		names = append(names, differing...)
	}
	return append(names, t.autostashed()...)
}

func (t *tree) autostashed() []string {
	if !t.has("--autostash") {
		return nil
	}
	return t.toward("HEAD", nil)
}

func (t *tree) pick() []string {
	if len(t.operands) == 0 {
		return nil
	}
	commits := strings.Fields(t.ask(slices.Concat([]string{"rev-list", "--no-walk"}, t.operands, []string{"--"})...))
	if len(commits) != 1 || t.has("-m --mainline") {
		return t.touchedBy(t.operands...)
	}
	// A change that the index has already rewrites nothing.
	result := commits[0]
	if t.line.Command == "revert" {
		if result = t.revision(result + "^"); result == "" {
			return t.touchedBy(commits...)
		}
	}
	return common(t.touchedBy(commits...), t.toward(result, nil))
}

func (t *tree) rebase() []string {
	if t.has("--continue --skip --abort --quit --edit-todo --show-current-patch") {
		return nil
	}
	if t.has("--root") {
		return t.touchedBy(cmp.Or(t.operand(0), "HEAD"), "--do-walk")
	}
	upstream := t.revision(cmp.Or(t.operand(0), "@{upstream}"))
	branch := cmp.Or(t.operand(1), "HEAD")
	onto, moves := t.value("--onto")
	names := append(t.between("HEAD", branch), t.autostashed()...)
	replays := moves || t.has("-i --interactive -f --force-rebase --no-ff -x --exec --autosquash --signoff")
	if upstream == "" || !replays && t.ask("rev-list", "-1", branch+".."+upstream, "--") == "" {
		return names
	}
	return slices.Concat(
		names, t.between("HEAD", cmp.Or(t.revision(onto), upstream)), t.touchedBy(upstream+".."+branch),
	)
}

func (t *tree) stash() []string {
	entry := func(i int) string {
		word := cmp.Or(t.operand(i), "0")
		if _, err := strconv.Atoi(word); err == nil {
			return "stash@{" + word + "}"
		}
		return word
	}
	switch t.operand(0) {
	case "", "push":
		return t.toward("HEAD", t.pathspec(1))
	case "save":
		return t.toward("HEAD", nil)
	case "apply", "pop":
		return common(t.between(entry(1)+"^", entry(1)), t.toward(entry(1), nil))
	case "branch":
		return append(t.between("HEAD", entry(2)+"^"), t.between(entry(2)+"^", entry(2))...)
	}
	return nil
}

func (t *tree) bisect() (names []string) {
	for _, word := range t.pathspec(1) {
		names = append(names, t.between("HEAD", word)...)
	}
	return names
}

func (t *tree) remove() []string {
	if t.has("--cached -n --dry-run") || len(t.pathspec(0)) == 0 && !t.has("--pathspec-from-file") {
		return nil
	}
	return t.tracked(t.pathspec(0))
}

func (t *tree) move() (names []string) {
	for _, word := range t.pathspec(0) {
		names = append(names, t.immovable(t.absolute(word))...)
	}
	return names
}

// immovable returns a path if it is covered, or is pinned by what it holds. Other covers follow their folder.
func (t *tree) immovable(moved string) []string {
	if slices.ContainsFunc(t.kept, func(k Kept) bool { return k.Path == moved }) {
		return []string{moved}
	}
	last := t.absolute(t.pathspec(0)[len(t.pathspec(0))-1])
	for _, k := range t.kept {
		if k.Pinned && moved != last && strings.HasPrefix(k.Path, moved+"/") {
			return []string{k.Path}
		}
	}
	return nil
}

func (t *tree) submodule() []string {
	if t.operand(0) != "deinit" || len(t.pathspec(1)) == 0 && !t.has("--all") {
		return nil
	}
	var gitlinks []string
	listing := append([]string{"ls-files", "-z", "--full-name", "--stage", "--"}, t.pathspec(1)...)
	for _, entry := range t.list(listing...) {
		if stage, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(stage, "160000") {
			gitlinks = append(gitlinks, name)
		}
	}
	return gitlinks
}

// worktree returns absolute paths. Git also knows a worktree by the end of its path.
func (t *tree) worktree() []string {
	verb, word := t.operand(0), t.operand(1)
	if verb != "remove" && verb != "move" || word == "" {
		return nil
	}
	for _, line := range t.list("worktree", "list", "--porcelain", "-z") {
		dir, ok := strings.CutPrefix(line, "worktree ")
		switch {
		case !ok || dir != t.absolute(word) && !strings.HasSuffix(dir, "/"+word):
		case verb == "move":
			return t.immovable(dir)
		default:
			return []string{dir, strings.TrimSuffix(t.ask("-C", dir, "rev-parse", "--absolute-git-dir"), "\n")}
		}
	}
	return nil
}

// patched lists the user's changed files that a patch names. Git itself refuses a patch to the other kinds.
func (t *tree) patched() (names []string) {
	changed := t.namesOf(Changed)
	const patchesNoFile = "--cached --check --stat --numstat --summary --continue --skip " +
		"--abort --quit --show-current-patch"
	if len(changed) == 0 || t.has(patchesNoFile) {
		return nil
	}
	patches := t.pathspec(0)
	if len(patches) == 0 {
		patches = []string{"-"}
	}
	for _, patch := range patches {
		if patch != "-" {
			patch = t.absolute(patch)
		}
		for line := range strings.Lines(string(t.readPatch(patch))) {
			if !strings.HasPrefix(line, "diff --git ") &&
				!strings.HasPrefix(line, "--- ") && !strings.HasPrefix(line, "+++ ") {
				continue
			}
			for word := range strings.FieldsSeq(line) {
				for _, name := range changed {
					if strings.HasSuffix("/"+strings.Trim(word, `"`), "/"+name[strings.LastIndexByte(name, ' ')+1:]) {
						names = append(names, name)
					}
				}
			}
		}
	}
	return names
}

func (t *tree) absolute(word string) string {
	if path.IsAbs(word) {
		return path.Clean(word)
	}
	return path.Join(t.top, t.prefix, word)
}
