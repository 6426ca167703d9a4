package terminal

import (
	"bytes"
	"unicode/utf8"
)

// maxDrawing bounds what is kept to draw the alternate screen again.
const maxDrawing = 1 << 20

// picture follows the agent's output, to put its screen back after cplt has shown its own.
// The terminal keeps the main screen. The alternate one is drawn again from what drew it.
type picture struct {
	scanner
	alternate    bool
	cursorHidden bool
	margins      []byte // The sequence that last set them.
	drawing      []byte
	overflowed   bool
	rune         []byte // The start of a character that the output ended in.
}

func (p *picture) follow(output []byte) {
	p.rune = p.rune[:0]
	p.scan(output, p.keepText, p.apply)
	for i := len(output) - 1; p.state == inText && i >= max(len(output)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(output[i]) {
			if !utf8.FullRune(output[i:]) {
				p.rune = append(p.rune, output[i:]...)
			}
			break
		}
	}
}

// unfinished returns the start of the character or sequence that the output ended in.
func (p *picture) unfinished() []byte {
	if p.state != inText {
		return p.sequence
	}
	return p.rune
}

func (p *picture) keep(output []byte) {
	if p.overflowed = p.overflowed || p.alternate && len(p.drawing)+len(output) > maxDrawing; p.overflowed {
		p.drawing = nil
	} else if p.alternate {
		p.drawing = append(p.drawing, output...)
	}
}

// apply keeps only sequences that draw. A question would be answered twice.
func (p *picture) apply(sequence []byte) {
	parameters, final, isControl := controlSequence(sequence)
	plain := len(bytes.Trim(parameters, "0123456789;:")) == 0
	switch {
	case isControl && (final == 'h' || final == 'l') && bytes.HasPrefix(parameters, []byte("?")):
		for mode := range bytes.SplitSeq(parameters[1:], []byte(";")) {
			p.setMode(string(mode), final)
		}
	case isControl && plain && final == 'J' && string(parameters) == "2" && p.overflowed:
		p.overflowed = false
		p.keep(append([]byte("\x1b[H"), p.margins...))
	case isControl && plain && bytes.IndexByte([]byte("@ABCDEFGHIJKLMPSTXZ`abdefhlmrsu"), final) >= 0:
		if final == 'r' {
			p.margins = append(p.margins[:0], sequence...)
		}
		p.keep(sequence)
	case string(sequence) == "\x1bc":
		*p = picture{}
	case len(sequence) > 1 && bytes.IndexByte([]byte("78DEM()"), sequence[1]) >= 0,
		bytes.HasPrefix(sequence, []byte("\x1b]8;")) && len(sequence) < maxSequence:
		p.keep(sequence)
	}
}

func (p *picture) setMode(mode string, final byte) {
	switch mode {
	case "25":
		p.cursorHidden = final == 'l'
	case "6", "7":
		p.keep([]byte("\x1b[?" + mode + string(final)))
	case "47", "1047", "1049":
		p.alternate, p.drawing, p.overflowed = final == 'h', nil, false
	}
}

// cover returns what makes room for another screen, whatever state the agent has left the terminal in.
func (p *picture) cover() []byte {
	out := []byte("\x18\x1b\\\x1b[?2026l") // End any sequence, and any hold on drawing.
	if !p.alternate {
		out = append(out, "\x1b[?1049h"...)
	}
	return append(out, "\x1b[r\x1b(B\x0f\x1b[0m\x1b[?25l\x1b[2J"...)
}

// uncover returns what undoes cover. If it is not whole, the agent has to draw again.
func (p *picture) uncover() (out []byte, whole bool) {
	out = append(out, "\x1b[0m"...)
	switch {
	case !p.alternate:
		out = append(append(out, p.margins...), "\x1b[?1049l"...)
	case p.overflowed:
		out = append(append(out, "\x1b[2J"...), p.margins...)
	default:
		drawing := p.drawing[:len(p.drawing)-min(len(p.rune), len(p.drawing))]
		out = append(out, "\x1b[?2026h\x1b[H\x1b[2J"...)
		out = append(out, drawing...)
		out = append(out, "\x1b[?2026l"...)
	}
	if !p.cursorHidden {
		out = append(out, "\x1b[?25h"...)
	}
	return append(out, p.unfinished()...), !p.overflowed
}

// keepText records the alternate screen's text for a redraw, without the bell, which must not ring twice.
func (p *picture) keepText(text []byte) {
	if p.alternate {
		for part := range bytes.SplitSeq(text, []byte{bel}) {
			p.keep(part)
		}
	}
}
