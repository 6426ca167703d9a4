package redact

import "strings"

// identityNumbers masks each fødselsnummer, D-number and H-number, written as
// eleven digits or with a space or hyphen after the date.
func identityNumbers(s string) string {
	for i := 0; i < len(s); i++ {
		n := digits(s[i:])
		number := s[i : i+n]
		if rest := s[i+n:]; n == 6 && rest != "" && (rest[0] == ' ' || rest[0] == '-') && digits(rest[1:]) == 5 {
			number, n = number+rest[1:6], 12
		}
		if isIdentityNumber(number) && !inHash(s, i, i+n) {
			s, n = s[:i]+mark+s[i+n:], len(mark)
		}
		i += n
	}
	return s
}

func digits(s string) int {
	n := 0
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}

// inHash reports whether s[start:end] is part of a long hexadecimal word, such as a commit id.
func inHash(s string, start, end int) bool {
	const hex = "0123456789abcdef"
	return len(s)-len(strings.TrimRight(s[:start], hex))-len(strings.TrimLeft(s[end:], hex)) >= 32
}

func isIdentityNumber(n string) bool {
	if len(n) != 11 {
		return false
	}
	sum := func(weights ...int) (total int) {
		for i, weight := range weights {
			total += weight * int(n[i]-'0')
		}
		return total
	}
	// D-numbers add 40 to the day. Numbers issued from 2032 let the first check leave up to 3.
	day := sum(10, 1) % 40
	return 1 <= day && day <= 31 &&
		sum(3, 7, 6, 1, 8, 9, 4, 5, 2, 1)%11 <= 3 && sum(5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1)%11 == 0
}
