package terminal

import (
	"bytes"
	"slices"
	"testing"
)

const ctrlBracket = 0x1d

func keysIn(t *testing.T, reads ...string) (keys []Key) {
	var k keyboard
	for _, data := range reads {
		var parts []byte
		k.read([]byte(data), false, func(raw []byte, key Key) {
			if parts = append(parts, raw...); key != noKey {
				keys = append(keys, key)
			}
		})
		if string(parts) != data {
			t.Errorf("%q was passed on as %q", data, parts)
		}
	}
	return keys
}

func TestKeysAreReadInEachEncoding(t *testing.T) {
	for input, want := range map[string]Key{
		"\x1d": ctrlBracket, "\x1b[93;5u": ctrlBracket, "\x1b[93;5:1u": ctrlBracket, "\x1b[93;133u": ctrlBracket,
		"\x1b[229::93;5u": ctrlBracket, "\x1b[27;5;93~": ctrlBracket, "\x1b\x1d": ctrlBracket,
		"s": 's', "\x1b[115u": 's', "\x1b[115;1:1;115u": 's',
		"\x1b": Escape, "\x1b[27u": Escape, "\x1b[A": Up, "\x1bOB": Down, "\x1b[1;1:1B": Down,
	} {
		if got := keysIn(t, input); !slices.Equal(got, []Key{want}) {
			t.Errorf("%q gave %v, want %v", input, got, want)
		}
	}
}

// The agent can make a terminal send these, so no byte of them may count as a key, however the reads fall.
func TestRepliesAndPastesAreNoKeys(t *testing.T) {
	for _, input := range []string{
		"\x1b]11;rgb:aaaa/aaaa/aaaa\x1b\\", "\x1b]l\x1dsa\x07", "\x1bP1$r\x1ds\x1b\\", "\x1b_Gi=1;\x1b[93;5us\x1b\\",
		"\x1b[0n", "\x1b[?1;2$y", "\x1b[M sa", "\x1b[200~\x1dsy\x1b[201~", "\x1b[93;5:3u", "\x1b[93;7u",
	} {
		for cut := 2; cut <= len(input); cut++ {
			if got := keysIn(t, input[:cut], input[cut:], "q"); !slices.Equal(got, []Key{'q'}) {
				t.Errorf("%q, cut at %d, gave %v", input, cut, got)
			}
		}
	}
}

func TestOnlyDrawingIsPlayedAgain(t *testing.T) {
	const output = "before\x1b[?1049h\x1b[6n\x1b[2;3H\x1b[1mø\a\x1b]52;c;?\a\x1b[>1u\x1b[cx\x1b[3"
	for cut := range len(output) {
		var p picture
		p.follow([]byte(output[:cut]))
		p.follow([]byte(output[cut:]))
		got, whole := p.uncover()
		want := "\x1b[2J\x1b[2;3H\x1b[1møx\x1b[?2026l\x1b[?25h\x1b[3"
		if !whole || !bytes.HasSuffix(got, []byte(want)) {
			t.Fatalf("cut at %d: %q", cut, got)
		}
	}
}

func FuzzStreams(f *testing.F) {
	f.Add("\x1b[?1049h\x1b]8;;x\x1b\\a\x1b", "[93;5u\x1b[M")
	f.Fuzz(func(t *testing.T, first, second string) {
		keysIn(t, first, second)
		var p picture
		p.follow([]byte(first))
		p.follow([]byte(second))
		p.uncover()
	})
}
