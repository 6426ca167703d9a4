package terminal

import "bytes"

const (
	bel    = 0x07
	cancel = 0x18
	esc    = 0x1b

	// maxSequence is how much of an escape sequence is kept. Only images and clipboards are longer.
	maxSequence = 4096
)

type scanState uint8

const (
	inText    scanState = iota
	inEscape            // After ESC, and any intermediate bytes.
	inControl           // After CSI.
	inString            // After OSC, DCS, APC, PM or SOS.
	inStringEnd
	inFixed // A known number of bytes is left.
)

// scanner splits a stream into text and escape sequences, as ECMA-48 does. The terminal
// libraries build their tables at start-up, which every launch would pay for.
type scanner struct {
	keyboard bool // The stream is input, which also has SS3 keys and X10 mouse reports.
	state    scanState
	left     int
	sequence []byte // The one that has begun.
}

// scan passes on each run of text and each sequence as it ends. Neither may be kept.
func (s *scanner) scan(data []byte, text, sequence func([]byte)) {
	for len(data) > 0 {
		if s.state == inText {
			n := bytes.IndexByte(data, esc)
			if n < 0 {
				text(data)
				return
			} else if n > 0 {
				text(data[:n])
			}
			s.state = inEscape
			s.sequence = append(s.sequence[:0], esc)
			data = data[n+1:]
			continue
		}
		b := data[0]
		if (s.state == inEscape || s.state == inControl) && b < ' ' {
			s.state = inText // A control character breaks the sequence off.
			sequence(s.sequence)
			continue
		}
		if s.state == inStringEnd && b != '\\' && !s.keyboard {
			s.state, s.sequence = inEscape, append(s.sequence[:0], esc) // So does another sequence.
			continue
		}
		s.sequence, data = append(s.sequence[:min(len(s.sequence), maxSequence-1)], b), data[1:]
		if s.state = s.after(b); s.state == inText {
			sequence(s.sequence)
		}
	}
}

// after returns the state that a byte of a sequence leads to.
func (s *scanner) after(b byte) scanState {
	first := len(s.sequence) == 2
	switch s.state {
	case inEscape:
		switch {
		case first && b == '[':
			return inControl
		case first && bytes.IndexByte([]byte("]P_^X"), b) >= 0:
			return inString
		case first && b == 'O' && s.keyboard:
			s.left = 1
			return inFixed
		case b < '0':
			return inEscape
		}
	case inControl:
		if s.keyboard && string(s.sequence) == "\x1b[M" {
			s.left = 3
			return inFixed
		} else if b < '@' {
			return inControl
		}
	case inString, inStringEnd:
		switch {
		case b == esc:
			return inStringEnd
		case s.state == inStringEnd && b == '\\', b == bel && s.sequence[1] == ']', b == cancel && !s.keyboard:
		default:
			return inString
		}
	case inFixed:
		if s.left--; s.left > 0 {
			return inFixed
		}
	}
	return inText
}

// controlSequence takes a CSI sequence apart.
func controlSequence(sequence []byte) (parameters []byte, final byte, ok bool) {
	last := len(sequence) - 1
	if last < 2 || sequence[1] != '[' || sequence[last] < '@' {
		return nil, 0, false
	}
	return sequence[2:last], sequence[last], true
}
