package host

import (
	"net/netip"
	"slices"
	"sync"

	"cplt/policy"
)

var reserved = sync.OnceValue(func() (prefixes []netip.Prefix) {
	for _, prefix := range []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"::/96", "::ffff:0:0:0/96", "64:ff9b:1::/48", "2001::/32", "fec0::/10",
	} {
		prefixes = append(prefixes, netip.MustParsePrefix(prefix))
	}
	return prefixes
})

// isPrivate reports whether an address is not on the public internet, or wraps one that is not.
func isPrivate(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	switch b := addr.As16(); {
	case [12]byte(b[:12]) == [12]byte{0, 0x64, 0xff, 0x9b}: // NAT64
		return isPrivate(netip.AddrFrom4([4]byte(b[12:])))
	case b[0] == 0x20 && b[1] == 0x02: // 6to4
		return isPrivate(netip.AddrFrom4([4]byte(b[2:6])))
	}
	return !addr.IsGlobalUnicast() || addr.IsPrivate() ||
		slices.ContainsFunc(reserved(), func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

// metadata holds the clouds' credential services that are not link-local.
var metadata = []string{"100.100.100.200", "fd00:ec2::/32", "fd20:ce::254", "192.0.0.192"}

// ordinary reports whether an address is another machine on some network, and no cloud's credential service.
func ordinary(addr netip.Addr) bool {
	return addr.IsGlobalUnicast() && !Matches(addr.String(), metadata)
}

// addressGranted reports whether the policy names a private address or its subnet. A subnet
// covers only ordinary addresses, and nothing here opens the host's loopback.
func addressGranted(p *policy.Policy, addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return !addr.IsLoopback() && !addr.IsUnspecified() && slices.ContainsFunc(p.Net.Private, func(entry string) bool {
		granted := subnet(entry)
		return granted.Contains(addr) && (granted.IsSingleIP() || ordinary(addr))
	})
}

// subnet reads an address or a subnet. For anything else it returns one that contains nothing.
func subnet(entry string) netip.Prefix {
	if addr, err := netip.ParseAddr(entry); err == nil {
		return netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
	}
	prefix, _ := netip.ParsePrefix(entry)
	return prefix
}
