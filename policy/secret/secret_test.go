package secret

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// marked shows each span of a settings file as « and », or ‹ and › for a stock value.
func marked(text string) string {
	return Replace(text, InSettings(text), func(span Span, found string) string {
		if span.Stock {
			return "‹" + found + "›"
		}
		return "«" + found + "»"
	})
}

var unmark = strings.NewReplacer("«", "", "»", "", "‹", "", "›", "")

var settings = []string{
	"export API_KEY=«made-up»\nPORT=3000", "\ufeffDB_PASSWORD=«two words» # prod\r\nA=1", "# OLD_TOKEN=«made-up»",
	`STRIPE_KEY="«a\"b»"`, "SECRET_KEY_BASE=«9f2c4e1a7b3d»", "PGPASSWORD='«a\nb»' psql", "MYSQL_PWD= «made-up»",
	"//npm.example.test/:_authToken=«made-up»", "_auth=«dTpw»", `"//npm.example.test/:_authToken" "«made-up»"`,
	"npmAuthIdent: «me:made-up»", "[sendemail]\n\tsmtpPass = «made up»\n\tsmtpUser = me",
	"\textraHeader = Authorization: Basic «dTpw»",
	"extraheader = PRIVATE-TOKEN: «made-up»",
	"systemProp.https.proxyPassword=«made-up»", "signing.password=«a\\\nb»\nx=1",
	"db:\n  password: «made-up»\n  url: jdbc:postgresql://db/x?user=a&password=«made-up»&ssl=true",
	"a:\n  secret: |\n    «one\n    two»\n  b: 1",
	"password: ${DB_PASSWORD:«made-up»}", "{user: a, password: «made-up», b: 1}",
	"- name: DB_PASSWORD\n  value: «made-up»",
	`{"clientSecret": "«made-up»", "auth": "«dXNlcjpwYXNz»"}`, `api_keys = ["«k9Xq2Lm8Zr»"]`,
	"<server><password>«made-up»</password></server>", `<add key="ClearTextPassword" value="«made-up»" />`,
	"define('DB_PASSWORD', '«made-up»');", "machine a.test login me password «made-up»",
	"machine a.test\n  password «made-up»\n",
	"set -gx NPM_TOKEN «made-up»", "Server=db;Password=«made-up»;Pooling=true", `token = """«a"b»"""`,
	"index-url = https://me:«p@ss»@pypi.example.test/simple", "URL=redis://:«made/up»@cache.test:6379",
	"GOPROXY=https://a.test,https://me:«made-up»@b.test|direct",
	"url = https://«0a1b2c3d4e5f6a7b8c9d0e:x-oauth-basic»@forge.test/a",
	"x = «AKIAA1A1A1A1A1A1A1A1»", "a «glpat-made-up-made-up-made-up» b",
	"«ghp_madeup0123456789»", "j=«eyJhbGciOiJ9.eyJzdWIiOiJ9.c2ln»",
	"-----BEGIN OPENSSH PRIVATE KEY-----«\nabc\n»-----END OPENSSH PRIVATE KEY-----", "X=Bearer «0123456789abcdefgh»",

	"POSTGRES_PASSWORD=‹postgres›", "JWT_SECRET=‹test-secret›",
	"API_KEY=‹YOUR_KEY_HERE›", "postgres://app:‹app›@localhost/db",

	"//npm.example.test/:_authToken=${NPM_TOKEN}", "always-auth=true",
	"export TOKEN=$(op read op://a/b)", "TOKEN=$OTHER", "TOKEN=",
	"password: '{{ vault_password }}'", "TLS_KEY=/etc/ssl/a.key",
	"PASSWORD_FILE=secrets/db", "MAX_TOKEN=4096", `key = "terraform.tfstate"`,
	"[user]\nsigningKey = 0A1B2C3D4E5F6A7B\nemail = me@example.test",
	"[credential]\nhelper = store\nuseHttpPath = true",
	"challengePassword = ‹A challenge password›",
	"#krb5.initiate.credential=always-impersonate", "Password=<keystore-password>\\n",
	"<password><![CDATA[«made-up»]]></password>",
	"[alias]\ntoken = !gh auth token", `helper = "!f() { echo password=«made-up»; }; f"`,
	"kpasswd\t\t464/tcp", "jdk.tls.keyLimits=AES/GCM/NoPadding KeyUpdate 2^37, ChaCha20-Poly1305",
	"passwd: files systemd", "password requisite pam_deny.so",
	"PasswordAuthentication no", "token-uri: https://a.test/0a1b2c3d",
	"NEXT_PUBLIC_KEY=k9Xq2Lm8Zr", "CACHE_KEY=v1",
	"secrets:\n  db:\n    file: ./x", "keyAlias=upload", "password.encoder=bcrypt",
	"url = https://me@bitbucket.test/a", "url = ssh://git@forge.test:22/a", "registry=https://npm.test:4873/@scope/a",
	"https://oauth2:${TOKEN}@forge.test", "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----",
	"hf_hub_download_timeout_in_whole_seconds=1",
}

func TestInSettings(t *testing.T) {
	for _, want := range settings {
		if got := marked(unmark.Replace(want)); got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestPlain(t *testing.T) {
	for _, text := range []string{
		"", "http://localhost:3000/api/v1", "eu-west-1", "log4j", "i18n",
		"useHttpPath", "x86_64", "-Xmx4g", "HTTPProxy", "1.22.3", "Ærlig talt",
	} {
		if !Plain(text) {
			t.Errorf("%q is not plain", text)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	for _, alphabet := range []string{letters, letters + "+/", letters[26:], "0123456789abcdef"} {
		passed := 0
		for range 10000 {
			key := make([]byte, 32)
			for i := range key {
				key[i] = alphabet[random.IntN(len(alphabet))]
			}
			if Plain(string(key)) {
				passed++
			}
		}
		if passed > 100 {
			t.Errorf("%d of 10000 random keys of %q are plain", passed, alphabet)
		}
	}
}

func FuzzSpans(f *testing.F) {
	for _, text := range settings {
		f.Add(unmark.Replace(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, spans := range [][]Span{Find(text), InSettings(text)} {
			done := 0
			for _, span := range spans {
				if span.Start < done || span.End < span.Start || span.End > len(text) {
					t.Fatalf("%q gives %v", text, spans)
				}
				done = span.End
			}
		}
	})
}

func BenchmarkInSettings(b *testing.B) {
	for name, text := range map[string]string{
		"settings":   strings.Repeat(unmark.Replace(strings.Join(settings, "\n")), 100),
		"one line":   strings.Repeat("token=$A&key=a&x://", 20000),
		"nested":     strings.Repeat("token=${", 100000),
		"references": strings.Repeat("password:${A},", 20000),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				InSettings(text)
			}
		})
	}
}
