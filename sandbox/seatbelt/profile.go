package seatbelt

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
)

// operations are what each kind of access allows.
var operations = []struct {
	access policy.Access
	names  string
}{
	{policy.Read, "file-read* file-clone"}, {policy.Write, "file-write* file-link"},
	{policy.Load, "file-map-executable"}, {policy.Exec, "process-exec"},
}

// reading leaves a file's name visible, or git and ls would stumble over it.
const (
	reading      = "file-read-data file-link file-clone file-map-executable process-exec"
	useOfContent = reading + " file-write*"
)

// absent makes a refusal look as if nothing were there.
const absent = "file-read-data file-read-metadata file-test-existence (with errno 2)"

// profile is written from the widest rule to the narrowest, since the last match wins. But a rule
// on a specific operation beats one on a wildcard wherever it stands.
type profile struct {
	strings.Builder
	policy *policy.Policy
	files  policy.Files // With what every session has.
	states files.PathStates
}

// Profile returns the Seatbelt profile that enforces a policy. With port 0 it has no rule for the gate.
func Profile(p *policy.Policy, states files.PathStates, gatePort uint16) string {
	f := &profile{policy: p, states: states}
	f.files.Grants = append(defaults.Ambient(p, "darwin"), p.Files.Grants...)
	f.WriteString(base)
	f.system()
	f.temporaryFolders()
	f.section("Grants")
	for i, grant := range f.files.Grants {
		f.grant(grant, policy.Files{Grants: f.files.Grants[:i]}.GrantAt(grant.Path))
	}
	f.ancestors()
	f.network(gatePort)
	f.protections()
	return f.String()
}

func (f *profile) section(title string) { f.WriteString("\n; " + title + "\n") }

func (f *profile) rule(action, operations string, filters ...string) {
	if operations != "" && len(filters) > 0 {
		fmt.Fprintf(f, "(%s %s %s)\n", action, operations, strings.Join(filters, " "))
	}
}

func names(access policy.Access) string {
	var all []string
	for _, operation := range operations {
		if access.Has(operation.access) {
			all = append(all, operation.names)
		}
	}
	return strings.Join(all, " ")
}

func (f *profile) grant(grant, outer policy.Grant) {
	where := subpath(grant.Path)
	f.rule("deny", names(outer.Access&^grant.Access), where)
	f.rule("allow", names(grant.Access), where)
	if grant.Concealed { // A tool that finds the original, and not the copy, passes it over.
		f.rule("deny", absent, where)
	}
	if grant.Missing && grant.Dir && grant.Access.Has(policy.Write) {
		for dir := filepath.Dir(grant.Path); dir != f.policy.Dirs.Home &&
			policy.Within(dir, f.policy.Dirs.Home); dir = filepath.Dir(dir) {
			f.rule("allow", "file-write-create", group("require-all", literal(dir), "(vnode-type DIRECTORY)"))
		}
	}
	f.envFiles(grant)
}

// envFiles hides by name, so a file that the host makes during the session is covered from its first moment.
// A build may write one, but nothing reads or moves it.
// Keys are hidden only as the launch found them, since builds read theirs.
func (f *profile) envFiles(grant policy.Grant) {
	if hides, _ := files.Hides(f.policy, grant); !hides {
		return
	}
	conditions := []string{
		subpath(grant.Path), regex("/" + anyOf([]string{".env"}, true) + `(\.[^/]*)?$`),
		not(regex(anyOf(files.Templates, true) + "$")), not("(vnode-type DIRECTORY)"),
		not(regex("^" + regexp.QuoteMeta(grant.Path) + "(/.*)?/" + anyOf(files.DependencyDirs, false) + "/")),
	}
	for _, path := range f.states.Visible {
		exempt := not(literal(path))
		if name := filepath.Base(path); isShared(name) { // New worktrees and builds have copies of it.
			exempt = not(regex("/" + regexp.QuoteMeta(name) + "$"))
		}
		if files.EnvFile(path) && policy.Within(path, grant.Path) && !slices.Contains(conditions, exempt) {
			conditions = append(conditions, exempt)
		}
	}
	for _, inner := range f.policy.Files.Grants {
		if inner.Path != grant.Path && policy.Within(inner.Path, grant.Path) {
			conditions = append(conditions, not(subpath(inner.Path)))
		}
	}
	f.rule("deny", reading+" file-write-unlink", group("require-all", conditions...))
}

// isShared reports whether an env file's name is one that projects commit, and do not keep their own secrets in.
func isShared(name string) bool {
	return name == ".env.test" || name == ".env.ci" || name == ".env.defaults"
}

// agentFolders are looked for in each folder above the project. OpenCode stops at one that it cannot open.
var agentFolders = []string{".agents", ".claude", ".opencode"}

// ancestors serves the tools that look for their settings in each folder on the way up, and that fail on a refusal.
func (f *profile) ancestors() {
	f.section("The folders above can be listed, and the files in them look absent")
	starts := []string{f.policy.Dirs.Work}
	for _, grant := range f.policy.Files.Grants {
		if grant.Rule == policy.RuleRepository || grant.Access.Has(policy.Write|policy.Exec|policy.Connect) {
			starts = append(starts, grant.Path)
		}
	}
	for _, dir := range above(starts, func(dir string) bool { return f.files.GrantAt(dir).Access == 0 }) {
		below := "^" + regexp.QuoteMeta(dir)
		f.rule("allow", "file-read*",
			group("require-all", regex(below+"(/"+anyOf(agentFolders, false)+")?$"), "(vnode-type DIRECTORY)"))
		if !policy.Within(dir, f.policy.Dirs.Home) {
			continue
		}
		// As .npmrc and .cargo/config.toml.
		conditions := []string{regex(below + `/(\.[^/]+/)?[^/]+$`), not("(vnode-type DIRECTORY)")}
		for _, path := range f.reachedIn(dir) {
			conditions = append(conditions, not(subpath(path)))
		}
		f.rule("deny", absent, group("require-all", conditions...))
	}
}

// reachedIn lists what is granted in a folder and its dot folders, and the symlinks there that lead to a grant.
func (f *profile) reachedIn(dir string) (paths []string) {
	add := func(path string, isDir bool) {
		rest, within := strings.CutPrefix(path, dir+"/")
		depth, dotted := strings.Count(rest, "/"), strings.HasPrefix(rest, ".")
		if within && (depth == 0 && (dotted || !isDir) || depth == 1 && dotted && !isDir) &&
			!slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, grant := range f.policy.Files.Grants {
		if grant.Access != 0 {
			add(grant.Path, grant.Dir)
			for _, link := range grant.Links {
				add(link.Path, false)
			}
		}
	}
	return paths
}

// above lists the folders above some paths that pass a test, without the root.
func above(paths []string, wanted func(dir string) bool) (dirs []string) {
	for _, path := range paths {
		for dir := filepath.Dir(path); len(dir) > 1; dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return !wanted(dir) })
}

const msbuildSocket = `^/private/tmp/MSBuild[0-9]+$`

func (f *profile) network(gatePort uint16) {
	f.section("Network: the gate and the granted ports, and no resolver")
	p := f.policy
	// Seatbelt judges a server when it binds, and takes 0.0.0.0 for localhost.
	// So no rule keeps the network from connecting.
	f.rule("allow", "network-bind network-inbound", `(local ip "*:*")`)
	var ports []string
	for _, port := range append([]uint16{gatePort}, p.Net.Localhost...) {
		if port != 0 {
			ports = append(ports, fmt.Sprintf(`(remote ip "localhost:%d")`, port))
		}
	}
	if p.Allow.LocalhostAny && !p.Net.Forced {
		ports = []string{`(remote ip "localhost:*")`}
	}
	for _, port := range p.Net.Ports {
		// A database driver knows no proxy, and no name can lead it to the gate here.
		// It is IPv4 alone, since "localhost" misses an IPv4-mapped address.
		if !p.Net.Forced {
			f.rule("allow", "network-outbound", fmt.Sprintf(`(remote tcp4 "*:%d")`, port))
			f.rule("deny", "network-outbound", fmt.Sprintf(`(remote ip "localhost:%d")`, port))
		}
	}
	f.rule("allow", "network-outbound", ports...)
	var sockets []string
	for _, grant := range p.Files.Grants {
		if grant.Access.Has(policy.Connect) ||
			policy.Within(grant.Path, p.Dirs.Cache) && grant.Access.Has(policy.Write) {
			sockets = append(sockets, "(subpath "+quote(grant.Path)+")")
		}
	}
	if p.Allow.JVMAttach {
		sockets = append(sockets, regex(`^/private/(tmp|var/folders/[^/]+/[^/]+/T)/\.java_pid[0-9]+(\.tmp)?$`))
	}
	if p.Allow.MSBuild {
		sockets = append(sockets, regex(msbuildSocket))
	}
	for _, socket := range sockets {
		f.rule("allow", "network-bind network-inbound", "(local unix-socket "+socket+")")
		f.rule("allow", "network-outbound", "(remote unix-socket "+socket+")")
	}
}

func (f *profile) protections() {
	f.section("What git or the host would run, and what is hidden or denied")
	fixed := slices.Concat(f.states.Protected, f.states.Hidden)
	for _, path := range f.states.Protected {
		f.rule("deny", "file-write* file-link", subpath(path))
	}
	for _, path := range f.states.Hidden {
		f.rule("deny", useOfContent, subpath(path))
	}
	for _, rule := range f.policy.Files.Deny {
		dir, _ := doublestar.SplitPattern(rule.Pattern)
		f.rule("deny", useOfContent, regex(globPattern(rule.Pattern, len(f.files.GrantAt(dir).Path))))
		fixed = append(fixed, dir+"/any")
	}
	for _, path := range f.states.Replaceable {
		f.rule("allow", "file-write* file-write-unlink", subpath(path))
	}
	f.section("A rename would move a path out from under its rule")
	for _, grant := range f.policy.Files.Grants {
		if !grant.Access.Has(policy.Write) {
			fixed = append(fixed, grant.Path)
		} else if grant.Dir && (!grant.Chosen() || !f.files.Writable(filepath.Dir(grant.Path))) {
			fixed = append(fixed, grant.Path+"/any") // The host opens it by name, so no symlink may take its place.
		}
	}
	for _, dir := range above(fixed, f.files.Writable) {
		// Denying file-write-data would fail access(W_OK), which Gradle asks of each project's folder.
		f.rule("deny", "file-write-unlink", literal(dir))
	}
}
