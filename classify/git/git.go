package git

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"cplt/classify"
	"cplt/classify/git/gitline"
	"cplt/policy"
	"cplt/policy/display"
)

// maxAliases is how deep aliases are followed. Git stops a loop by itself.
const maxAliases = 100

// maxFixes bounds the fix for a push of many refs.
const maxFixes = 8

// Call is a git command line and where it runs.
type Call struct {
	Args    []string // After "git".
	Dir     string
	Earlier Earlier
	Ask     Ask
	Pushed  map[string]policy.Pushed // As in policy.Learned.
}

// Judge judges a git command line. For an alias that runs a shell it also returns the script.
func Judge(guard policy.GitGuard, repos []policy.Repo, call Call) (verdict classify.Verdict, script string) {
	if guard.Mode == policy.Off {
		return classify.Allow(gitline.Parse(call.Args).Subject()), ""
	}
	line, script := expand(call)
	verdict = classify.Allow(line.Subject())
	if asksForHelp(line) {
		return verdict, ""
	}
	switch line.Command {
	case "push":
		verdict = judgePush(guard, repos, call, line, line.Args)
	case "subtree":
		if args := subtreePush(line.Args); args != nil {
			verdict = judgePush(guard, repos, call, line, args)
		}
	case "send-pack", "http-push", "request-pull":
		if guard.PreventPush || guard.PreventForcePush && line.Command != "request-pull" {
			verdict = classify.Verdict{
				Subject: line.Subject(), Rule: "git_guard.prevent_push",
				Reason: "The git guard lets work be published only with git push.", Instead: useFeatureBranch,
			}
		}
	}
	return verdict.Under(guard.Mode), script
}

func asksForHelp(line gitline.Line) bool {
	return len(line.Args) > 0 && (line.Args[0] == "--help" || line.Args[0] == "-h")
}

// expand follows aliases to a command of git's own, or to a script.
func expand(call Call) (line gitline.Line, script string) {
	line = gitline.Parse(call.Args)
	for range maxAliases {
		if line.Local() ||
			slices.Contains([]string{"push", "subtree", "send-pack", "http-push", "request-pull"}, line.Command) {
			break
		}
		alias := ReadConfig(call.Ask, call.Dir, line).Get("alias." + strings.ToLower(line.Command))
		if script, ok := strings.CutPrefix(alias, "!"); ok {
			return line, script + " " + display.Shell(line.Args...)
		}
		words, err := SplitWords(alias)
		if err != nil || len(words) == 0 {
			break
		}
		line = gitline.Parse(slices.Concat(line.Options, words, line.Args))
	}
	return line, ""
}

// SplitWords splits an alias that no shell will run, so only quotes and backslashes are special.
func SplitWords(alias string) ([]string, error) {
	// shellwords stops at an operator, so each passes through it as a private-use character.
	const operators, hidden = ";&|<>()`", 0xE000
	words, err := shellwords.Parse(strings.Map(func(r rune) rune {
		if strings.ContainsRune(operators, r) {
			return hidden + r
		}
		return r
	}, alias))
	for i, word := range words {
		words[i] = strings.Map(func(r rune) rune {
			if r > hidden && strings.ContainsRune(operators, r-hidden) {
				return r - hidden
			}
			return r
		}, word)
	}
	return words, err
}

// subtreePush returns the arguments of the git push that a git subtree command ends in, if any.
func subtreePush(args []string) []string {
	var operands []string
	for i := 0; i < len(args); i++ {
		valued := []string{"--prefix", "--message", "--annotate", "--branch", "--onto"}
		takesValue := slices.ContainsFunc(valued, func(option string) bool {
			return len(args[i]) > 2 && strings.HasPrefix(option, args[i])
		})
		if takesValue || slices.Contains([]string{"-P", "-m", "-b"}, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			operands = append(operands, args[i])
		}
	}
	if len(operands) != 3 || operands[0] != "push" {
		return nil
	}
	spec := parseRefspec(operands[2])
	return []string{operands[1], "HEAD:" + heads + cmp.Or(spec.dst, spec.src)}
}

func judgePush(
	guard policy.GitGuard, repos []policy.Repo, call Call, line gitline.Line, args []string,
) classify.Verdict {
	verdict := classify.Allow(line.Subject())
	p, err := parsePush(args)
	if err != nil {
		return classify.Verdict{
			Subject: line.Subject(), Rule: "git_guard.prevent_push",
			Reason:  "The git guard cannot tell what this push would do: " + err.Error() + ".",
			Instead: "Spell the option out, or leave it out.",
		}
	}
	if p.on["help"] || p.on["dry-run"] {
		return verdict
	}
	c := readCheckout(call, line, ReadConfig(call.Ask, call.Dir, line))
	for _, url := range c.pushURLs(c.remote(p)) {
		id, local := c.identify(url, repos)
		remote, _ := findRemote(repos, id)
		if local && remote.Name == "" && c.isScratch(id, repos) {
			continue
		}
		prediction := c.predict(p, protected(remote, RefUpdate{}))
		for _, update := range prediction.sorted() {
			update.Remote = id
			update.OnlyOwn = prediction.discardsOnlyOwn(update.Ref, call.Pushed[policy.PushKey(id, update.Ref)])
			update.MayBeTag = update.Delete && !slices.Contains(prediction.theirs, update.Ref) &&
				!slices.Contains(c.refs, update.Ref)
			verdict = verdict.And(judgeUpdate(guard, repos, update))
			if strings.Count(verdict.Fix, classify.AndThen) == maxFixes {
				return verdict
			}
		}
	}
	return verdict
}

// isScratch reports whether a push to an unknown folder is local work: within
// one repository, or from one that is not in scope, as a test suite makes.
func (c *checkout) isScratch(folder string, repos []policy.Repo) bool {
	root := filepath.Clean(c.root())
	return folder == root ||
		len(c.refs) > 0 && !slices.ContainsFunc(repos, func(repo policy.Repo) bool { return repo.Root == root })
}
