package secret

import (
	"slices"
	"strings"
)

// Plain reports whether a text is only words and numbers, such as people write and no generator does.
func Plain(text string) bool {
	for i := 0; i < len(text); {
		end := skip(text, i, isAlnum)
		if !plainRun(text[i:end]) {
			return false
		}
		i = end + 1
	}
	return true
}

// looksGenerated reports whether a value is one word, no address, and not plain.
func looksGenerated(value string) bool {
	return !strings.ContainsAny(value, " \t") && !strings.Contains(value, "://") && !Plain(value)
}

// plainRun judges letters and digits with nothing between them. "log4j" and "useHttpPath" are plain.
func plainRun(run string) bool {
	const longestWord, longestNumber, mostChanges, short = 24, 15, 2, 5
	parts, changes := 0, 0 // Words and numbers, and changes between the two.
	for i := 0; i < len(run); parts++ {
		end, longest := skip(run, i, isDigit), longestNumber
		if end == i {
			end, longest = endOfWord(run, i), longestWord
		}
		if i > 0 && isDigit(run[i]) != isDigit(run[i-1]) {
			changes++
		}
		if end-i > longest || unpronounceable(run[i:end]) {
			return false
		}
		i = end
	}
	isHash := len(run) >= 8 && changes > 0 && strings.Trim(run, "0123456789abcdefABCDEF") == ""
	return changes <= mostChanges && !isHash && (len(run) <= short || parts <= 2 || len(run) >= 3*parts)
}

func unpronounceable(word string) bool {
	const mostConsonants = 7
	isConsonant := func(c byte) bool { return isLetter(c) && strings.IndexByte("aeiouy", c|0x20) < 0 }
	for i := 0; i < len(word); {
		end := skip(word, i, isConsonant)
		if end-i > mostConsonants {
			return true
		}
		i = end + 1
	}
	return false
}

// referenceStarts begin a value that says where a secret is kept.
var referenceStarts = []string{
	"${", "$(", "`", "{{", "{env:", "{file:", "#{", "<%", "op://",
	"vault:", "ref+", "arn:", "env:", "file:", "classpath:",
	"process.env", "os.environ", "os.getenv", "System.getenv", "env(", "ENV[", "ENC[", "ENC(", "./", "../", "~/",
}

// isReference reports whether a value is a variable, a command, a path, or a gap to be filled in.
func isReference(value string) bool {
	first, last := at(value, 0), at(value, len(value)-1)
	switch {
	case slices.ContainsFunc(referenceStarts, func(start string) bool { return strings.HasPrefix(value, start) }):
		return true
	case first == '$' || first == '%' && last == '%' || first == '<' && strings.Contains(value, ">"):
		return isLetter(at(value, 1)) && Plain(value)
	case first == '!': // A command in git's config.
		return strings.Contains(value, " ")
	case first == '/': // Base64 may start with one too.
		folder, _, _ := strings.Cut(value[1:], "/")
		return len(folder) > 2 && skip(folder, 1, isLower) == len(folder)
	}
	return value == StandIn
}

// isSwitch reports whether a value is empty, a boolean or a small number.
func isSwitch(value string) bool {
	const switches = " true false yes no on off none null nil ~ auto always never required optional enabled disabled "
	return len(value) < 6 && skip(value, 0, isDigit) == len(value) || among(switches, strings.ToLower(value))
}

// isStock reports whether a value is a product's default password, or says that it is for tests or to be replaced.
func isStock(value string) bool {
	const defaults = " password pass secret admin root user guest sa postgres mysql " +
		"mariadb mongo redis rabbitmq minio " +
		"minioadmin pass:insta insta keycloak android changeit 123456 12345678 password123 secret123 supersecret "
	const markers = " test testing testpass testpassword testsecret dummy fake mock example sample placeholder " +
		"changeme change replace your todo xxx xxxx dev development local insecure unused "
	isPrompt := value == "Password" || strings.HasSuffix(value, " password")
	isRemark := strings.HasPrefix(value, "# ") && strings.Contains(value[2:], " ") // After an empty value.
	return among(defaults, value) || isPrompt || isRemark ||
		Plain(value) && slices.ContainsFunc(wordsOf(value), func(word string) bool { return among(markers, word) })
}
