package display

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		`blåbær "日本" \ �`: `blåbær "日本" \ �`, "a\x1b[2Jb": `a\x1b[2Jb`, "a\r\n\t\x00\x7f": `a\r\n\t\x00\x7f`,
		"\u202egnp.exe": `\u202egnp.exe`, "\u009b": `\u009b`, "\xff\xc3": `\xff\xc3`,
	} {
		if got := Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\x1b\u2066\xe2\x80")
	f.Fuzz(func(t *testing.T, text string) {
		got := Text(text)
		if !utf8.ValidString(got) ||
			strings.ContainsFunc(got, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) ||
			Text(got) != got {
			t.Errorf("Text(%q) = %q", text, got)
		}
	})
}

func TestTilde(t *testing.T) {
	for _, c := range [][3]string{{"/h/me", "/h/me", "~"}, {"/h/me", "/h/me/x", "~/x"},
		{"/h/me", "/h/meg", "/h/meg"}, {"/", "/etc", "/etc"}, {"", "/etc", "/etc"}} {
		if got := Tilde(c[0], c[1]); got != c[2] {
			t.Errorf("Tilde(%q, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestAShellGetsTheSameWords(t *testing.T) {
	words := []string{
		"", "a b", "it's", "$(echo x)", "`echo x`", "{a,b}", "~root", "a\nb", "æ", "=sh", "~/plain", "~/with space",
	}
	for c := byte(1); c < 128; c++ {
		words = append(words, string(c), "a"+string(c)+"b")
	}
	want := strings.ReplaceAll(strings.Join(words, "\x00")+"\x00", "~/", "/home/me/")
	for _, shell := range []string{"sh", "bash", "zsh"} {
		cmd := exec.Command(shell, "-c", `printf '%s\0' `+Shell(words...))
		if cmd.Env = []string{"HOME=/home/me"}; cmd.Err != nil {
			continue
		}
		if got, err := cmd.CombinedOutput(); string(got) != want {
			t.Errorf("%s: %v\ngot  %q\nwant %q", shell, err, got, want)
		}
	}
}
