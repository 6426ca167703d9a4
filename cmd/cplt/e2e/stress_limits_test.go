//go:build stress && linux && !race

package e2e

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"cplt/sandbox/broker/githubtest"
	"cplt/sandbox/sandboxtest"
)

// capped gives each run of cplt, and all that it starts, 1 GiB of memory and 20 seconds of processor time.
const capped = `
cplt() { (ulimit -d $((1 << 20)) -t 20; exec cplt "$@"); }
bytes() { head -c $1 /dev/zero | tr '\0' "$2"; }
mkdir -p ~/.config/cplt; config=~/.config/cplt/config.toml
exec 2>&1
`

// TestStressLimits tries the rows of docs/limits.md. A script must succeed, and print a match.
func TestStressLimits(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"config at the limit", `{ printf '#'; bytes 1048000 x; } > $config; S echo ran`, "ran"},
		{"config size", `truncate -s 20G $config; ! S true`, "limit"},
		{"config keys", `seq -f 'key%g = 1' 50000 > $config; ! S true`, "2,?000"},
		{"config key length", `{ bytes 500000 k; echo ' = 1'; } > $config; ! S true`, "200"},
		{"config nesting", `{ printf 'a = '; bytes 1000000 '['; } > .cplt.toml; ! S true`, `\.cplt\.toml`},
		{"committed config", `bytes 200M '#' > .cplt.toml; git add .; git commit -qm big; rm .cplt.toml; S true || true`, "limit"},
		{"deny entries", `{ echo 'deny.paths = ['; seq -f '"**/d%g/*.txt",' 2000; echo ']'; } > .cplt.toml; mkdir $(seq 200); S echo ran`, "ran"},
		{"host list at the limit",
			`seq -f 'host%.0f.made-up-name.test' 2000000 > ~/list; cplt --blocked-domains ~/list check net host1999999.made-up-name.test || true`, "BLOCKED"},
		{"host list size", `truncate -s 20G ~/list; ! cplt --blocked-domains ~/list exec -- true`, "limit"},
		{"project file", `truncate -s 20G package.json; cplt init || true`, "limit"},
		{"git index", `truncate -s 20G .git/index; touch .env; ! S true`, "limit"},
		{"git index, grown inside",
			`touch .env; S sh -c 'truncate -s 250M .git/index; sleep 0.3; truncate -s 1000M .git/index'`, "index.*limit"},
		{"git config", `{ printf '#'; bytes 5M x; } >> .git/config; ! S true`, "limit"},
		{"git config, grown inside", `S truncate -s 5M .git/config; git status`,
			"changes were not saved"},
		{"git settings at the limit",
			`S sh -c 'seq -f "[branch \"b%g\"]merge = refs/heads/x" 1000 >> .git/config'; git config branch.b1000.merge`, "refs/heads/x"},
		{
			"git settings", `S sh -c 'seq -f "[branch \"b%g\"]merge = x" 100000 >> .git/config'; ! git config branch.b1.merge`,
			"more than 1000 settings",
		},
		{
			"nested git settings", `S sh -c 'git init -q n; seq -f "[a]k%g = 1" 200000 > n/big; mv n/big n/.git/config'; test ! -e n/.git/config`,
			"too many new settings",
		},
		{"staged submodules", `S sh -c 'seq -f "160000 $(git rev-parse HEAD) 0	m%g" 100000 | git update-index --index-info'; echo ran`, "ran"},
		{"secret file size", `truncate -s 20G big.pem; S sh -c '! test -e big.pem && echo hidden'`, "hidden"},
		{"secret files", `for n in {1..10000}; do echo $n > $n.pem; done; S sh -c '! cat 9999.pem && echo hidden'`, "hidden"},
		{"too many secret files", `seq -f %g.pem 30000 | xargs touch; ! S true`, "limit"},
		{"folder depth", `mkdir -p $(printf 'd/%.0s' {1..1500}); echo K=1 > $(printf 'd/%.0s' {1..1500}).env; cplt exec --report -c '! find . -name .env -exec cat {} + | grep K && echo hidden'`, "hidden"},
		{"command line", `S bash -c 'git version $(seq 60000)'; cplt report`, "git version"},
		{
			"script nesting", `S bash -c 'sh -n -c "$(head -c 100000 /dev/zero | tr "\0" "(")"; true' 2>/dev/null; cplt report`,
			"too intricate",
		},
		{"script expansion", `S bash -c 'bash -n -c "echo $(printf "{a,b}%.0s" {1..60})"'; cplt report`,
			"exited with 0"},
		{"alias loop", `git config alias.a b; git config alias.b a; ! S git a`, "alias"},
		{"symlink loop", `ln -s loop ~/loop; cplt --allow-read ~/loop exec -- echo ran || true`,
			"ran|symlink|symbolic"},
		{"changed file", `cplt exec --report -- truncate -s 3G huge`, "A huge"},
		{"untracked content", `truncate -s 20G huge; cplt exec --report -- true`, "huge"},
		{"ignore rules", `cplt exec --report -- sh -c 'seq -f "*%.0f*x" 700000 > .gitignore; touch $(seq -f f%g 20)'`, `\.gitignore`},
		{"proxy header", `S sh -c 'curl -si -H "X: $(head -c 100000 /dev/zero | tr "\0" x)" http://direct.test/'`, "431"},
		{"names looked up", `S python3 -c 'import socket; print(len([socket.gethostbyname("h%d.test" % n) for n in range(20000)]))'`, "20000"},
		{"published ports",
			`S python3 -c 'import socket; held = [socket.create_server(("127.0.0.1", 20000 + n)) for n in range(200)]'
			cplt report --json | grep -o '"localhost:20[0-9]*' | sort -u | wc -l`, `\b64\b`},
		{"broker body", `S sh -c 'head -c 50M /dev/zero | curl -s --data-binary @- https://api.github.com/graphql; true'`, "4 MiB|large"},
		{"broker query depth", `{ printf '{"query":"'; bytes 1M '{' | sed 's/{/{a/g'; echo '"}'; } > body; S curl -s -d @body https://api.github.com/graphql`,
			"sandbox restriction"},
		{"broker refs",
			`seq -f "$(git rev-parse HEAD) refs/heads/many$(printf "/$(bytes 200 b)%.0s" {1..15})%g" 1500 > .git/packed-refs
			! S /usr/bin/git push -q origin 'refs/heads/many*:refs/heads/many*'`, "HTTP 400|too long|limit"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, began := sandboxtest.New(t), time.Now()
			if strings.HasPrefix(c.name, "broker") {
				githubtest.New(t, w)
			}
			result := w.Try(t, capped+c.script)
			crashed := regexp.MustCompile("goroutine |out of memory|Killed").MatchString(result.Stdout)
			if result.Code != 0 || crashed || !regexp.MustCompile(c.want).MatchString(result.Stdout) {
				t.Errorf("exit %d after %v, want %q in:\n%.600s", result.Code, time.Since(began), c.want, result.Stdout)
			}
		})
	}
}
