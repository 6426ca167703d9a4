package resolve

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cplt/policy"
	"cplt/policy/config"
	"cplt/policy/trust"
)

// Layers is the config of one place, merged.
type Layers struct {
	*Place
	Values    config.Merged
	Repo      *trust.Repo
	Standing  trust.Standing
	Global    config.File
	Local     config.File // Empty unless it applies.
	Inherited config.File // The local config of the checkout that this one is a worktree of, or lies in.
	Managed   config.File
	Warnings  []string

	trees []trust.Tree // The trees of earlier sessions that hold the working folder.
}

// Load reads and merges every layer. It writes nothing.
func (pl *Place) Load(r Request) (*Layers, error) {
	l := &Layers{Place: pl}
	var err error
	if l.Repo, err = pl.Store.Open(pl.Checkout); err != nil {
		return nil, err
	}
	if l.trees, err = pl.Store.Trees(pl.Dirs.Work); err != nil {
		return nil, err
	}
	l.Standing = l.Repo.Standing(l.trees)
	if l.Global, err = config.Read(pl.ConfigFile, policy.LayerGlobal); err != nil {
		return nil, err
	}
	if err := l.readLocal(); err != nil {
		return nil, err
	}
	if err := l.readManaged(); err != nil {
		return nil, err
	}
	files := append(l.Repo.Restrictions(), l.Repo.Granted(r.AcceptRepoConfig))
	// Launching from a folder with a .git of its own does not shed the rules of the project around it.
	for _, tree := range l.trees {
		if tree.Checkout() != pl.Checkout {
			outer, err := pl.Store.Restrictions(tree)
			if err != nil {
				return nil, err
			}
			files = append(files, outer)
		}
	}
	r.Flags.Layer, r.Flags.Dir = policy.LayerFlag, "."
	l.Values = config.Merge(append(files, l.Managed, l.Global, l.Inherited, l.Local, r.Flags)...)
	for _, file := range []config.File{l.Global, l.Inherited, l.Local, l.Managed, l.Repo.Shown(), r.Flags} {
		l.Warnings = append(l.Warnings, file.Problems...)
		l.warnInert(file)
	}
	l.warnOfMCPSpecs()
	if !policy.Within(pl.ConfigFile, pl.Dirs.Config) {
		l.warn("CPLT_CONFIG is set: config and trust come from %s, not from ~/.config/cplt.", pl.ConfigFile)
	}
	return l, nil
}

func (l *Layers) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

func (l *Layers) warnInert(file config.File) {
	for _, s := range file.Settings {
		if s.Key.Inert != "" && len(s.Values) > 0 && s.Values[0] != s.Key.Default && !rustDefault(s, file.Layer) {
			l.warn("%s (%s) has no effect: %s.", s.Key.Name, file.Layer, s.Key.Inert)
		}
	}
}

// rustDefault reports whether the Rust cplt's config init may have written a setting, so that the user never chose it.
func rustDefault(s config.Setting, layer policy.Layer) bool {
	return layer == policy.LayerGlobal && s.Values[0] == "true" && slices.Contains([]string{
		"sandbox.refuse_cache_exec_links", "sandbox.protect_pnpm_config", "sandbox.skip_untrusted_opencode_config",
		"sandbox.deny_copilot_dir_exec", "sandbox.mask_missing_deny_paths", "sandbox.strip_otlp_vendor_auth",
		"sandbox.deny_nested_git", "sandbox.mcp_broker",
	}, s.Key.Name)
}

// readManaged reads the file that a launcher keeps for its users.
func (l *Layers) readManaged() error {
	path := os.Getenv("CPLT_MANAGED_CONFIG")
	if path == "" {
		return nil
	}
	if !config.IsAnchored(path) {
		return fmt.Errorf("CPLT_MANAGED_CONFIG is %q, which is no absolute path", path)
	}
	file, err := config.Read(config.Absolute(path, l.Dirs.Home, "/"), policy.LayerManaged)
	switch {
	case err != nil:
		return err
	case file.Path == "":
		l.warn("CPLT_MANAGED_CONFIG names %s, which does not exist.", path)
	case file.Meta["schema"] != "1":
		l.warn("%s has schema %q, and this cplt reads schema 1. Nothing in it applies.", path, file.Meta["schema"])
	default:
		l.Managed = file
	}
	return nil
}

// Absolute returns the path that a configured value names.
func (l *Layers) Absolute(v config.Value) string {
	if v.Text == "" {
		return ""
	}
	return config.Absolute(v.Text, l.Dirs.Home, startOf(v))
}

// startOf returns the folder that a relative path starts in.
func startOf(v config.Value) string {
	if filepath.IsAbs(v.Dir) || config.IsAnchored(v.Text) {
		return v.Dir
	}
	dir, _ := realDir(v.Dir)
	return dir
}

// warnUnapproved says what a .cplt.toml asks for in vain.
// Keys that the user passed over when accepting others are not brought up again.
func (l *Layers) warnUnapproved(acceptAll bool) {
	var left []string
	for _, proposal := range l.Repo.Proposals(l.Repo.Head) {
		if !proposal.Approved && (!acceptAll || proposal.LeavesRepo()) {
			left = append(left, proposal.Key.TrustName())
		}
	}
	switch {
	case len(left) > 0 && acceptAll:
		l.warn("--accept-repo-config leaves out paths outside the repository. "+
			"Approve them by name: cplt trust accept %s", strings.Join(left, " "))
	case len(left) > 0 && !l.Repo.Answered():
		l.warn(".cplt.toml proposes %s, pending your approval. Review it with `cplt trust accept`.",
			strings.Join(left, ", "))
	}
	same := func(a, b trust.Proposal) bool { return a.Key == b.Key && slices.Equal(a.Values, b.Values) }
	if !slices.EqualFunc(l.Repo.Proposals(l.Repo.Shown()), l.Repo.Proposals(l.Repo.Head), same) {
		l.warn(".cplt.toml has proposals that are not committed. They apply once you commit and approve them.")
	}
}
