package standin

import (
	"bytes"
	"io"
)

// Scrub replaces a secret in a stream. It holds back only what may be the
// start of the secret, so a stream of events is not delayed.
func Scrub(source io.Reader, secret, standIn string) io.Reader {
	return &scrubber{source: source, secret: []byte(secret), standIn: []byte(standIn)}
}

type scrubber struct {
	source          io.Reader
	secret, standIn []byte
	ready, held     []byte
	err             error
}

func (s *scrubber) Read(p []byte) (int, error) {
	for len(s.ready) == 0 && s.err == nil && len(p) > 0 {
		var n int
		n, s.err = s.source.Read(p)
		s.held = append(s.held, p[:n]...)
		if bytes.Contains(s.held, s.secret) {
			s.held = bytes.ReplaceAll(s.held, s.secret, s.standIn)
		}
		cut := len(s.held)
		if s.err == nil {
			cut = max(0, cut-len(s.secret)+1)
			for !bytes.HasPrefix(s.secret, s.held[cut:]) {
				cut++
			}
		}
		n = copy(p, s.held[:cut])
		s.ready = append(s.ready, s.held[n:cut]...)
		s.held = append(s.held[:0], s.held[cut:]...)
		if n > 0 {
			return n, nil
		}
	}
	if len(s.ready) == 0 {
		return 0, s.err
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}
