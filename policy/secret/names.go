package secret

import (
	"slices"
	"strings"
)

// role is what a name says about its value.
type role uint8

const (
	ordinary role = iota
	suspect       // A secret unless it is plain words.
	sensitive
)

// secretEndings make a word name a secret, as in PGPASSWORD.
var secretEndings = []string{
	"password", "passwd", "passord", "passphrase", "secret", "token", "credential", "credentials",
	"apikey", "accesskey", "privatekey", "secretkey", "authkey",
}

const (
	// Words that name a secret when they come last.
	lastWords = " pass smtppass storepass keypass pwd pat authorization cookie "
	// Last words that may.
	doubtfulWords = " key keys tokens secrets auth salt sig signature pw "
	// Last words that say that the value is only about a secret.
	aboutWords = " file files path dir url uri endpoint host domain id ids name alias arn ref " +
		"version type helper command cmd " +
		"env var sock socket stdin fingerprint issuer audience algorithm user username "
	// Words before "key" that make it a secret one, or one that is none.
	secretKeys = " api access secret private account signing encryption master license app auth deploy admin client "
	openKeys   = " cache sort partition primary foreign hash range site host project gpg hot "
)

// Name reports whether the name of a setting or variable says that it holds a secret.
func Name(name string) bool { return roleOf(name) == sensitive }

// Suggests reports whether a name may stand for a secret, as "salt" and "TOKEN_FOR_CI" do.
func Suggests(name string) bool { return roleOf(name) != ordinary }

func roleOf(name string) role {
	words := wordsOf(name)
	if len(words) == 0 || slices.Contains(words, "public") || slices.Contains(words, "publishable") {
		return ordinary
	}
	last := words[len(words)-1]
	before := ""
	lower := strings.ToLower(name)
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	switch {
	case among(aboutWords, last), last == "key" && among(openKeys, before):
		return ordinary
	case lower == "signingkey" || lower == "user.signingkey": // Git's names a key, and holds none.
		return ordinary
	case lower == "passwd", strings.HasSuffix(lower, ".credential"): // Also settings of nsswitch.conf and of Java.
		return suspect
	case namesSecret(last), among(lastWords, last),
		strings.HasSuffix(lower, "_auth"), before == "auth" && last == "ident":
		return sensitive
	case last == "key" && (among(secretKeys, before) || strings.HasSuffix(name, "_KEY")):
		return sensitive
	case among(doubtfulWords, last), slices.ContainsFunc(words, namesSecret),
		before == "key" && name == strings.ToUpper(name):
		return suspect
	}
	return ordinary
}

func namesSecret(word string) bool {
	return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// wordsOf returns the words of snake_case, kebab-case, dotted or camelCase text, in lower case.
func wordsOf(text string) (words []string) {
	for i := 0; i < len(text); {
		if !isLetter(text[i]) {
			i++
			continue
		}
		end := endOfWord(text, i)
		words, i = append(words, strings.ToLower(text[i:end])), end
	}
	return words
}

// endOfWord returns the end of the word that starts with the letter at i: "HTTP" in "HTTPProxy".
func endOfWord(text string, i int) int {
	capitals := skip(text, i, isUpper)
	if capitals-i > 1 {
		if isLower(at(text, capitals)) {
			return capitals - 1
		}
		return capitals
	}
	return skip(text, capitals, isLower)
}
