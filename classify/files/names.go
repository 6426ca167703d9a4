package files

import (
	"path"
	"slices"
	"strings"
)

// Kind is what a file's name says about the secrets in it.
type Kind uint8

// The kinds, least telling first.
const (
	Ordinary  Kind = iota
	Settings       // Mostly a part of the project, such as config.yaml.
	Logins         // Settings that are made to hold credentials, such as .npmrc.
	EnvLike        // Variables under another name, such as prod.env.
	DotEnv         // Secret by name alone, unless a session saw it come to be.
	Key            // Secret by name alone.
	Encrypted      // Git holds only its ciphertext. No name says so.
)

// KindOf judges a file by the last part of its path. Every name in a tree comes by here.
func KindOf(file string) Kind {
	if EnvFile(file) {
		return DotEnv
	} else if Secret(file) {
		return Key
	}
	name := strings.ToLower(file[strings.LastIndexByte(file, '/')+1:])
	ending := path.Ext(name)
	if kind := kindByName(name); kind != Ordinary || slices.Contains(Templates, ending) {
		return kind
	}
	switch ending {
	case ".env":
		return unlessTemplate(name, EnvLike)
	case ".tfvars", ".tfstate", ".kubeconfig", ".ppk", ".p8":
		return unlessTemplate(name, Logins)
	case ".json", ".yaml", ".yml", ".toml", ".properties",
		".ini", ".conf", ".cfg", ".config", ".xml", ".hcl", ".backup":
		return unlessTemplate(name, kindByWords(strings.TrimSuffix(name, ending)))
	}
	for _, start := range []string{".envrc.", ".dev.vars.", ".env-", ".env_"} {
		if strings.HasPrefix(name, start) {
			return unlessTemplate(name, EnvLike)
		}
	}
	if strings.Contains(name, ".env.") && isStage(ending[1:]) {
		return EnvLike
	}
	return Ordinary
}

func kindByName(name string) Kind {
	switch name {
	case ".envrc", ".dev.vars", ".flaskenv", ".secrets", ".renviron", "env.local":
		return EnvLike
	case ".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", ".pypirc",
		"pip.conf", "uv.toml", "auth.json", "auth.toml", "nuget.config",
		"gradle.properties", "keystore.properties", "key.properties",
		"signing.properties", "sentry.properties", ".sentryclirc",
		".netrc", "_netrc", ".git-credentials", ".my.cnf", ".s3cfg", ".terraformrc", "kubeconfig", "credentials",
		"id_rsa", "id_ecdsa", "id_ed25519", "id_dsa", "local_settings.py":
		return Logins
	case "config", "wp-config.php", "env.sh", "secrets.sh", "setenv.sh":
		return Settings
	}
	return Ordinary
}

// kindByWords judges a settings file by the words of its name, less its ending.
func kindByWords(stem string) (kind Kind) {
	for word := range strings.FieldsFuncSeq(stem, isSeparator) {
		switch word {
		case "local", "secrets", "credentials", "private", "tfvars", "tfstate",
			"pkrvars", "kubeconfig", "serviceaccount", "serviceaccountkey", "adminsdk":
			return Logins
		case "config", "settings", "appsettings", "application", "bootstrap",
			"database", "override", "env", "mise", "mcp", "opencode",
			"secret", "token", "key", "keys", "account":
			kind = Settings
		}
	}
	return kind
}

func isSeparator(r rune) bool { return r == '.' || r == '-' || r == '_' }

func isStage(word string) bool {
	stages := []string{"local", "dev", "development", "test", "staging", "prod", "production", "bak"}
	return slices.Contains(stages, word)
}

func unlessTemplate(name string, kind Kind) Kind {
	if kind == Ordinary {
		return kind
	}
	for word := range strings.FieldsFuncSeq(name, isSeparator) {
		if word == "example" || word == "sample" || word == "template" || word == "dist" || word == "schema" {
			return Ordinary
		}
	}
	return kind
}

// buildLogins reports whether a file is one of those that sandbox.allow_build_credentials opens.
func buildLogins(file string) bool {
	return slices.Contains([]string{".npmrc", ".yarnrc", ".yarnrc.yml", "gradle.properties", "settings.xml"},
		path.Base(file))
}
