package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"cplt/policy"
	"cplt/policy/display"
)

// CredentialRow is one [[credentials]] table.
type CredentialRow struct {
	Env     string
	Hosts   []string // Each a name, with a port if it is not 443.
	Methods []string
	Command string
}

var credentialMethods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

// ParseCredential reads a row: env=NAME hosts=HOST methods=GET command="pass show shop".
func ParseCredential(text string) (row CredentialRow, err error) {
	var command []string
	for name, value := range pairs(text) {
		switch name {
		case "env":
			if err := row.setEnv(value); err != nil {
				return row, err
			}
		case "hosts", "host":
			for host := range strings.SplitSeq(value, ",") {
				if host, err = credentialHost(host); err != nil {
					return row, err
				}
				row.Hosts = append(row.Hosts, host)
			}
		case "methods", "method":
			for method := range strings.SplitSeq(strings.ToUpper(value), ",") {
				if !slices.Contains(credentialMethods, method) {
					return row, fmt.Errorf("has the method %.20q, which is none of %s",
						method, strings.Join(credentialMethods, ", "))
				}
				row.Methods = append(row.Methods, method)
			}
		case "command":
			command = append(command, value)
		default:
			return row, fmt.Errorf("has %.40q, which is none of env, hosts, methods and command", name)
		}
	}
	if row.Command = strings.Join(command, ""); len(command) > 1 {
		row.Command = display.Shell(command...)
	}
	switch {
	case row.Env == "":
		return row, errors.New(`names no variable. Add env = "NAME"`)
	case len(row.Hosts) == 0:
		return row, fmt.Errorf(`names no host for %s. Add hosts = ["api.example.com"]`, row.Env)
	}
	return row, nil
}

func (row *CredentialRow) setEnv(name string) error {
	switch {
	case row.Env != "":
		return errors.New("names two variables. Give each a row of its own")
	case !madeOf(name, "_"):
		return errors.New("has an env that is not the name of a variable. The key itself does not belong in config")
	case isReserved(name):
		return fmt.Errorf("names %s, which the sandbox itself needs", name)
	}
	row.Env = name
	return nil
}

// credentialHost accepts only a server that the agent cannot choose or become.
func credentialHost(text string) (string, error) {
	text = strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "https://"), "/")
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name, port = text, "443"
	}
	name = strings.TrimSuffix(name, ".")
	number, portErr := strconv.ParseUint(port, 10, 16)
	addr, notAddr := netip.ParseAddr(name)
	switch {
	case strings.ContainsAny(name, "*$?{") || strings.HasPrefix(name, "."):
		return "", fmt.Errorf("has the host %.100q, which would let the agent choose the server. "+
			"Name each host in full", text)
	case name == "localhost" || strings.HasSuffix(name, ".localhost") ||
		addr.Unmap().IsLoopback() || addr.IsUnspecified():
		return "", fmt.Errorf("has the host %.100q, where the agent could run the server itself. "+
			"Use sandbox.pass_env for that key", text)
	case notAddr != nil && (!madeOf(name, "-_.") || strings.Contains(name, "..")) || portErr != nil || number == 0:
		return "", errors.New("has a host that is not a name, or a name and a port. It is always reached by HTTPS")
	}
	return strings.TrimSuffix(net.JoinHostPort(name, strconv.FormatUint(number, 10)), ":443"), nil
}

// Credential returns the policy's form of a row.
func (row CredentialRow) Credential() policy.Credential {
	c := policy.Credential{Name: row.Env, Env: []string{row.Env}, Command: row.Command, Methods: row.Methods}
	for _, host := range row.Hosts {
		c.URLs = append(c.URLs, "https://"+host)
	}
	return c
}

func (row CredentialRow) fields() []field {
	fields := []field{{"env", []string{row.Env}, false}, {"hosts", row.Hosts, true}, {"methods", row.Methods, true}}
	if row.Command != "" {
		fields = append(fields, field{"command", []string{row.Command}, false})
	}
	return fields
}

func (row CredentialRow) String() string {
	var words []string
	for _, f := range row.fields() {
		for _, value := range f.values {
			words = append(words, formatPair(f.name, value))
		}
	}
	return strings.Join(words, " ")
}

func credentialPairs(value string) (lines []string) {
	row, _ := ParseCredential(value)
	for _, f := range row.fields() {
		if len(f.values) > 0 {
			lines = append(lines, f.String())
		}
	}
	return lines
}

// SameVariable reports whether two rows, whole or not, are for one variable.
func SameVariable(a, b string) bool {
	variable := func(row string) string {
		for name, value := range pairs(row) {
			if name == "env" {
				return value
			}
		}
		return row
	}
	return variable(a) == variable(b)
}

// JoinPairs joins a command line's arguments into one row. A value may hold spaces only if it is a command.
func JoinPairs(arguments []string) string {
	words := slices.Clone(arguments)
	for i, word := range words {
		if command, ok := strings.CutPrefix(word, "command="); ok {
			words[i] = formatPair("command", command)
		}
	}
	return strings.Join(words, " ")
}
