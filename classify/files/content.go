package files

import (
	"slices"
	"strings"

	"cplt/policy/secret"
)

// Exposes reports whether a file's content has a secret that is in none of the known texts,
// such as git's version of it.
// A settings file has one where a credential is recognised, and an env file wherever a value is not plainly harmless.
func Exposes(kind Kind, content []byte, known ...[]byte) bool {
	text := decoded(content)
	if hasNew(text, known, func(string) bool { return true }) {
		return true
	}
	if kind < EnvLike {
		return false
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !harmlessLine(kind, line) && isNew(line, known) {
			return true
		}
	}
	return false
}

// HasGeneratedCredential is Exposes for a settings file, less the passwords of plain words.
func HasGeneratedCredential(content []byte, known ...[]byte) bool {
	return hasNew(decoded(content), known, func(value string) bool { return !secret.Plain(value) })
}

// HasIssuedToken counts only a token with its issuer's prefix. A JSON web token is none, since any test can sign one.
func HasIssuedToken(content []byte, known ...[]byte) bool {
	return hasNew(decoded(content), known, func(value string) bool {
		return !secret.Plain(value) && slices.ContainsFunc(secret.Find(value), func(span secret.Span) bool {
			return span.Form == secret.Token && !strings.HasPrefix(value[span.Start:], "eyJ")
		})
	})
}

// hasNew reports whether a text has a credential that counts, and that is in none of the known texts.
func hasNew(text string, known [][]byte, counts func(value string) bool) bool {
	return slices.ContainsFunc(credentials(text), func(span secret.Span) bool {
		value := text[span.Start:span.End]
		return counts(value) && isNew(value, known)
	})
}

func isNew(value string, known [][]byte) bool {
	return !slices.ContainsFunc(known, func(old []byte) bool { return strings.Contains(string(old), value) })
}

// WithStandIns returns a settings file with a stand-in for each credential.
// It is not ok where the file cannot be rewritten.
func WithStandIns(content []byte) (concealed []byte, ok bool) {
	text := string(content)
	spans := credentials(text)
	isKey := strings.HasPrefix(text, "-----BEGIN ") || strings.HasPrefix(text, puttyKey)
	return []byte(secret.Replace(text, spans, func(secret.Span, string) string { return secret.StandIn })),
		!isKey && !strings.Contains(text, "\x00")
}

const puttyKey = "PuTTY-User-Key-File"

// credentials finds the credentials in a text, but for the stock passwords of local databases and tests, which
// builds need.
func credentials(text string) []secret.Span {
	if strings.HasPrefix(text, puttyKey) {
		return []secret.Span{{End: len(text), Form: secret.PrivateKey}}
	}
	return slices.DeleteFunc(secret.InSettings(text), func(span secret.Span) bool { return span.Stock })
}

// decoded drops a byte order mark, and reads UTF-16 as far as it is ASCII.
func decoded(content []byte) string {
	text := string(content)
	for _, mark := range []string{"\ufeff", "\xff\xfe", "\xfe\xff"} {
		text = strings.TrimPrefix(text, mark)
	}
	return strings.ReplaceAll(text, "\x00", "")
}

// publicEndings end the names of variables whose generated values are no secrets.
var publicEndings = []string{
	"SHA", "SHA256", "HASH", "DIGEST", "COMMIT", "CHECKSUM",
	"REVISION", "VERSION", "TAG", "IMAGE", "_ID", "PATH", "_DIR",
}

// harmlessLine judges a line in which no credential was recognised.
func harmlessLine(kind Kind, line string) bool {
	name, value, assigns := strings.Cut(line, "=")
	if !assigns {
		name, value, assigns = strings.Cut(line, ": ")
	}
	isPublic := func(ending string) bool { return strings.HasSuffix(strings.ToUpper(strings.TrimSpace(name)), ending) }
	switch {
	case !assigns && (line[0] == '#' || kind == EnvLike): // A comment or a command.
		return secret.Plain(line) || strings.HasPrefix(line, "source_url ")
	case !assigns:
		return false
	}
	return secret.Plain(name) &&
		(secret.Plain(value) || slices.ContainsFunc(publicEndings, isPublic) && !strings.Contains(name, "PASS"))
}
