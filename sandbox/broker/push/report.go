package push

import (
	"bytes"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

func (r *Request) multiplexed() bool { return r.has("side-band-64k") }

// Rejection is a server's answer that no ref was updated. It has a reason for each update, and a message to show.
func (r *Request) Rejection(reasons []string, message string) []byte {
	var status, framed bytes.Buffer
	lines := pktline.NewEncoder(&status)
	_ = lines.EncodeString("unpack ok\n") // Writes to memory, within the size of a line.
	for i, update := range r.Updates {
		_ = lines.Encodef("ng %s %.900s\n", update.Ref, reasons[i])
	}
	_ = lines.Flush()
	if !r.multiplexed() {
		return status.Bytes()
	}
	bands := sideband.NewMuxer(sideband.Sideband, &framed)
	_, _ = bands.WriteChannel(sideband.ProgressMessage, []byte(message))
	_, _ = bands.Write(status.Bytes())
	_ = pktline.NewEncoder(&framed).Flush()
	return framed.Bytes()
}

// Abort is an answer that makes git show a message and give up.
func Abort(message string) []byte {
	var framed bytes.Buffer
	_, _ = sideband.NewMuxer(sideband.Sideband64k, &framed).WriteChannel(sideband.ErrorMessage, []byte(message))
	return framed.Bytes()
}

// Answer keeps the start of a server's answer as it passes.
type Answer struct{ data bytes.Buffer }

func (a *Answer) Write(p []byte) (int, error) {
	if a.data.Len() < maxHead {
		a.data.Write(p)
	}
	return len(p), nil
}

// Failures gives, for each update, why the server did not make it, or "".
func (r *Request) Failures(answer *Answer) []string {
	var status io.Reader = &answer.data
	if r.multiplexed() {
		status = sideband.NewDemuxer(sideband.Sideband64k, status)
	}
	results := map[string]string{}
	for lines := pktline.NewScanner(status); lines.Scan(); {
		word, rest, _ := strings.Cut(strings.TrimSuffix(string(lines.Bytes()), "\n"), " ")
		switch ref, reason, _ := strings.Cut(rest, " "); word {
		case "ok":
			results[ref] = ""
		case "ng":
			results[ref] = "the server rejected it: " + reason
		}
	}
	failures := make([]string, len(r.Updates))
	for i, update := range r.Updates {
		var reported bool
		failures[i], reported = results[update.Ref]
		if !reported {
			failures[i] = "the server did not confirm it"
		}
	}
	return failures
}
