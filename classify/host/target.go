package host

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Target is a normalised destination: a lower-case name or a canonical address, and a port.
type Target struct {
	Name string
	Port uint16
}

func (t Target) String() string { return net.JoinHostPort(t.Name, strconv.Itoa(int(t.Port))) }

// Addr returns the address of a target that is a literal.
func (t Target) Addr() (netip.Addr, bool) {
	addr, err := netip.ParseAddr(t.Name)
	return addr, err == nil
}

// Loopback reports whether the target names this machine.
func (t Target) Loopback() bool {
	if addr, ok := t.Addr(); ok {
		return addr.IsLoopback()
	}
	return within(t.Name, "localhost")
}

// Parse reads "host" or "host:port".
func Parse(authority string, defaultPort uint16) (Target, error) {
	name, port := authority, defaultPort
	if host, digits, err := net.SplitHostPort(authority); err == nil {
		number, err := strconv.ParseUint(digits, 10, 16)
		if err != nil {
			return Target{}, fmt.Errorf("%.100q has no port between 1 and 65535", authority)
		}
		name, port = host, uint16(number)
	}
	if port == 0 {
		return Target{}, fmt.Errorf("%.100q has no port between 1 and 65535", authority)
	}
	if addr, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil && addr.Zone() == "" {
		return Target{addr.Unmap().String(), port}, nil
	}
	name = strings.TrimRight(name, ".")
	if !validName(name) {
		return Target{}, fmt.Errorf("%.100q is not a host name or an IP address", authority)
	}
	return Target{strings.ToLower(name), port}, nil
}

// ParseURL reads the target of an http or https URL from its scheme and authority.
func ParseURL(scheme, authority string) (Target, error) {
	switch scheme {
	case "http":
		return Parse(authority, 80)
	case "https":
		return Parse(authority, 443)
	}
	return Target{}, fmt.Errorf("the scheme %.20q is neither http nor https", scheme)
}

// validName reports whether a name is a DNS name. 127.1 and 0x7f000001 are not, since some resolvers read them as
// addresses.
func validName(name string) bool {
	if len(name) > 253 {
		return false
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > 63 || last[0] == '-' || strings.ContainsFunc(last, notInLabel) {
			return false
		}
	}
	digits := "0123456789"
	if hex, ok := strings.CutPrefix(strings.ToLower(last), "0x"); ok {
		last, digits = hex, digits+"abcdef"
	}
	return strings.Trim(last, digits) != ""
}

func notInLabel(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

// Matches reports whether name is one of the domains or a subdomain of one. An address matches itself and its subnets.
func Matches(name string, domains []string) bool {
	if addr, err := netip.ParseAddr(name); err == nil {
		return slices.ContainsFunc(domains, func(entry string) bool { return subnet(entry).Contains(addr) })
	}
	return slices.ContainsFunc(domains, func(domain string) bool { return within(name, domain) })
}

func within(name, domain string) bool {
	rest, ok := strings.CutSuffix(name, strings.Trim(domain, "."))
	return ok && (rest == "" || rest[len(rest)-1] == '.')
}
