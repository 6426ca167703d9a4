package detect

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

var (
	serverPortProperty = lazyRegexp(`(?m)^[ \t]*server\.port[ \t]*[=:][ \t]*(\d+)`)
	databaseURL        = lazyRegexp(`(?:jdbc|r2dbc):(postgresql|mysql|mariadb)://([\w.-]+)(?::(\d+))?`)
)

// applicationPorts finds the server's own port and its database's in a Spring Boot or Ktor config.
func applicationPorts(f *file) ([]Finding, error) {
	// Deployed profiles name ports and databases that are no use on a developer's machine.
	name := strings.TrimSuffix(path.Base(f.path), path.Ext(f.path))
	if !hasFolder(f.path, "src/main/resources") || name != "application" && name != "application-local" {
		return nil, nil
	}
	code := withDefaults(f.code())
	findings := localhostPorts("the application's server", captures(serverPortProperty(), code)...)

	databases := databaseURL().FindAllStringSubmatch(code, -1)
	for _, url := range databases {
		findings = append(findings, database(url[1], url[2], parsePort(url[3])))
	}
	unnamed := strings.Contains(code, "datasource") && !strings.Contains(code, "jdbc:")
	if len(databases) == 0 && (unnamed || strings.Contains(code, "dbc:postgresql:")) {
		findings = append(findings, postgreSQL("the datasource")...)
	}
	if path.Ext(f.path) == ".properties" {
		return findings, nil
	}

	type server struct{ Port string }
	// Maven fills in @name@ before the file is read as YAML, where no value may start with @.
	documents, err := yamlDocuments[struct {
		Server server
		Ktor   struct{ Deployment server }
	}](strings.ReplaceAll(code, "@", ""))
	for _, document := range documents {
		findings = append(findings,
			localhostPorts("the application's server", document.Server.Port, document.Ktor.Deployment.Port)...)
	}
	return findings, err
}

// postgreSQL proposes PostgreSQL's port both here and on other hosts, for a project that does not say where its
// database is.
func postgreSQL(user string) []Finding {
	return []Finding{
		localhost(5432, "PostgreSQL on this machine, for "+user),
		{Key: "allow.ports", Value: "5432", Why: "PostgreSQL on another host, for " + user},
	}
}

func database(driver, host string, port int) Finding {
	standard := 3306
	if driver == "postgresql" {
		standard = 5432
	}
	port = cmp.Or(port, standard)
	// A name without a dot is localhost or a Compose service.
	if !strings.Contains(host, ".") || slices.Contains([]string{"127.0.0.1", "0.0.0.0", "host.docker.internal"}, host) {
		return localhost(port, "the "+driver+" datasource")
	}
	return Finding{Key: "allow.ports", Value: strconv.Itoa(port), Why: "the " + driver + " datasource at " + host}
}
