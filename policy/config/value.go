package config

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"cplt/policy"
	"cplt/policy/defaults"
)

// Parse checks one value, or one element of a list, and returns its standard spelling.
func (k *Key) Parse(text string) (string, error) {
	value, err := k.parse(text)
	switch {
	case err == nil:
		return value, nil
	case k.Kind == URL:
		return "", fmt.Errorf("%s: %w", k.Name, err) // The text may hold a password.
	case k.Kind == Credentials:
		return "", fmt.Errorf("a row of %s %w", k.Name, err) // The text may hold a key.
	}
	return "", fmt.Errorf("%s: %.200q %w", k.Name, text, err)
}

func (k *Key) parse(text string) (string, error) {
	switch {
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }):
		return "", errors.New("holds a control character or is not UTF-8")
	case text == "" && k.IsList():
		return "", errors.New("is empty")
	case text == "" && k.Default == "":
		return "", nil
	}
	word := strings.ToLower(strings.TrimSpace(text))
	switch k.Kind {
	case Switch:
		return word, require(word == "true" || word == "false", "is not true or false")
	case Choice:
		return word, require(slices.Contains(strings.Fields(k.Choices), word), "is not one of: "+k.Choices)
	case Number:
		n, err := strconv.ParseUint(word, 10, 31)
		return strconv.FormatUint(n, 10), require(err == nil &&
			(k.Name != "proxy.port" || n <= math.MaxUint16), "is not a whole number in range")
	case Ports:
		n, err := strconv.ParseUint(word, 10, 16)
		return strconv.FormatUint(n, 10), require(err == nil && n > 0,
			"is not a port from 1 to 65535. Give each port as a value of its own")
	case Agent:
		if agent, err := defaults.AgentNamed(word); err == nil {
			return agent.Name, nil
		}
		return word, require(isAgentName(word), "is not the name of an agent") // The global config may define it.
	case URL:
		_, err := ProxyURL(text)
		return text, err
	case Hosts:
		return parseHost(word)
	case Networks:
		if strings.Contains(word, "/") && !strings.Contains(word, "://") {
			return parseSubnet(word)
		}
		return parseHost(word)
	case Names:
		return text, k.checkVariable(text)
	case Repos:
		owner, name, _ := strings.Cut(text, "/")
		return text, require(madeOf(owner, "-_") && madeOf(name, "-_."), "is not of the form owner/name")
	case Rules:
		rule, err := ParsePushRule(text)
		return formatPushRule(rule), err
	case Credentials:
		row, err := ParseCredential(text)
		return row.String(), err
	case Globs:
		return text, require(filepath.Clean(text) != "/", "would hide everything")
	}
	if k.Name == "sandbox.allow_cache_exec" {
		return text, require(filepath.IsLocal(text) && filepath.Clean(text) != ".",
			"is not the name of a folder inside the cache folder")
	}
	return text, nil
}

// ParseIn is Parse with the limits of one layer's file.
func (k *Key) ParseIn(layer policy.Layer, text string) (string, error) {
	value, err := k.Parse(text)
	if err != nil || !k.IsPath() || value == "" {
		return value, err
	}
	switch climbs := slices.Contains(strings.Split(value, "/"), ".."); {
	case climbs && (layer == policy.LayerRepo || layer == policy.LayerLocal && k.Name == "sandbox.repo_dirs"):
		err = errors.New(`holds "..". Write the path without it`)
	case layer == policy.LayerRepo && k.Kind == Globs && filepath.Clean(value) == ".":
		err = errors.New("would hide the whole repository")
	case layer == policy.LayerLocal && !IsAnchored(value):
		err = errors.New("is relative. In local config a path starts with / or ~/")
	default:
		return value, nil
	}
	return "", fmt.Errorf("%s: %.200q %w", k.Name, text, err)
}

func require(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}

// madeOf reports whether text is one or more ASCII letters, digits and runes of extra.
func madeOf(text, extra string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(extra, r)
	})
}

func parseHost(host string) (string, error) {
	host = strings.Trim(host, ".")
	if strings.Contains(host, "*") {
		return "", errors.New("holds a wildcard. A host name already covers its subdomains")
	}
	_, err := netip.ParseAddr(host)
	return host, require(err == nil || madeOf(host, "-_."), "is not a host name. Leave out the scheme, port and path")
}

func parseSubnet(text string) (string, error) {
	subnet, err := netip.ParsePrefix(text)
	if err != nil {
		return "", errors.New("is not a host name, an address or a subnet such as 10.20.0.0/16")
	}
	const widest = 7 // As in fc00::/7.
	return subnet.Masked().String(), require(subnet.Bits() >= widest,
		"is wider than any private network. Name the subnets that you need")
}

func (k *Key) checkVariable(name string) error {
	if !madeOf(name, "_") {
		return errors.New("is not a variable name")
	}
	return require(k.Name != "deny.env" || !isReserved(name), "is needed by the sandbox itself")
}

func isReserved(name string) bool {
	needed := []string{
		"PATH", "HOME", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO",
		"NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	}
	return strings.HasPrefix(name, "__CPLT_") || slices.Contains(needed, strings.ToUpper(name))
}

// ProxyURL reads the address of an upstream proxy. As with curl, the scheme may be left out.
func ProxyURL(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := url.Parse(text)
	return parsed, require(err == nil && parsed.Scheme == "http" &&
		parsed.Hostname() != "", "the form is http://[user:password@]host:port")
}

// Display returns a value as it may be printed.
func (k *Key) Display(value string) string {
	if k.Kind == URL {
		if parsed, err := ProxyURL(value); err == nil && parsed.User != nil {
			return "http://***@" + parsed.Host
		}
	}
	return value
}
