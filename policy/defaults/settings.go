package defaults

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"cplt/policy"
)

// plainSettings name mirrors and build options, and only now and then a login.
var plainSettings = []string{"$CARGO_HOME/config.toml", "$XDG_CONFIG_HOME/pip/pip.conf"}

var mentionsLogin = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)token|passw|secret|auth|key|\[env\]|env\.|://[^/\s]*@`)
})

// openPlainSettings opens the tools' settings files that show no sign of a login.
func (b *builder) openPlainSettings() {
	for _, grant := range b.expand(row{policy.RuleTools, read, plainSettings}) {
		if b.finder.Of(grant.Path).Missing {
			continue
		}
		if content, err := os.ReadFile(grant.Path); err == nil && !mentionsLogin().Match(content) {
			b.open(grant)
		}
	}
}

// pnpmStore is where pnpm keeps its packages on the host. With any other store, it would install everything again.
func pnpmStore(p *policy.Policy) string {
	dir := cmp.Or(os.Getenv("pnpm_config_store_dir"), os.Getenv("PNPM_CONFIG_STORE_DIR"), os.Getenv("npm_config_store_dir"))
	config := Expand(p, "$PNPM_CONFIG")
	entries, _ := os.ReadDir(config)
	for _, entry := range entries {
		switch entry.Name() {
		case "config.yaml":
			dir = cmp.Or(dir, setting(config+"/config.yaml", "storeDir:"))
		case "rc": // Before version 11.
			dir = cmp.Or(dir, setting(config+"/rc", "store-dir="))
		}
	}
	if strings.HasPrefix(dir, "~/") || filepath.IsAbs(dir) {
		return filepath.Clean(Expand(p, dir))
	}
	return Expand(p, "$PNPM_HOME/store")
}

// setting returns the rest of the line that starts with key.
func setting(path, key string) string {
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		if value, ok := strings.CutPrefix(line, key); ok {
			return strings.Trim(value, " \"'\r\n")
		}
	}
	return ""
}
