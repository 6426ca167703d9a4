package containers

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/symlinks"
)

// usualSockets are where a daemon listens when nothing names it.
func usualSockets() []string {
	own := fmt.Sprint("/run/user/", os.Getuid())
	return []string{
		"/var/run/docker.sock", own + "/docker.sock", own + "/podman/podman.sock", "/run/podman/podman.sock",
		"~/.docker/run/docker.sock", "~/.docker/desktop/docker.sock", "~/.colima/default/docker.sock",
		"~/.orbstack/run/docker.sock", "~/.rd/docker.sock",
	}
}

// findSocket returns the socket of the daemon that the user's docker command would use.
func findSocket(p *policy.Policy) (string, error) {
	if address := cmp.Or(os.Getenv("DOCKER_HOST"), contextAddress(p), os.Getenv("CONTAINER_HOST")); address != "" {
		path, local := strings.CutPrefix(address, "unix://")
		if !local || !filepath.IsAbs(path) {
			scheme, _, _ := strings.Cut(address, ":")
			return "", fmt.Errorf("cplt serves only a daemon on a Unix socket, and the user's is reached by %s", scheme)
		}
		return path, nil
	}
	for _, path := range usualSockets() {
		if path = defaults.Expand(p, path); !symlinks.Of(path).Missing {
			return path, nil
		}
	}
	return "", errors.New("cplt found no container daemon: the user must start Docker or Podman, or set DOCKER_HOST")
}

// contextAddress is that of the user's current Docker context, or empty for the default one.
func contextAddress(p *policy.Policy) string {
	dir := defaults.Expand(p, "$DOCKER_CONFIG")
	var config struct{ CurrentContext string }
	var context struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	text, _ := os.ReadFile(dir + "/config.json")
	_ = json.Unmarshal(text, &config) // Docker too carries on without a config that it cannot read.
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext)
	text, _ = os.ReadFile(fmt.Sprintf("%s/contexts/meta/%x/meta.json", dir, sha256.Sum256([]byte(name))))
	_ = json.Unmarshal(text, &context)
	return context.Endpoints.Docker.Host
}

// Unfiltered reports whether allow.socket gives the agent the daemon itself.
func Unfiltered(p *policy.Policy) bool {
	socket, err := findSocket(p)
	return err == nil && p.Files.GrantAt(symlinks.Of(socket).Path).Rule == policy.RuleSocket
}

// relayProgram is a Linux build of cplt. A Mac's package has one beside its own.
func relayProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	self, err := os.Executable()
	path := filepath.Join(symlinks.Of(self).Path, "../../libexec/cplt/cplt-linux")
	if err != nil || symlinks.Of(path).Missing {
		return "", errors.New("a container's network needs " + path +
			", which cplt's release archive and make install provide")
	}
	return path, nil
}

// Summary says what a session with sandbox.allow_docker gets, and what this platform cannot give it.
func Summary(p *policy.Policy) []string {
	if Unfiltered(p) {
		return []string{"unfiltered through allow.socket, so the whole machine is in reach"}
	}
	items := []string{"only the session's own", "mounts are copies"}
	if _, err := relayProgram(); err != nil {
		return append(items, "only with --network none, since libexec/cplt/cplt-linux is not installed")
	}
	if items = append(items, "out only through the gate"); !p.Can().OwnNetwork {
		items = append(items, "their ports are open to this whole machine", "a fixed port needs allow.localhost")
	}
	return items
}
