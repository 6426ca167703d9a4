package detect

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"cplt/policy/repo"
)

type tree map[string]string

func (files tree) write(t testing.TB, save func(string) string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", os.Getenv("HOME"))
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, text := range files {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if filepath.Base(name) != ".gitignore" {
			text = save(text)
		}
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return root
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asIs(text string) string { return text }

// brief writes a setting as its last name or its element, with "?" before an
// optional one, and a warning as "!" and its first word. Personal ones are left out.
func brief(result *Result) string {
	var words []string
	for _, f := range result.Findings {
		word := strings.TrimPrefix(f.Value, "true")
		if word == "" {
			word = strings.TrimPrefix(f.Key, "sandbox.allow_")
		}
		switch {
		case f.Kind == Warning:
			words = append(words, "!"+strings.Fields(f.Why)[0])
		case f.Kind == Optional:
			words = append(words, "?"+word)
		case f.Key == "allow.ports":
			words = append(words, "out:"+word)
		case f.Kind == Proposal:
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func scanned(t testing.TB, root string) *Result {
	t.Helper()
	checkout, _ := repo.At(root)
	checkout.Root = root
	result, err := Project(checkout)
	must(t, err)
	return result
}

const (
	resources      = "src/main/resources/"
	withContainers = `{"devDependencies": {"@testcontainers/postgresql": "10"}}`
)

var projects = []struct {
	name  string
	files tree
	want  string
}{
	{"nothing", tree{"README.md": "vite next django"}, ""},
	{"Gradle", tree{"build.gradle": ""}, "jvm_attach own_ports"},
	{"Maven", tree{"pom.xml": "<project><!-- <a>testcontainers</a>\n--></project>"}, "jvm_attach"},
	{"Spring and Flyway", tree{"pom.xml": "<a>spring-boot-starter</a>", resources + "db/migration/h/V1.sql": ""},
		"5432 8080 jvm_attach out:5432"},
	{
		"Spring YAML", tree{resources + "application.yaml": "spring:\n  v: @project.version@\n  datasource:\n    url: ${DB_URL}\n---\nserver:\n  port: ${PORT:8081}\n"}, "5432 8080 8081 jvm_attach out:5432",
	},
	{
		"Spring properties", tree{resources + "application.properties": "server.port = 9000\n#server.port=1\nspring.datasource.url=jdbc:mysql://db.example.org/x"}, "8080 9000 jvm_attach out:3306",
	},
	{"a database named by variables",
		tree{resources + "application-local.yml": "url: jdbc:postgresql://${DB_HOST}:${DB_PORT}/x"}, "5432 out:5432"},
	{"-p that is no port here",
		tree{"package.json": `{"scripts": {"a": "ssh -N -p 22 host & serve -p 4000", "b": "mkdir -p 2024"}}`}, "4000"},
	{
		"local database",
		tree{resources + "application-local.yml": "url: jdbc:postgresql://localhost:5433/x",
			resources + "application-prod.yml": "url: jdbc:postgresql://a.example.org/x"}, "5433",
	},
	{
		"Ktor",
		tree{"gradle/libs.versions.toml": `a = "io.ktor:ktor-server-netty"`,
			resources + "application.yaml": "ktor:\n  deployment:\n    port: 8090"}, "8080 8090",
	},
	{"Ktor client", tree{"gradle/libs.versions.toml": `a = "io.ktor:ktor-client-cio"`}, ""},
	{
		"Testcontainers",
		tree{"build.gradle.kts": "exclude(\"**/*.txt\")\ntestImplementation(\"org.testcontainers:kafka\")\n/* */"},
		"docker jvm_attach own_ports",
	},
	{"Testcontainers in a comment",
		tree{"build.gradle.kts": "// org.testcontainers\n/*\ntestcontainers\n*/"}, "jvm_attach own_ports"},
	{"scripts", tree{"package.json": `{"scripts": {"//": ["note"], "a": "x --port=4000", "b": "PORT=4001 y -p 6006", "c": "z --port ${P:-4002}", "d": "tsc -p 2.json --port 99999", "postinstall": "x"}}`},
		"!install 4000 4001 4002 6006"},
	{"Next.js", tree{"package.json": `{"dependencies": {"next": "15"}}`}, "3000 own_ports"},
	{"Next.js config", tree{"next.config.mjs": ""}, "3000 own_ports"},
	{"like Next.js", tree{"package.json": `{"name": "next", "dependencies": {"next-tick": "1", "vitest": "1"}}`}, ""},
	{"Turborepo", tree{"package.json": `{"devDependencies": {"turbo": "2"}}`}, "own_ports"},
	{"Vite", tree{"vite.config.ts": "server: { port: 3001 } // port: 1"}, "3001 5173 own_ports"},
	{"Cypress", tree{"cypress/e2e/a.cy.js": ""}, "own_ports"},
	{"broken package.json", tree{"package.json": "{", "vite.config.js": ""}, "!skipped 5173 own_ports"},
	{"GitHub Packages", tree{".npmrc": "@o:registry=https://NPM.pkg.github.com\n"}, "!GitHub npm.pkg.github.com"},
	{"GitHub Packages in a comment",
		tree{".npmrc": "; @o:registry=https://npm.pkg.github.com\n#//npm.pkg.github.com/:a=b"}, ""},
	{
		"other registries",
		tree{".npmrc": "@a:registry=https://a.test/npm/\n//b.test/:_authToken=${T}\nregistry=https://mirror.test\n"}, "a.test b.test",
	},
	{"GitHub's Maven registry", tree{"pom.xml": "<url>https://maven.pkg.github.com/o/a</url>"},
		"jvm_attach maven.pkg.github.com"},
	{"lone Dockerfile", tree{"Dockerfile": ""}, "!docker"},
	{"Compose", tree{"Dockerfile": "", "docker-compose.dev.yml": `
x-db: &db
  ports: ["127.0.0.1:5432:5432"]
services:
  db: {<<: *db}
  empty:
  app:
    ports: !override
      - 22:22
      - 3000
      - "[::1]:6001:6001"
      - 127.0.0.1::5000
      - 53:53/udp
      - ${A:-${B:-8000}}:80/tcp
      - ${UNSET}:80
      - 9090-9091:80-81
      - 10000-20000:10000-20000
      - {target: 80, published: 8443}
      - {target: 80, published: "8444", protocol: udp}
`}, "!ports 22 5432 6001 8000 8443 9090 9091 docker"},
	{"Compose references", tree{
		"compose.yaml":  "include: [ops/more.yml, ../outside.yml]\nservices: {a: {extends: {file: ops/base.yml, service: b}}}",
		"ops/base.yml":  "services: {b: {extends: c}, c: {ports: ['1:1'], extends: b}, unused: {ports: ['2:2']}}",
		"ops/more.yml":  "include: [{path: ../compose.yaml}, {path: [last.yml]}]\nservices: {d: {ports: ['3:3']}}",
		"ops/other.yml": "services: {e: {ports: ['4:4']}}",
		"ops/last.yml":  "services: {f: {ports: ['5:5']}}",
	}, "1 3 5 docker"},
	{"broken Compose", tree{"compose.yml": "services: ["}, "!skipped docker"},
	{"Django", tree{"requirements-dev.txt": "Django==5\n# flask\n"}, "8000"},
	{"Flask", tree{"pyproject.toml": `dependencies = ["flask"]`}, "5000 8000"},
	{"Rust and Go", tree{"Cargo.toml": "", "go.mod": "", "a_test.go": `// "net/http/httptest"`}, ""},
	{"httptest", tree{"a/b/c/d/e/f_test.go": `import "net/http/httptest"`}, "own_ports"},
	{
		"env template", tree{".env": "REAL_SECRET=1", ".env.local.example": "API_KEY=\nexport db_password = x\n# OLD_TOKEN=1\n# SECRETS\nBARE_SECRET\nPORT=1\nCERT=\"a\nAAKEY==\n\"\n__CPLT_KEY=1\n"}, "API_KEY BARE_SECRET OLD_TOKEN db_password",
	},
	{"mise", tree{".config/mise/config.toml": "[tools]\nnode = '22'\n"}, "!mise"},
	{"mise without tools", tree{"mise.toml": "[tasks.tools]\nrun = 'x'\n"}, ""},

	{
		"ignored",
		tree{".gitignore": "out/\n*.yml\n!a/compose.yml", "out/pom.xml": "", "compose.yml": "", "a/compose.yml": ""},
		"?docker",
	},
	{"foreign", tree{"node_modules/a/vite.config.js": "", "vendor/a/pom.xml": "", "a/testdata/compose.yml": ""}, ""},
	{"no member", tree{"tools/package.json": withContainers}, "?docker"},
	{
		"npm member",
		tree{
			"package.json":   `{"workspaces": ["examples/*"]}`,
			"a/package.json": withContainers, "examples/b/package.json": withContainers,
		}, "docker",
	},
	{"yarn member", tree{"package.json": `{"workspaces": {"packages": ["./a/"]}}`, "a/compose.yml": ""}, "docker"},
	{"pnpm member", tree{"pnpm-workspace.yaml": "packages:\n  - 'a/**'\n", "a/b/c/compose.yml": ""}, "docker"},
	{"pnpm exclusion", tree{"pnpm-workspace.yaml": "packages: ['!a/b', 'a/*']", "a/b/compose.yml": ""}, "?docker"},
	{"Cargo member", tree{"Cargo.toml": "[workspace]\nmembers = ['c/*']", "c/a/compose.yml": ""}, "docker"},
	{"Go member", tree{"go.work": "use (\n\t./a // x\n\t./b\n)\n", "b/compose.yml": ""}, "docker"},
	{"Gradle member", tree{"settings.gradle.kts": "include(\n  \"a\",\n  \":b:c\",\n)", "b/c/compose.yml": ""},
		"docker jvm_attach own_ports"},
	{"Maven member", tree{"pom.xml": "<module>a</module>", "a/pom.xml": "org.testcontainers"}, "docker jvm_attach"},
}

func TestProject(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for how, save := range map[string]func(string) string{
		"plain":        asIs,
		"BOM and CRLF": func(text string) string { return "\ufeff" + crlf(text) },
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("\n" + crlf(text))
			return text
		},
	} {
		for _, project := range projects {
			t.Run(project.name+"/"+how, func(t *testing.T) {
				result := scanned(t, project.files.write(t, save))
				if got := brief(result); got != project.want {
					t.Errorf("got %q, want %q\n%+v", got, project.want, result.Findings)
				}
				for _, finding := range result.Findings {
					if _, ok := project.files[finding.File]; !ok {
						t.Errorf("%+v names no file of the project", finding)
					}
				}
			})
		}
	}
}

func git(t testing.TB, root, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "git init -q; "+script)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestTrackedFilesCountUnlessDeleted(t *testing.T) {
	root := tree{".gitignore": ".env*", ".env.example": "A_KEY=", "pom.xml": ""}.write(t, asIs)
	git(t, root, "git add -f .; rm pom.xml")
	if got := brief(scanned(t, root)); got != "A_KEY" {
		t.Errorf("got %q", got)
	}
}

func TestPlantedFilesAreNotRead(t *testing.T) {
	outside := tree{".env.example": "OUTSIDE_KEY=", "base.yml": "services: {a: {ports: ['1:1']}}"}.write(t, asIs)
	root := tree{
		"a/.env.example": "", "pom.xml": "", "build.gradle": "", "compose.yml": "include: [a/base.yml]",
	}.write(t, asIs)
	git(t, root,
		fmt.Sprintf("git add .; rm -r a pom.xml; ln -s %[1]q a; ln -s %[1]q/.env.example .env.sample", outside))
	must(t, syscall.Mkfifo(filepath.Join(root, "pom.xml"), 0o644))
	must(t, os.Truncate(filepath.Join(root, "build.gradle"), 1<<40))
	if got, want := brief(scanned(t, root)), strings.Repeat("!skipped ", 5)+"docker"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMiseTools(t *testing.T) {
	root := tree{
		"mise.local.toml": "tools.node = '24'",
		"mise.toml":       "[tools]\nnode = '22'\npython = ['3.12', {version = '3.13'}]\n'npm:prettier' = {os = ['linux']}",
	}.write(t, asIs)
	tools, err := MiseTools(root)
	must(t, err)
	want := []MiseTool{{"node", "24", "mise.local.toml"}, {"npm:prettier", "latest", "mise.toml"},
		{"python", "3.12", "mise.toml"}, {"python", "3.13", "mise.toml"}}
	if !slices.Equal(tools, want) {
		t.Errorf("got %v, want %v", tools, want)
	}
}

func BenchmarkCandidates(b *testing.B) {
	var paths strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&paths, "apps/app%d/src/dir%d/file%d.ts\x00", i/500, i/10, i)
	}
	for b.Loop() {
		candidates(paths.String(), detectors())
	}
}
