package login

import (
	"cmp"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"cplt/classify/npm"
)

// NPMRCPath is the user's own .npmrc.
func (l *Logins) NPMRCPath() string {
	return cmp.Or(os.Getenv("npm_config_userconfig"),
		os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(l.policy.Dirs.Home, ".npmrc"))
}

// NPMRC reads the user's own .npmrc, unless the agent could have written it.
func (l *Logins) NPMRC() npm.RC {
	if l.writable(l.NPMRCPath()) {
		return nil
	}
	return npm.ParseRC(l.read(l.NPMRCPath()))
}

// NPMCAFile is the cafile that the user's or the machine's npm config names, which replaces Node's roots.
func (l *Logins) NPMCAFile() string {
	cafile := cmp.Or(os.Getenv("npm_config_cafile"), os.Getenv("NPM_CONFIG_CAFILE"), l.NPMRC()["cafile"])
	if node, err := exec.LookPath("node"); err == nil && cafile == "" {
		node, _ = filepath.EvalSymlinks(node)
		for _, file := range []string{filepath.Join(node, "../../etc/npmrc"), "/etc/npmrc", "/opt/homebrew/etc/npmrc"} {
			if data := l.read(file); len(data) > 0 && !l.writable(file) {
				cafile = cmp.Or(cafile, npm.ParseRC(data)["cafile"])
			}
		}
	}
	if rest, ok := strings.CutPrefix(cafile, "~/"); ok {
		return filepath.Join(l.policy.Dirs.Home, rest)
	}
	return cafile
}

// npmLogin returns the Authorization header that npm would send to "host/path", and the secret in it.
func (l *Logins) npmLogin(address string) (header, secret string) {
	settings := l.NPMRC()
	parent := func(prefix string) string { return prefix[:strings.LastIndexByte(prefix[:len(prefix)-1], '/')+1] }
	for prefix := "//" + address + "/"; strings.Count(prefix, "/") > 2; prefix = parent(prefix) {
		get := func(name string) string {
			value := cmp.Or(settings[prefix+":"+name], settings[strings.TrimSuffix(prefix, "/")+":"+name])
			if variable, ok := npm.Variable(value); ok {
				return os.Getenv(variable)
			}
			return value
		}
		if token := get("_authToken"); token != "" {
			return "Bearer " + token, token
		}
		basic := get("_auth")
		if password, _ := base64.StdEncoding.DecodeString(get("_password")); len(password) > 0 {
			basic = base64.StdEncoding.EncodeToString([]byte(get("username") + ":" + string(password)))
		}
		if basic != "" {
			return "Basic " + basic, basic
		}
	}
	return "", ""
}
