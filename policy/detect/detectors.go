package detect

import (
	"slices"
	"strconv"
	"strings"
)

// A detector applies to a file that has one of its names or lies below one of
// its folders, and that passes its conditions.
type detector struct {
	tool    string
	files   []string // Base names, with at most one "*".
	folders []string // The last components of a folder's path.

	mentions []string // One of these stands outside a comment, in any case.
	depends  []string // One of these is a dependency in package.json.
	imports  string   // A Go file imports this package.

	finds []Finding
	read  func(*file) ([]Finding, error) // For findings that depend on the content.
}

func (d *detector) recognises(f *file) (bool, error) {
	if d.depends != nil {
		manifest, err := f.packageJSON()
		return slices.ContainsFunc(d.depends, manifest.dependsOn), err
	}
	if d.imports != "" {
		quoted := strconv.Quote(d.imports)
		return strings.Contains(f.text, quoted) && strings.Contains(f.code(), quoted), nil
	}
	return d.mentions == nil || f.mentions(d.mentions), nil
}

const (
	keyDocker      = "sandbox.allow_docker"
	keyCacheExec   = "sandbox.allow_cache_exec"
	githubPackages = "npm.pkg.github.com"
	githubMaven    = "maven.pkg.github.com"

	loneDockerfile = "docker build does not work without sandbox.allow_docker, " +
		"and a Dockerfile alone is no reason to allow that: build images in CI or outside cplt"
)

func detectors() []detector {
	var (
		gradle   = []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}
		jvmBuild = slices.Concat(gradle, []string{"pom.xml", "*.versions.toml"})
		node     = []string{"package.json"}
		python   = []string{"pyproject.toml", "requirements*.txt", "setup.py", "setup.cfg", "Pipfile"}
		compose  = []string{
			"compose.yml", "compose.yaml", "compose.*.yml",
			"compose.*.yaml", "docker-compose*.yml", "docker-compose*.yaml",
		}

		attach = jvmAttach("MockK and Mockito attach an agent to the test JVM")
		next   = []Finding{
			ownPorts("Turbopack's workers listen on random ports"), localhost(3000, "the Next.js dev server"),
		}
		vite = []Finding{
			ownPorts("Vite's workers listen on random ports"), localhost(5173, "the Vite dev server"),
		}
		cypress    = []Finding{ownPorts("Cypress talks to its browser on random ports")}
		playwright = []Finding{
			{Kind: Personal, Key: keyCacheExec, Value: "ms-playwright", Why: "runs Playwright's browsers on macOS"},
		}
		flyway         = postgreSQL("the migrations")
		testcontainers = []Finding{docker("Testcontainers starts containers")}
	)
	return []detector{
		{tool: "Gradle", files: gradle, finds: []Finding{
			attach, ownPorts("the Gradle daemon listens on a random port"),
		}},
		{tool: "Maven", files: []string{"pom.xml"}, finds: []Finding{attach}},
		{tool: "GitHub Packages", files: jvmBuild,
			mentions: []string{"//" + githubMaven}, finds: []Finding{registry(githubMaven)}},
		{tool: "Spring Boot", files: jvmBuild,
			mentions: []string{"org.springframework.boot", "spring-boot"}, finds: []Finding{
				localhost(8080, "the Spring Boot server"),
			}},
		{tool: "Spring Boot", files: []string{"application.yml", "application.yaml", "application.properties"},
			mentions: []string{"spring:", "spring."}, finds: []Finding{
				attach, localhost(8080, "the Spring Boot server"),
			}},
		{files: []string{"application*.yml", "application*.yaml", "application*.properties"}, read: applicationPorts},
		{tool: "Ktor", files: jvmBuild,
			mentions: []string{"io.ktor.plugin", "ktor-server", "ktor.server"}, finds: []Finding{
				localhost(8080, "the Ktor server"),
			}},
		{
			tool: "Flyway", folders: []string{"src/main/resources/db/migration", "src/main/resources/db/migrations"},
			finds: flyway,
		},
		{tool: "Flyway", files: jvmBuild, mentions: []string{"flyway-database-postgresql"}, finds: flyway},
		{tool: "Testcontainers", files: slices.Concat(jvmBuild, python, []string{"go.mod", "Cargo.toml"}),
			mentions: []string{"testcontainers"}, finds: testcontainers},
		{tool: "Testcontainers", files: node,
			depends: []string{"testcontainers", "@testcontainers/"}, finds: testcontainers},

		{tool: "Node.js", files: node, read: packageScripts},
		{tool: "Next.js", files: []string{"next.config.*"}, finds: next},
		{tool: "Next.js", files: node, depends: []string{"next"}, finds: next},
		{tool: "Vite", files: []string{"vite.config.*"}, finds: vite, read: vitePorts},
		{tool: "Vite", files: node, depends: []string{"vite"}, finds: vite},
		{files: node, depends: []string{"turbo"},
			finds: []Finding{ownPorts("Turborepo's tasks listen on random ports")}},
		{tool: "Playwright", files: []string{"playwright.config.*"}, finds: playwright},
		{tool: "Playwright", files: node,
			depends: []string{"playwright", "playwright-core", "@playwright/"}, finds: playwright},
		{tool: "Cypress", files: []string{"cypress.config.*"}, folders: []string{"cypress"}, finds: cypress},
		{tool: "GitHub Packages", files: []string{".npmrc", ".yarnrc", ".yarnrc.yml"},
			mentions: []string{"//" + githubPackages}, finds: []Finding{
				registry(githubPackages),
				warn("GitHub Packages needs a login and ~/.npmrc is withheld, " +
					"so installs get 401 until allow.registries is accepted; or install outside cplt first"),
			}},
		{files: []string{".npmrc"}, read: privateRegistries},

		{tool: "Docker Compose", files: compose,
			finds: []Finding{docker("docker compose talks to the Docker daemon")}, read: composePorts},
		{tool: "Docker", files: []string{"Dockerfile", "dockerfile", "Dockerfile.*", "*.Dockerfile", "Containerfile"},
			finds: []Finding{warn(loneDockerfile)}},

		{tool: "Python", files: python},
		{files: python, mentions: []string{"django", "flask", "fastapi", "uvicorn"},
			finds: []Finding{localhost(8000, "the Python web server")}},
		{files: python, mentions: []string{"flask"}, finds: []Finding{localhost(5000, "flask run")}},
		{tool: "Rust", files: []string{"Cargo.toml"}},
		{tool: "Go", files: []string{"go.mod"}},
		{tool: "Go", files: []string{"*_test.go"}, imports: "net/http/httptest",
			finds: []Finding{ownPorts("httptest listens on random ports")}},

		{tool: ".env files", files: []string{".env*.example", ".env*.sample", ".env*.template"}, read: secretNames},
		{files: []string{"mise.toml", ".mise.toml", "mise.*.toml", ".mise.*.toml"},
			folders: []string{".mise", ".config/mise", "mise"}, read: miseAdvice},
	}
}

func localhost(port int, why string) Finding {
	return Finding{Key: "allow.localhost", Value: strconv.Itoa(port), Why: why}
}

// ownPorts is for servers that the build itself starts. A sandbox with a network of its own needs no grant for them.
func ownPorts(why string) Finding {
	return Finding{Key: "sandbox.allow_own_ports", Value: "true", Why: why}
}

func jvmAttach(why string) Finding {
	return Finding{Key: "sandbox.allow_jvm_attach", Value: "true", Why: why}
}

func docker(why string) Finding {
	return Finding{Key: keyDocker, Value: "true", Why: why}
}

func registry(host string) Finding {
	return Finding{
		Key: "allow.registries", Value: host, Why: "cplt adds your token to downloads, and the agent never sees it",
	}
}

func warn(text string) Finding { return Finding{Kind: Warning, Why: text} }

// parsePort returns 0 for anything but a TCP port.
func parsePort(text string) int {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

// localhostPorts turns the texts that are ports into findings.
func localhostPorts(why string, texts ...string) []Finding {
	var findings []Finding
	for _, text := range texts {
		if port := parsePort(text); port != 0 {
			findings = append(findings, localhost(port, why))
		}
	}
	return findings
}
