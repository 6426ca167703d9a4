package standin

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

const token = "ghp_S3cretS3cretS3cretS3cretS3cretS3cret"

var files = []string{
	`{"github-copilot":{"refresh":"` + token + `","access":"github_pat_S3cret_S3cretS3cret"}}`,
	"[remote \"origin\"]\r\n\turl = https://" + token + "@github.com/o/a.git\r\n",
	"[url \"https://me:S3cret%40x@forge.test:8443/\"]\n\tinsteadOf = https://forge.test/",
	"[http \"https://forge.test/\"]\n\textraHeader = \"PRIVATE-TOKEN: S3cret\" # why\n[http] extraheader=Authorization: basic S3cret==\n",
	"[credential]\n\thelper = \"!f() { echo password=" + token +
		"; }; f\"\n[http]\n\tproxy = http://me:p@S3cret@proxy.test:8080\n",
}

func TestConcealAndReveal(t *testing.T) {
	for _, file := range files {
		var v Vault
		hidden := v.Conceal([]byte(file))
		if strings.Contains(string(hidden), "S3cret") ||
			string(v.Conceal(hidden)) != string(hidden) || string(v.Reveal(hidden)) != file {
			t.Errorf("%q became %q, and then %q", file, hidden, v.Reveal(hidden))
		}
	}
	got := string(new(Vault).Conceal([]byte(`extraHeader = "A: b" # why`)))
	if got != `extraHeader = "A: `+In(got)+`" # why` {
		t.Errorf("git could not read %q", got)
	}
	const harmless = "url = https://me@bitbucket.org/o/a\nurl = ssh://git@host:22/o/a\n[branch \"highs_and_lows_of_it\"]\n"
	if got := new(Vault).Conceal([]byte(harmless)); string(got) != harmless {
		t.Errorf("changed what is no secret: %q", got)
	}
}

func TestAMovedStandInIsNotRevealed(t *testing.T) {
	for _, file := range files {
		var v Vault
		standIn := In(string(v.Conceal([]byte(file))))
		for _, moved := range []string{
			"https://other.test/?t=" + standIn, "https://cplt:" + standIn + "@other.test/", "x" + standIn,
		} {
			if got := v.Reveal([]byte(moved)); string(got) != moved {
				t.Errorf("%q was revealed as %q", moved, got)
			}
		}
		if next := new(Vault).Conceal(v.Reveal([]byte("note = " + standIn))); strings.Contains(string(next), "S3cret") {
			t.Errorf("the next session would see %q", next)
		}
	}
}

func FuzzRevealUndoesConceal(f *testing.F) {
	for _, file := range files {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		var v Vault
		if back := v.Reveal(v.Conceal([]byte(file))); string(back) != file {
			t.Errorf("%q came back as %q", file, back)
		}
	})
}

func TestScrubAcrossReads(t *testing.T) {
	text := "g" + token + " ghp_S3 " + strings.Repeat(token, 300) + "ghp"
	for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		for _, standIn := range []string{"x", strings.Repeat("x", 99)} {
			err := iotest.TestReader(Scrub(wrap(strings.NewReader(text)), token, standIn),
				[]byte(strings.ReplaceAll(text, token, standIn)))
			if err != nil {
				t.Errorf("%.200v", err)
			}
		}
	}
}

func BenchmarkConceal(b *testing.B) {
	file := []byte(strings.Repeat(`{"prompt": "see https://example.com/a?to=me@example.com and go on"},`+"\n", 15_000) +
		strings.Repeat("://@", 1e4))
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		new(Vault).Conceal(file)
	}
}
