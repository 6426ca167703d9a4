package defaults

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"cplt/policy"
	"cplt/policy/safefile"
	"cplt/policy/symlinks"
)

// toolConfigs lie in the toolchains' folders, which are shown whole. A folder stands for the files in it.
var toolConfigs = []string{
	"$XDG_CONFIG_HOME/mise", "$XDG_CONFIG_HOME/mise/conf.d", "~/.mise/config.toml", "$GH_CONFIG_DIR/config.yml",
	"$MAVEN_HOME/conf/settings.xml", "$M2_HOME/conf/settings.xml",
	"$GRADLE_HOME/gradle.properties", "$VIRTUAL_ENV/pip.conf",
	"$CONDA_PREFIX/.condarc", "$CONDA_PREFIX/conda-meta/state", "$CONDA_PREFIX/etc/conda/activate.d/env_vars.sh",
	"~/miniconda3/.condarc", "~/anaconda3/.condarc", "~/miniforge3/.condarc", "$NVM_BIN/../etc/npmrc", "~/.rbenv/vars",
}

// ToolConfigs returns the tools' settings files that a session can read without the user having named them.
func ToolConfigs(p *policy.Policy) []string { return toolConfigsIn(p, p.Files) }

func toolConfigsIn(p *policy.Policy, view policy.Files) (files []string) {
	finder := symlinks.Finder{}
	add := func(path string) (isDir bool) {
		file := finder.Of(path)
		grant := view.GrantAt(file.Path)
		shown := !file.Missing && grant.Access != 0 && !grant.Chosen() && grant.Rule != policy.RuleHome
		if shown && !file.Dir {
			files = append(files, file.Path)
		}
		return shown && file.Dir
	}
	for _, path := range toolConfigs {
		if path = Expand(p, path); path != "" && add(path) {
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				add(filepath.Join(path, entry.Name()))
			}
		}
	}
	return files
}

// withholdConfigs closes each config of git's or a tool's that may hold a credential, where no mount can conceal
// it. The session gets a copy instead.
func (b *builder) withholdConfigs() {
	if b.p.Can().Mounts {
		return
	}
	for _, path := range slices.Concat(b.hostRun, toolConfigsIn(b.p, b.Files)) {
		closed := policy.Grant{Path: path, Rule: policy.RuleCredentials, Concealed: true}
		b.finder.Locate(&closed)
		if shown := b.GrantAt(closed.Path); shown.Access == 0 || shown.Path == closed.Path && shown.Chosen() {
			continue
		}
		content, err := safefile.Read(closed.Path, MaxEtcFile)
		unsearched := err != nil && !closed.Missing && !closed.Dir
		if unsearched || !bytes.Equal(ConcealSetting(path, content), content) {
			b.replace(closed)
		}
	}
}
