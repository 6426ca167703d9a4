package e2e

import (
	"testing"

	"cplt/sandbox/sandboxtest"
)

func TestClientsTrustTheBrokerWithoutAVariable(t *testing.T) {
	for program, args := range map[string]string{
		"wget":     "-qO-",
		"curl":     "-fsS",
		"java":     "Get.java",
		"chromium": "--headless --no-sandbox --disable-gpu --user-data-dir=/tmp/profile --dump-dom",
	} {
		t.Run(program, func(t *testing.T) {
			w, _ := githubWorld(t)
			path := sandboxtest.Need(t, "/usr/bin/"+program)
			mustContain(t, w.Sh(t, `
				echo 'class Get { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream().transferTo(System.out); } }' > Get.java
				S env -i HOME=/tmp PATH=/usr/bin:/bin `+path+" "+args+
				" https://api.github.com/repos/o/a"), `"full_name":"o/a"`)
		})
	}
}

func TestJavasStoreIsWholeWhenTheAgentStarts(t *testing.T) {
	t.Parallel()
	w := sandboxtest.New(t)
	sandboxtest.Need(t, "keytool")
	for range 2 { // The second launch takes the roots from its cache.
		w.Sh(t, `S /bin/cp /run/cplt/ca-java.jks store; keytool -list -v -storepass changeit -keystore store > list
			test $(grep -c '^Owner: CN=cplt session' list) = 1; test $(grep -c ^Owner: list) -gt 50`)
	}
}
