package npm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// dialect is the command line of pnpm or yarn, where any word that is no command names a script.
type dialect struct {
	commands string // Under npm's names where npm has the like, with aliases after "=".
	options  string // Those that matter or take a value, with aliases after "=".
	valued   string
}

// Common switches that take no value, so that the word after one is the command.
const switches = "s silent r recursive w workspace-root stream parallel if-present verbose " +
	"non-interactive offline frozen-lockfile"

var pnpm = dialect{
	commands: `
		access adduser approve-scripts=approve-builds=approve audit bin bugs cache
		ci=clean-install=ic=install-clean config=c dedupe deploy deprecate dist-tag=dist-tags docs doctor env
		exec=dlx fetch get help import init=create install=add=i install-test=it licenses link=ln login logout
		ls=list=ll=la outdated owner=owners pack patch patch-commit patch-remove permissions pipeline pkg
		profile prune publish rebuild=rb recursive=multi=m=pm restart root run=run-script runtime=rt self-update
		set setup stage star start stop store team test=t=tst token undeprecate
		uninstall=remove=rm=un=uni=unlink=dislink unpublish unstar update=up=upgrade version view=info=show=v
		whoami why with`,
	options: "global=g prefix=dir=C usage=help=h filter=F",
	valued: `
		prefix filter filter-prod location reporter loglevel registry store-dir state-dir virtual-store-dir
		modules-dir lockfile-dir global-dir env-file userconfig npmrc-auth-file workspace-concurrency
		workspace-packages test-pattern changed-files-ignore-pattern node-linker allow-build package tag otp cpu
		os libc save-catalog-name network-concurrency child-concurrency package-import-method`,
}

var yarn = dialect{
	commands: `
		access audit autoclean bin cache check config dedupe dist-tag=tag exec=dlx global help import
		init=create install=add=focus licenses link login logout ls=list node npm outdated owner pack plugin
		policies publish rebuild run set team uninstall=remove=unlink unplug
		update=upgrade=up=upgrade-interactive=upgradeInteractive version versions view=info why workspace
		recursive=workspaces=foreach`,
	options: "prefix=cwd usage=help=h",
	valued: `
		prefix cache-folder global-folder link-folder modules-folder preferred-cache-folder mutex proxy
		https-proxy registry otp network-concurrency network-timeout use-yarnrc mode from include exclude jobs`,
}

func (d dialect) parse(args []string) line {
	l := line{options: map[string]string{}, end: len(args)}
	doubtful := false // The word follows an unknown option, and may be its value.
	script := ""
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" && l.command != "" {
			l.operands, l.end = append(l.operands, args[i+1:]...), i
			break
		}
		if isOption(arg) {
			used, known := d.set(&l, arg, args[i+1:])
			i, doubtful = i+used, !known && !strings.Contains(arg, "=")
			continue
		}
		command := canonical(d.commands, arg)
		switch {
		case l.command != "":
			l.operands = append(l.operands, arg)
		case command == "global":
			l.options["global"] = "true"
		case command == "workspace" || command == "with":
			i++ // A package's name, or pnpm's version.
		case command == "recursive" || command == "npm":
		case command == "" && doubtful:
			script = cmp.Or(script, arg)
		case command == "":
			l.command, l.operands = "run", []string{cmp.Or(script, arg)}
		default:
			l.command = command
		}
		doubtful = false
		if l.passesRestOn() {
			l.operands, l.end = append(l.operands, args[i+1:]...), i
			break
		}
	}
	if l.command == "" && script != "" {
		l.command, l.operands = "run", []string{script}
	}
	return l
}

// passesRestOn reports whether the words that follow belong to a script or program.
func (l line) passesRestOn() bool {
	return l.is("run exec") && len(l.operands) > 0 || l.is("node test")
}

// set reads one option, and returns how many of the next words it used.
func (d dialect) set(l *line, arg string, rest []string) (used int, known bool) {
	word, value, attached := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	if !strings.HasPrefix(arg, "--") && len(word) > 1 && !strings.ContainsAny(word[:1], "CF") {
		if strings.Contains(word, "g") {
			l.options["global"] = "true"
		}
		word = word[len(word)-1:]
	}
	word, negated := strings.CutPrefix(strings.TrimPrefix(word, "config."), "no-")
	name := cmp.Or(canonical(d.options, word), word)
	if len(word) > 2 {
		name = cmp.Or(unabbreviated("global ignore-scripts", kebab(word)), name)
	}
	valued := slices.Contains(strings.Fields(d.valued), name)
	if !attached && len(rest) > 0 && (valued || rest[0] == "true" || rest[0] == "false") {
		value, used = rest[0], 1
	}
	if !valued {
		value = strconv.FormatBool(negated == (value == "false"))
	}
	l.options[name] = value
	return used, valued || name == "global" || slices.Contains(strings.Fields(switches), name)
}
