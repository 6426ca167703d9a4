package e2e

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"cplt/policy/display"
	"cplt/sandbox/broker/githubtest"
	"cplt/sandbox/sandboxtest"
)

func githubWorld(t *testing.T) (*sandboxtest.World, *githubtest.Server) {
	t.Helper()
	t.Parallel()
	sandboxtest.Need(t, "curl")
	w := sandboxtest.New(t)
	return w, githubtest.New(t, w)
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// forbiddenRequests returns curl's arguments for each line of the table, by the setting that it names.
func forbiddenRequests(t *testing.T) map[string][]string {
	table, err := os.ReadFile(sandboxtest.Testdata("commands", "broker", "forbidden.txt"))
	if err != nil {
		t.Fatal(err)
	}
	requests := map[string][]string{}
	for line := range strings.Lines(string(table)) {
		words := append(strings.SplitN(strings.TrimSpace(line), " ", 4), "")
		if len(words) < 4 || words[0] == "#" {
			continue
		}
		args := []string{"-X", words[1], "https://" + words[2]}
		body := words[3]
		if strings.HasPrefix(body, "query") || strings.HasPrefix(body, "mutation") || strings.HasPrefix(body, "{ ") {
			encoded, _ := json.Marshal(map[string]string{"query": body})
			body = string(encoded)
		}
		if body != "" {
			args = append(args, "-d", body)
		}
		requests[words[0]] = append(requests[words[0]], display.Shell(args...))
	}
	return requests
}

func TestForbiddenRequestsNeverReachTheServer(t *testing.T) {
	table := forbiddenRequests(t)
	all := slices.Concat(table["default"], table["writes"], table["always"])
	const guardsOff = "--no-gh-guard --no-git-guard --no-npm-guard"
	for _, c := range []struct {
		name, setup, flags, token string
		requests                  []string
		reach                     bool
	}{
		{name: "by default", token: "$GH_TOKEN", requests: all},
		{name: "with a token of the agent's own", token: githubtest.DeviceToken, requests: all},
		{name: "with API writes on", setup: "cplt config set gh_guard.allow_api_write true --force",
			token: "$GH_TOKEN", requests: all[len(table["default"]):]},
		{name: "with the guards off", flags: guardsOff, token: "$GH_TOKEN", requests: table["always"]},
		{name: "API writes on lets some through", setup: "cplt config set gh_guard.allow_api_write true --force",
			token: "$GH_TOKEN", requests: table["default"], reach: true},
		{name: "guards off lets most through", flags: guardsOff,
			token: "$GH_TOKEN", requests: table["writes"], reach: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, hub := githubWorld(t)
			options := `-sS -g --path-as-is -w '\n@@\n' -H "Authorization: token ` + c.token + `" `
			script := "curl " + options + strings.Join(c.requests, " --next "+options)
			answers := strings.Split(
				w.Sh(t, c.setup+"\ncplt "+c.flags+" exec -- sh -c "+display.Shell(script)), "\n@@\n")
			for i, request := range c.requests {
				refused := strings.Contains(answers[i], "sandbox restriction") ||
					strings.Contains(answers[i], "cplt cannot read")
				if refused == c.reach {
					t.Errorf("%s\nanswer: %s", request, answers[i])
				}
			}
			reached := slices.DeleteFunc(slices.Collect(strings.Lines(hub.Log())), func(line string) bool {
				return strings.HasPrefix(line, "CONNECT") || strings.Contains(line, " query nodes ")
			})
			if c.reach && len(reached) != len(c.requests) || !c.reach && len(reached) > 0 {
				t.Errorf("of %d requests, these %d reached the server:\n%s",
					len(c.requests), len(reached), strings.Join(reached, ""))
			}
		})
	}
}

func TestNoSecretCanBeReadInside(t *testing.T) {
	w, hub := githubWorld(t)
	sandboxtest.Need(t, "gh")
	hub.Handle("api.github.com/repos/o/a/contents/echo", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		fmt.Fprintln(w, "login", githubtest.Login(r), r.Header.Get("Authorization"))
	})
	w.Env = append(w.Env, "GITHUB_TOKEN="+githubtest.PackagesToken,
		"MY_TOKEN="+githubtest.Token, "PASSWORD="+githubtest.ForgePassword)
	out := w.Sh(t, `
		mkdir -p ~/.config/gh ~/.copilot ~/.local/share/opencode ~/.ssh
		printf 'github.com:\n  user: tester\n  oauth_token: %s\n' $GH_TOKEN > ~/.config/gh/hosts.yml
		echo "//npm.pkg.github.com/:_authToken=$GH_TOKEN" > ~/.npmrc
		echo "https://u:$GH_TOKEN@github.com" > ~/.git-credentials
		echo $PASSWORD > ~/.ssh/id_ed25519
		echo "{\"token\":\"$GH_TOKEN\"}" | tee ~/.copilot/config.json > ~/.local/share/opencode/auth.json
		git remote set-url origin https://x-access-token:$GH_TOKEN@github.com/o/a.git
		git config --global url.https://u:$PASSWORD@forge.test/.insteadOf https://forge.test/
		git config --global http.https://ghe.test/.extraHeader "Authorization: Bearer $GH_TOKEN"
		unset PASSWORD; cp -R $HUB/o/a.git $HUB/o/private.git
		cat > look.sh <<-'END'
			env; cat /proc/*/environ /proc/*/cmdline; git config --list; git remote -v
			gh auth token; gh auth status --show-token
			echo url=https://github.com | git credential fill
			curl -si --compressed -H "Authorization: token $MY_TOKEN" https://api.github.com/repos/o/a/contents/echo https://api.github.com/repos/o/a
			curl -si -u "u:$GH_TOKEN" https://api.github.com/repos/o/a/contents/echo
			curl -s -d x https://github.com/login/oauth/access_token
			find ~ /run /tmp "$TMPDIR" -type f ! -name cplt -exec cat {} +
			git push origin feat:new && git ls-remote https://forge.test/o/private.git && git ls-remote https://ghe.test/o/private.git && echo all three answered
		END
		mkdir ../bin; printf '#!/bin/sh\nsh look.sh 2>&1\n' | tee ../bin/copilot > ../bin/opencode; chmod +x ../bin/*
		PATH=$PATH:~/src/bin
		cplt --inherit-env --agent copilot --yes --quiet
		cplt --pass-env MY_TOKEN --agent opencode --yes --quiet`)
	for line := range strings.Lines(out) {
		if strings.Contains(line, githubtest.Marker) ||
			strings.Contains(line, base64Of("x-access-token:"+githubtest.Token)) {
			t.Errorf("leaked: %.300q", line)
		}
	}
	mustContain(t, out, "login token token gho_cplt", "login token Basic",
		`{"token":"gho_cplt`, `"access_token":"gho_cplt`, "password=gho_cplt", "all three answered")
	mustContain(t, hub.Log(), "git-receive-pack auth=token",
		"forge.test/o/private.git/git-upload-pack auth=forge", "ghe.test/o/private.git/git-upload-pack auth=token")
}

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestTheTokenGoesOnlyToItsOwnHost(t *testing.T) {
	w, hub := githubWorld(t)
	w.Sh(t, `
		git -C ../B remote set-url origin https://forge.test/o/b.git
		cplt --repo-dir ../B exec -- sh -c 'for url in ok.test/ forge.test/o/b.git/info/refs github.com/settings npm.pkg.github.com/@o/lib raw.githubusercontent.com/o/a/main/x; do
			curl -s -H "Authorization: token $GH_TOKEN" https://$url; done; curl -s -H "Authorization: token $GH_TOKEN" http://api.github.com:443/user http://api.github.com/user'`)
	for line := range strings.Lines(hub.Log()) {
		if strings.Contains(line, "auth=token") != strings.Contains(line, "GET raw.githubusercontent.com") {
			t.Errorf("wrong credential: %s", line)
		}
	}
	mustContain(t, hub.Log(), "GET ok.test/ auth=bad", "GET forge.test/o/b.git/info/refs auth=none",
		"GET github.com/settings auth=none", "GET api.github.com/user auth=bad")
}

func TestCopilotStreamsUnbuffered(t *testing.T) {
	w, hub := githubWorld(t)
	seen := make(chan struct{})
	hub.Handle("POST api.individual.githubcopilot.com/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: %s\n\n", githubtest.Login(r))
		w.(http.Flusher).Flush()
		<-seen // The stream ends only once its first event has come through.
		fmt.Fprint(w, "data: [DONE]\n\n")
	})
	cmd := w.Command("cplt", "exec", "--", "sh", "-c",
		`curl -sN -m 20 -H "Authorization: Bearer $(printenv GH_TOKEN)" -d {} https://api.individual.githubcopilot.com/chat/completions`)
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	first, _ := bufio.NewReader(stdout).ReadString('\n')
	close(seen)
	if err := cmd.Wait(); err != nil || first != "data: token\n" {
		t.Errorf("first event %q, %v", first, err)
	}
}

func TestAFailedWriteIsNotRetriedOrCalledARefusal(t *testing.T) {
	w, hub := githubWorld(t)
	var writes atomic.Int32
	hub.Handle("POST api.github.com/repos/o/a/labels", func(http.ResponseWriter, *http.Request) {
		writes.Add(1)
		panic(http.ErrAbortHandler)
	})
	hub.Handle("POST api.github.com/graphql", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	out := w.Sh(t, `head -c 5000000 /dev/zero > big
		cplt --proxy-log ../p.log exec -- sh -c 'c() { curl -s -w " %{http_code}\n" -H "Authorization: token $GH_TOKEN" "$@"; }
			c https://api.github.com/user
			c -X POST -H "Idempotency-Key: 1" https://api.github.com/repos/o/a/labels
			c -d "{\"query\":\"mutation { closeIssue(input: {issueId: 1}) { id } }\"}" https://api.github.com/graphql
			c --data-binary @big https://api.github.com/graphql'
		cat ../p.log`)
	mustContain(t, out, "The sandbox allows this request.\"}\n 502",
		"503 Service Unavailable when asked which repository", " 413", "POST api.github.com:443 CONNECT-FAIL")
	lookups := strings.Count(hub.Log(), "graphql")
	if writes.Load() != 1 || strings.Contains(out, "restriction") || lookups > 1 {
		t.Errorf("%d writes and %d GraphQL requests, with:\n%s", writes.Load(), lookups, out)
	}
}

func TestEveryRuntimeTrustsTheBroker(t *testing.T) {
	const url = "https://api.github.com/repos/o/a"
	for program, source := range map[string]string{
		"python3 get.py": `import urllib.request as u; print(u.urlopen("` + url + `").read())`,
		"node get.js":    `fetch("` + url + `").then(r => r.text()).then(console.log)`,
		"java Get.java": `class Get { public static void main(String[] a) throws Exception { new java.net.URL("` +
			url + `").openStream().transferTo(System.out); } }`,
	} {
		name, file, _ := strings.Cut(program, " ")
		t.Run(name, func(t *testing.T) {
			w, _ := githubWorld(t)
			sandboxtest.Need(t, name)
			if err := os.WriteFile(filepath.Join(w.Dir, file), []byte(source), 0o644); err != nil {
				t.Fatal(err)
			}
			mustContain(t, w.Sh(t, "cplt --proxy-log ../p.log exec -- "+program+"; cat ../p.log"),
				`"full_name":"o/a"`, "CONNECT api.github.com:443 CONNECTED")
		})
	}
}

func TestJavaKeepsTheRootsThatOnlyItHad(t *testing.T) {
	for name, setup := range map[string]string{
		"in the JDK":     `export JAVA_HOME=~/jdk; mkdir -p ~/jdk/lib/security; import ~/jdk/lib/security/cacerts -J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE`,
		"in its options": `import ~/roots -storetype JKS; export JAVA_TOOL_OPTIONS="-Djavax.net.ssl.trustStore=$HOME/roots -Djavax.net.ssl.trustStorePassword=made-up"`,
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := githubWorld(t)
			sandboxtest.Need(t, "keytool")
			mustContain(t, w.Sh(t, `
				import() { keytool -importcert -noprompt -file $SSL_CERT_FILE -storepass made-up -keystore "$@"; }
				`+setup+`
				unset SSL_CERT_FILE GIT_SSL_CAINFO
				echo 'class Get { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream().transferTo(System.out); } }' > Get.java
				S java Get.java https://ok.test/`), "hello from ok.test")
		})
	}
}
