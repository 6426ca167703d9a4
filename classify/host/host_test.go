package host

import (
	"net/netip"
	"strings"
	"testing"

	"cplt/policy"
)

func TestName(t *testing.T) {
	blocked, err := ParseList("\ufeff# comment\r\nhttps://Bad.test:8443/path\r\n*.worse.test # why\r\n")
	if err != nil {
		t.Fatal(err)
	}
	lists := Lists{Blocked: blocked, Allowed: List{"listed.test": {}}}
	open := &policy.Policy{
		Net: policy.Net{
			Blocked: []string{"pastebin.com"}, Ports: []uint16{5432},
			Localhost: []uint16{3000}, Private: []string{"nas.local"},
		},
		Repos: []policy.Repo{{Remotes: []policy.Remote{
			{Name: "origin", URL: "https://forge.test:3443/o/a"}, {Name: "added", URL: "https://added.test:3443/o/a"},
		}}},
	}
	strict := &policy.Policy{
		Allow: policy.Allow{LocalhostAny: true},
		Net:   policy.Net{Forced: true, Allowlist: true, Allowed: []string{"github.com"}},
	}
	for p, cases := range map[*policy.Policy]map[string]string{
		open: {
			"example.com": "", "example.com:80": "", "example.com:5432": "", "example.com:22": RulePort, "1.1.1.1": "",
			"PasteBin.com.": RuleBlocklist, "a.b.pastebin.com": RuleBlocklist, "notpastebin.com": "",
			"bad.test": RuleBlockFile, "x.worse.test": RuleBlockFile, "test": "",
			"localhost:3000": "", "app.localhost:3000": "", "[::1]:3000": "",
			"127.0.0.1": RuleLocalhost, "[::ffff:127.0.0.1]:5432": RuleLocalhost,
			"169.254.169.254:80": RuleAddress, "0.0.0.0:3000": RuleAddress, "[fd00::1]": RuleAddress,
			"printer.local": RulePrivate, "nas.local": "", "forge.test:3443": "", "added.test:3443": RulePort,
		},
		strict: {
			"api.github.com": "", "x.listed.test": "", "github.com.example.com": RuleAllowlist,
			"1.1.1.1": RuleAllowlist, "localhost:3000": RuleLocalhost,
		},
	} {
		for authority, rule := range cases {
			target, err := Parse(authority, 443)
			if v := Name(p, lists, target); err != nil || v.Rule != rule || v.Passes() != (rule == "") {
				t.Errorf("%s: %+v, %v; want rule %q", authority, v, err, rule)
			}
		}
	}
}

func TestParseRefusesWhatIsNoHost(t *testing.T) {
	for _, authority := range []string{
		"", ":443", "a:0", "a:65536", "a:x", "a..b", "a b", "u@a", "a/b", "blåbær.no", "-oProxyCommand", "a\r\nb",
		"127.1", "2130706433", "0x7f000001", "0177.0.0.1", "[fe80::1%eth0]:443", strings.Repeat("a.", 130) + "b",
	} {
		if target, err := Parse(authority, 443); err == nil {
			t.Errorf("%q was read as %s", authority, target)
		}
	}
	if _, err := ParseList("ok.test\ntwo words\n"); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("a bad line gave %v", err)
	}
}

func TestResolved(t *testing.T) {
	p := &policy.Policy{Net: policy.Net{Private: []string{"intern.test"}}}
	public := netip.MustParseAddr("1.1.1.1")
	for addresses, private := range map[string]bool{
		"127.0.0.1 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 198.19.0.1 192.0.0.1 240.0.0.1 255.255.255.255 0.0.0.0 0.1.2.3 224.0.0.1": true,
		":: ::1 fd00:ec2::254 fe80::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: 2001::1 ff02::1":                                             true,
		"8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1 64:ff9b::8.8.8.8 ::ffff:8.8.8.8":                                                                        false,
	} {
		for address := range strings.FieldsSeq(addresses) {
			answers := []netip.Addr{public, netip.MustParseAddr(address)}
			if v := Resolved(p, Target{"site.test", 443}, answers); v.Passes() == private {
				t.Errorf("%s: %+v", address, v)
			}
			if v := Resolved(p, Target{"db.intern.test", 443}, answers); !v.Passes() {
				t.Errorf("%s with a grant: %+v", address, v)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("Example.COM.:8080")
	f.Add("[::ffff:1.2.3.4]:1")
	f.Fuzz(func(t *testing.T, authority string) {
		if target, err := Parse(authority, 443); err == nil {
			if again, err := Parse(target.String(), 0); again != target {
				t.Errorf("%q gave %s, and then %s, %v", authority, target, again, err)
			}
		}
	})
}

func TestAListReadsTheSameHoweverItIsSaved(t *testing.T) {
	const clean = "# list\nbad.test\n# more\nworse.test\n"
	little, big := "\xff\xfe", "\xfe\xff"
	for _, r := range strings.ReplaceAll(clean, "\n", "\r\n") {
		little, big = little+string(r)+"\x00", big+"\x00"+string(r)
	}
	for _, text := range []string{
		strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", "\u2028"), little, big,
	} {
		if list, err := ParseList(text); len(list) != 2 || !list.Has("bad.test") || !list.Has("worse.test") {
			t.Errorf("%q gave %v, %v", text, list, err)
		}
	}
}

func TestGrantedAddresses(t *testing.T) {
	p := &policy.Policy{
		Net: policy.Net{
			Allowlist: true, Allowed: []string{"site.test", "1.1"},
			Private: []string{
				"10.1.0.0/16", "192.168.1.5", "fc00::/7", "169.254.0.0/16",
				"169.254.7.7", "0.0.0.0", "127.0.0.0/8", "100.64.0.0/10",
			},
		},
		Repos: []policy.Repo{{Remotes: []policy.Remote{{Name: "origin", URL: "http://10.9.9.9:3000/o/a"}}}},
	}
	for authority, rule := range map[string]string{
		"10.1.2.3": "", "192.168.1.5:80": "", "[fd12::1]": "",
		"[::ffff:10.1.0.1]": "", "169.254.7.7": "", "10.9.9.9:3000": "",
		"10.2.0.1": RuleAddress, "192.168.1.6": RuleAddress,
		"10.9.9.9": RuleAddress, "10.1.2.3:22": RulePort, "1.1.1.1": RuleAllowlist,
		"169.254.169.254": RuleAddress, "[fd00:ec2::254]": RuleAddress,
		"100.100.100.200": RuleAddress, "0.0.0.0": RuleAddress, "127.0.0.2": RuleLocalhost,
	} {
		target, _ := Parse(authority, 443)
		if v := Name(p, Lists{}, target); v.Rule != rule || v.Passes() != (rule == "") {
			t.Errorf("%s: %+v; want rule %q", authority, v, rule)
		}
	}
	for address, passes := range map[string]bool{
		"10.1.2.3": true, "10.2.0.1": false, "127.0.0.1": false, "169.254.169.254": false,
	} {
		v := Resolved(p, Target{"site.test", 443}, []netip.Addr{netip.MustParseAddr(address)})
		if v.Passes() != passes {
			t.Errorf("a name at %s: %+v", address, v)
		}
	}
	if v := Name(p, Lists{}, Target{"169.254.169.254", 80}); v.Fix != "" {
		t.Errorf("the metadata service is offered: %s", v.Fix)
	}
}
