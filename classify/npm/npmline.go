package npm

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// npm's commands, with their aliases after "=".
//
//nolint:misspell // npm accepts common slips.
const npmCommands = `
	access adduser=add-user approve-scripts audit bugs=issues cache
	ci=clean-install=ic=install-clean=isntall-clean completion config=c dedupe=ddp deny-scripts deprecate diff
	dist-tag=dist-tags docs=home doctor edit exec=x explain=why explore find-dupes fund get help=hlep
	help-search hook init=create=innit install=add=i=in=ins=inst=insta=instal=isnt=isnta=isntal=isntall
	install-ci-test=cit=sit=clean-install-test install-scripts install-test=it link=ln ll=la login logout
	ls=list org=ogr outdated owner=author pack ping pkg prefix profile prune publish query rebuild=rb repo
	restart root run=run-script=rum=urn sbom search=find=s=se set shrinkwrap stage star stars start stop team
	test=t=tst token trust undeprecate uninstall=unlink=remove=rm=r=un unpublish unstar
	update=u=up=upgrade=udpate version=verison view=info=show=v whoami`

const npmSwitches = `
	all allow-same-version allow-scripts-pending allow-scripts-pin audit bin-links browser bypass-2fa color
	commit-hooks dangerously-allow-all-scripts description dev diff-ignore-all-space diff-name-only
	diff-no-prefix diff-text dry-run engine-strict expect-results force foreground-scripts format-package-lock
	fund git-tag-version global global-style if-present ignore-scripts include-attestations include-staged
	include-workspace-root init-private install-links json legacy-bundling legacy-peer-deps link long offline
	omit-lockfile-registry-resolved optional package-lock package-lock-only packages-all parseable prefer-dedupe
	prefer-offline prefer-online production progress provenance read-only rebuild-bundle save save-bundle
	save-dev save-exact save-optional save-peer save-prod shrinkwrap sign-git-commit sign-git-tag
	strict-allow-scripts strict-peer-deps strict-ssl timing unicode update-notifier usage version versions
	workspaces workspaces-update yes`

const npmValued = `
	_auth access allow-directory allow-file allow-git allow-remote allow-scripts also audit-level auth-type
	before ca cache cache-max cache-min cafile call cert cidr cpu depth diff diff-dst-prefix diff-src-prefix
	diff-unified editor expect-result-count expires fetch-retries fetch-retry-factor fetch-retry-maxtimeout
	fetch-retry-mintimeout fetch-timeout git globalconfig heading https-proxy include init-author-email
	init-author-name init-author-url init-license init-module init-type init-version install-strategy key libc
	local-address location lockfile-version loglevel logs-dir logs-max maxsockets message min-release-age
	min-release-age-exclude name node-gyp node-options noproxy omit only orgs orgs-permission os otp
	pack-destination package packages packages-and-scopes-permission password prefix preid provenance-file proxy
	registry replace-registry-host save-prefix sbom-format sbom-type scope scopes script-shell searchexclude
	searchlimit searchopts searchstaleness shell tag tag-version-prefix token-description umask user-agent
	userconfig viewer which workspace`

// npm's shorthands, after what they stand for. Those of a switch that no rule reads stand for "long".
const npmShorthands = `
	before=enjoy-by call=c global=g location=L message=m no-global=local no-yes=n=no prefix=C registry=reg
	usage=help=h=H=? version=v workspace=w
	long=a=B=d=D=dd=ddd=desc=E=f=iwr=l=O=p=P=porcelain=q=quiet=readonly=s=S=silent=verbose=ws=y`

// canonical looks a word up in a table of "name=alias=alias" entries.
func canonical(table, word string) string {
	for entry := range strings.FieldsSeq(table) {
		if names := strings.Split(entry, "="); slices.Contains(names, word) {
			return names[0]
		}
	}
	return ""
}

// unabbreviated is canonical for a word that may be the start of only one name.
func unabbreviated(table, word string) string {
	if name := canonical(table, word); name != "" {
		return name
	}
	names := strings.Fields(strings.ReplaceAll(table, "=", " "))
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, word) })
	if len(names) == 1 {
		return canonical(table, names[0])
	}
	return ""
}

// kebab turns installTest into install-test.
func kebab(word string) string {
	var b strings.Builder
	for _, r := range word {
		if unicode.IsUpper(r) {
			b.WriteByte('-')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return b.String()
}

// npmOptions returns the long options that a word stands for, in nopt's order of preference.
func npmOptions(word string) []string {
	const options = npmSwitches + " " + npmValued
	if canonical(options, word) != "" {
		return []string{word}
	}
	if long := canonical(npmShorthands, word); long != "" {
		return []string{long}
	}
	var bundle []string
	for _, letter := range word {
		bundle = append(bundle, canonical(npmShorthands, string(letter)))
		if bundle[len(bundle)-1] == "" {
			if long := unabbreviated(npmShorthands, word); long != "" && unabbreviated(options, word) == "" {
				return []string{long}
			}
			return []string{word}
		}
	}
	return bundle
}

// parseNPM follows nopt, npm's option parser. For npx, options end at the first operand.
func parseNPM(args []string, npx bool) line {
	l := line{options: map[string]string{}, end: len(args)}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if !isOption(arg) && !npx {
			l.operands = append(l.operands, arg)
			continue
		}
		if isEnd := strings.Trim(arg, "-") == ""; isEnd || !isOption(arg) {
			l.end = i
			if isEnd {
				i++
			}
			l.operands = append(l.operands, args[i:]...)
			break
		}
		word, attached, hasAttached := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if npx && word == "p" {
			word = "package"
		}
		names := npmOptions(word)
		for n, name := range names {
			next, hasNext := attached, hasAttached
			if !hasAttached && i+1 < len(args) {
				next, hasNext = args[i+1], true
			}
			last := n == len(names)-1
			switch used := l.setNPM(name, next, hasNext && last, hasAttached); {
			case used && !hasAttached:
				i++
			case !used && hasAttached && last:
				l.operands = append(l.operands, attached) // As nopt does with --global=x.
			}
		}
	}
	if npx {
		l.command = "exec"
	} else if len(l.operands) > 0 {
		l.command, l.operands = unabbreviated(npmCommands, kebab(l.operands[0])), l.operands[1:]
	}
	return l
}

// setNPM sets one option and reports whether it used the next word.
func (l *line) setNPM(name, next string, hasNext, attached bool) bool {
	negations := 0
	for ; strings.HasPrefix(strings.ToLower(name), "no-"); negations++ {
		name = name[3:]
	}
	known := unabbreviated(npmSwitches+" "+npmValued, name)
	if negations == 0 && (canonical(npmValued, known) != "" || known == "" && attached) {
		// An option is no value, though nopt lets it be one for a number or a path.
		used := hasNext && (attached || !isOption(next))
		l.options[known] = ""
		if used {
			l.options[known] = next
		}
		return used
	}
	used := hasNext && isSwitchValue(known, next)
	l.options[known] = strconv.FormatBool((negations%2 == 0) != (used && next == "false"))
	return used
}

// isSwitchValue reports whether nopt takes the word after a switch for its value.
func isSwitchValue(name, word string) bool {
	return word == "true" || word == "false" || word == "null" ||
		name == "color" && word == "always" || name == "browser" && !isOption(word)
}
