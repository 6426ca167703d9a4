//go:build bench && linux

package bench

import (
	"os"
	"testing"

	"cplt/sandbox/sandboxtest"
)

const webServer = `go mod init m
echo 'package main; import "net/http"; func main() { panic(http.ListenAndServe("", nil)) }' > main.go`

// packages are 200 tarballs of 50 files each.
const packages = `mkdir packs; for p in $(seq 200); do
	mkdir -p package/lib; echo "{\"name\":\"p$p\",\"version\":\"1.0.0\"}" > package/package.json
	for f in $(seq 50); do echo "module.exports = '$p $f'" > package/lib/$f.js; done; tar czf packs/p$p.tgz package
done; rm -r package; echo {} > package.json; echo node_modules > .gitignore`

const crate = `cd ../B; cargo init -q --lib --name b; git add -A; git commit -qm crate; cd ../A
cargo init -q --name a; cargo add -q b --git "file://$HOME/src/B"; cargo fetch -q; rm -r ../B`

const gradleProject = `mkdir -p src/main/java; echo 'rootProject.name = "a"' > settings.gradle
echo 'plugins { id "java" }' > build.gradle; echo 'class A {}' > src/main/java/A.java`

// builds are run once on the host, which fills its caches. reset then leaves what a new checkout has.
var builds = []struct{ name, tool, project, reset, build string }{
	// The host's cache is made over an hour old, so that Go touches what it uses.
	{"Go", "", webServer, `rm server; find ~/.cache/go-build -type f -exec touch -d "3 hours ago" {} +`,
		"go build -o server"},
	{"Cargo", "", crate, "rm -r target", "cargo build -q --offline"},
	{"pnpm", "", packages + "; pnpm add --offline ./packs/*.tgz", "rm -r node_modules", "pnpm install -s --offline"},
	{"Gradle", "gradle", gradleProject, "rm -r build .gradle", "gradle -q --offline --no-daemon build"},
}

// BenchmarkFirstBuild includes the launch, with a new home each time.
func BenchmarkFirstBuild(b *testing.B) {
	for _, row := range builds {
		b.Run(row.name, func(b *testing.B) {
			w := worldWith(b, row.tool)
			w.Env = append(w.Env, "GRADLE_OPTS=-Duser.home="+w.Home)
			w.Sh(b, row.project+"; "+row.build)
			compare("First build in a new checkout: "+row.name, "ms",
				5, []contender{outside, cplt}, func(c contender) float64 {
					w.Sh(b, "cplt home clear; "+row.reset)
					return silently(b, w, c, "/bin/sh", "-c", row.build)
				})
		})
	}
}

// BenchmarkAgentStart includes the launch and the report. Copilot unpacks itself at its first start.
func BenchmarkAgentStart(b *testing.B) {
	w := worldWith(b, "copilot")
	host := contender{"outside", []string{"env", "copilot"}}
	session := contender{"cplt", []string{"cplt", "--yes", "--"}}
	w.Sh(b, "copilot --version")
	for _, start := range []struct{ title, reset string }{
		{"copilot --version, the first time under cplt", "rm -rf ~/.cache/cplt ~/.local/state/cplt"},
		{"copilot --version", "true"},
	} {
		compare(start.title, "ms", 7, []contender{host, session}, func(c contender) float64 {
			w.Sh(b, start.reset)
			return silently(b, w, c, "--version")
		})
	}
}

// worldWith has one of the toolchains that .ci/tools installs on its PATH.
func worldWith(b *testing.B, tool string) *sandboxtest.World {
	b.Setenv("PATH", sandboxtest.Tool(b, tool)+"/bin:"+os.Getenv("PATH"))
	return sandboxtest.New(b)
}
