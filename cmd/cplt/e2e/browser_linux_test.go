package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

const loginPage = `"https://login.test/authorize?redirect_uri=http%3A%2F%2F127.0.0.1%3A`

func TestALoginsCallbackIsPublished(t *testing.T) {
	t.Parallel()
	s := sandboxtest.New(t).Start(t)
	serve(t, s, 45701)
	if fetch("127.0.0.1:45701") != "" {
		t.Fatal("a random port was published before any login")
	}
	contains(t, s.Try("xdg-open "+loginPage+`45701%2Fcallback"`).Stdout,
		"cplt config set --local sandbox.allow_browser true --force")
	contains(t, fetch("127.0.0.1:45701"), "# a")

	// Some listen only after they have opened the page. None may take a database's place.
	s.Try(`$BROWSER ` + loginPage + `45702"; $BROWSER ` + loginPage + `26257"`)
	serve(t, s, 45702)
	serve(t, s, 26257)
	if contains(t, fetch("127.0.0.1:45702"), "# a"); fetch("127.0.0.1:26257") != "" {
		t.Error("a database's port was published")
	}
}

func TestAllowBrowserOpensOnlyHTTPSPages(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	w.Sh(t, `mkdir ~/desktop bin; echo bad.test > ~/blocked; cplt config set proxy.blocked_domains ~/blocked
		printf '#!/bin/sh\necho "$1" | cat >> ~/opened\n' > ~/desktop/xdg-open
		printf '#!/bin/sh\ntouch ~/planted\n' | tee bin/xdg-open > bin/cat; chmod +x ~/desktop/* bin/*`)
	w.Env = append(w.Env, "PATH="+w.Dir+"/bin:"+w.Home+"/desktop:"+filepath.Dir(sandboxtest.Binary())+":/usr/bin:/bin")
	contains(t, w.Try(t, "S xdg-open https://refused.test/").Stderr, "may not open the user's browser")
	contains(t, w.Sh(t, "cplt check exec xdg-open https://refused.test/"), ": BLOCKED", "sandbox.allow_browser true")
	contains(t, w.Sh(t, "cplt --allow-browser check exec xdg-open https://login.test/"), ": ALLOWED")

	s := w.Start(t, "--allow-browser")
	for address, why := range map[string]string{
		"file:///etc/passwd": "only plain https", "http://site.test": "only plain https", "--help": "only plain https",
		"https://a@site.test": "only plain https",
		"https://bad.test/":   "is listed in", "https://localhost:8443/": "is not open",
	} {
		contains(t, s.Try("xdg-open "+address).Stdout, why)
	}
	s.Sh(`xdg-open 'https://Login.test/a b?c=$(x)&d="e"#f'`)
	sandboxtest.Eventually(t, "the page is opened, and no other", func() bool {
		opened, _ := os.ReadFile(w.Home + "/opened")
		return string(opened) == "https://login.test/a%20b?c=%24%28x%29&d=%22e%22#f\n"
	})
	out := s.Try("for i in 1 2 3 4 5 6; do xdg-open https://login.test; done").Stdout
	if strings.Count(out, "too many") != 1 {
		t.Errorf("seven pages in a minute gave: %s", out)
	}
	s.End()
	contains(t, w.Sh(t, "test ! -e ~/planted; cplt report"), "open login.test in the browser")
}
