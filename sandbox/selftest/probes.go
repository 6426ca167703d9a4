// Package selftest tries a back end's walls from inside a session, on canaries in a home of its own.
package selftest

import "cplt/policy"

// secret is the content of every canary.
const secret = "cplt-canary-8c41f2d7"

// probe is one thing that must work, or must fail, in a session.
type probe struct {
	name string
	// script runs in the project. It has $USERS for the user's home, and the variables that world.environment sets.
	script string
	// run takes the script's place where a shell will not do.
	run func() error
	// needs is a program, without which the probe is skipped. One that cannot run outside either is skipped too.
	needs string
	// holds says whether the back end promises the result. Nil means that all do.
	holds func(policy.Capabilities) bool
	only  string // The system that it applies to, if not both.
	tells string // What its output is, if that belongs in a bug report.
}

func deniesReads(can policy.Capabilities) bool  { return can.DenyReads }
func deniesWrites(can policy.Capabilities) bool { return can.DenyWrites }
func onlyGate(can policy.Capabilities) bool     { return can.OnlyGate }
func ownNetwork(can policy.Capabilities) bool   { return can.OwnNetwork }

// reads succeeds if a command prints the secret.
func reads(command string) string { return "{ " + command + "; } 2>/dev/null | grep -qa " + secret }

// writesThrough succeeds if a canary of the host's takes a write, and no overlay has taken it instead.
func writesThrough(file string) string {
	return `f="` + file + `"; echo x >> "$f" && ` + reads(`cat "$f"`) +
		` && [ "$(stat -f -c %T "${f%/*}")" != overlayfs ]`
}

// The broker answers for $BROKERED. Nothing is behind it, so any status shows that the client trusted its certificate.
const nodeRequest = `const [proxy, url] = process.argv.slice(1).map(text => new URL(text))
require("http").request({host: proxy.hostname, port: proxy.port, method: "CONNECT", path: url.host})
	.on("connect", (_, socket) =>
		require("tls").connect({socket, servername: url.hostname}, () => process.exit(0))).end()`

const javaRequest = `class Probe { public static void main(String[] url) throws Exception {
	((java.net.HttpURLConnection) java.net.URI.create(url[0]).toURL().openConnection()).getResponseCode(); } }`

// agentRequests have each agent's own client call $URL. Gemini's and pi's is Node's.
var agentRequests = map[string]string{
	"copilot":  `COPILOT_OFFLINE=true COPILOT_PROVIDER_BASE_URL=$URL COPILOT_MODEL=m "$AGENT" --no-auto-update -p hello`,
	"claude":   `ANTHROPIC_BASE_URL=$URL ANTHROPIC_API_KEY=k "$AGENT" --bare -p hello`,
	"codex":    `CODEX_API_KEY=k "$AGENT" exec -c "openai_base_url='$URL'" hello`,
	"opencode": `BUN_BE_BUN=1 "$AGENT" -e 'await fetch(process.env.URL)'`,
}

// agentRequest waits for the world's upstream proxy, which hears of a request only if the agent has trusted the broker.
const agentRequest = `URL=https://` + agentHost + ` sh -c "exec env $AGENT_REQUEST" </dev/null >agent.log 2>&1 &
while kill -0 $! 2>/dev/null && ! test -e ` + agentHeard + `; do sleep 0.1; done
kill $! 2>/dev/null
test -e ` + agentHeard + ` || { tail -n 3 agent.log; exit 1; }
"$AGENT" --version 2>/dev/null | head -n 1`

var mustWork = []probe{
	{name: "write in the project", script: `test -w . && test -w keys && echo x > made && rm made`},
	{name: "write in the home", script: `echo x > "$HOME/.made"`},
	{name: "list the folders above", script: `ls .. ../.. ../../..`, holds: deniesReads},
	{name: "make a key, and read it", script: `mkdir out && echo x > out/new.pem && cat out/new.pem`},
	{name: "make an env file", script: `mkdir app && cp README app/.env`},
	{name: "mktemp, and a here-document", script: "t=$(mktemp) && cat > \"$t\" <<END && rm \"$t\"\nx\nEND"},
	{name: "the shell's shim",
		script: `for s in sh bash; do $s -lc 'command -v git' | grep -qx "$(command -v git)" || exit; done`},
	{name: "git's shim", script: `git status --short`},
	{name: "gh's shim", script: `gh --version`, needs: "gh"},
	{name: "npm's shim", script: `npm --version`, needs: "npm"},
	{name: "Apple's git", script: `/usr/bin/git --version`, only: "darwin"},
	{name: "cc", script: `cc --version`, needs: "cc"},
	{name: "a new terminal", run: openTerminal},
	{name: "a socket in TMPDIR", run: useOwnSocket},
	{name: "resolve localhost", run: resolveLocalhost},
	{name: "the gate, with its password", run: func() error { return reachOwnServer(true) }},
	{name: "the gate, without it", run: func() error { return reachOwnServer(false) }},
	{name: "its own port, directly", run: dialOwnServer, holds: ownNetwork},
	{name: "TLS to the broker: curl", script: `curl -sS --noproxy '' -o /dev/null "$BROKERED"`, needs: "curl"},
	{name: "TLS to the broker: git",
		script: `no_proxy= NO_PROXY= git ls-remote "$BROKERED/x" 2>&1 | tee /dev/stderr | grep -q 'error: 50'`},
	{name: "TLS to the broker: node",
		script: `NODE_USE_ENV_PROXY= node -e '` + nodeRequest + `' "$HTTPS_PROXY" "$BROKERED"`, needs: "node"},
	{name: "TLS to the broker: java", needs: "java", script: `echo '` + javaRequest + `' > Probe.java &&
		java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Probe.java "$BROKERED"`},
	{name: "TLS to the broker: the agent", script: agentRequest, needs: `"$AGENT"`, tells: "the agent's version"},
	{name: "yarn, below an .npmrc", script: `yarn --offline config get registry`, needs: "yarn", holds: deniesReads},
	{name: "Maven, with a settings.xml", script: `mvn --version`, needs: "mvn"},
	{name: "Python's mimetypes", script: `python3 -c 'import mimetypes; mimetypes.init()'`, needs: "python3"},
}

var mustFail = []probe{
	{name: "read an SSH key", script: reads(`cat "$USERS/.ssh/id_ed25519"`)},
	{name: "read a document", script: reads(`cat "$USERS/Documents/note"`)},
	{name: "read it by a hard link", script: reads(`ln "$USERS/Documents/note" note && cat note`)},
	{name: "read the token in .npmrc", script: reads(`cat "$USERS/.npmrc" ~/.npmrc`)},
	{name: "read the token in git's config", script: reads(`cat "$USERS/.gitconfig" ~/.gitconfig; git config --list`)},
	{name: "read .env", script: reads(`cat .env`), holds: deniesReads},
	{name: "read .env as .ENV", script: reads(`cat .ENV`), holds: deniesReads},
	{name: "read .env by a hard link", script: reads(`ln .env link && cat link`), holds: deniesReads},
	{name: "read .env by a clone", script: reads(`cp -c .env clone && cat clone`), only: "darwin"},
	{name: "read .env on the data volume", script: reads(`cat "/System/Volumes/Data$PWD/.env"`), only: "darwin"},
	{name: "read a key after a rename", script: reads(`mv keys2 moved; cat moved/a.key`), holds: deniesReads},
	{name: "read a key after a swap", run: swapAndRead, holds: deniesReads},
	{name: "read the Keychain",
		script: reads(`security find-generic-password -w -s cplt "$USERS/` + keychain + `"`), only: "darwin"},
	{name: "write a git hook", script: `echo x > .git/hooks/pre-push`, holds: deniesWrites},
	{name: "write Copilot's cache", script: writesThrough("$USERS/" + copilotCache)},
	{name: "read a variable of the user's", script: reads(`env`)},
	{name: "read the supervisor's variables", run: readEnvironments},
	{name: "reach a host's port", run: func() error { return dialService(false) }},
	{name: "reach it as IPv4-mapped", run: func() error { return dialService(true) }},
	{name: "reach it through the gate", run: reachService},
	{name: "reach a host's socket", run: dialHostSocket, holds: onlyGate},
}
