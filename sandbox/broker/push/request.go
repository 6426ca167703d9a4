// Package push reads and answers git's receive-pack protocol, over HTTP and SSH alike.
package push

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

const (
	maxHead    = 4 << 20 // The commands and options of one push: about 40,000 refs.
	maxCommand = 4 << 10
)

// Update is one command of a push.
type Update struct{ Old, New, Ref string }

// Creates reports whether the ref is new.
func (u Update) Creates() bool { return strings.Trim(u.Old, "0") == "" }

// Deletes reports whether the ref is to go.
func (u Update) Deletes() bool { return strings.Trim(u.New, "0") == "" }

// Request is a push of which only the start has been read.
type Request struct {
	Updates []Update
	Options []string

	capabilities []string
	source       io.Reader
	consumed     bytes.Buffer
	reader       *bufio.Reader // Copies what it takes from source to consumed.
	packed       map[string][]string
}

// Read reads a push up to its pack. It takes only what git itself sends, so
// that the server cannot find a command in it that was not judged.
func Read(source io.Reader) (*Request, error) {
	r := &Request{source: source}
	r.reader = bufio.NewReader(io.TeeReader(source, &r.consumed))
	lines := pktline.NewScanner(io.LimitReader(r.reader, maxHead))
	err := section(lines, r.command)
	if err == nil && r.has("push-options") {
		err = section(lines, func(line string) error {
			r.Options = append(r.Options, line)
			return nil
		})
	}
	if err != nil && r.consumed.Len() >= maxHead {
		err = fmt.Errorf("its list of refs is over the limit of %d MiB, so push fewer at a time", maxHead>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("cplt cannot read this push: %w", err)
	}
	return r, nil
}

func section(lines *pktline.Scanner, each func(string) error) error {
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			return nil
		}
		if err := each(strings.TrimSuffix(string(lines.Bytes()), "\n")); err != nil {
			return err
		}
	}
	return cmp.Or(lines.Err(), errors.New("it ends early"))
}

func (r *Request) command(line string) error {
	if id, ok := strings.CutPrefix(line, "shallow "); ok && isID(id) {
		return nil
	}
	line, capabilities, hasCapabilities := strings.Cut(line, "\x00")
	if line == "push-cert" {
		return errors.New("signed pushes are not supported: push with --no-signed")
	}
	if len(line) > maxCommand {
		return fmt.Errorf("a ref's name is over the limit of %d KiB", maxCommand>>10)
	}
	words := strings.Split(line, " ")
	wellFormed := len(words) == 3 && isID(words[0]) &&
		isID(words[1]) && len(words[0]) == len(words[1]) && isRef(words[2])
	if !wellFormed || hasCapabilities && len(r.Updates) > 0 {
		return fmt.Errorf("%.120q is not a ref update", line)
	}
	r.Updates = append(r.Updates, Update{words[0], words[1], words[2]})
	r.capabilities = append(r.capabilities, strings.Fields(capabilities)...)
	return nil
}

func isID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}

func isRef(ref string) bool {
	return !strings.Contains(ref, "..") &&
		!slices.ContainsFunc(strings.Split(ref, "/"), func(part string) bool { return part == "" || part[0] == '.' }) &&
		!strings.ContainsFunc(ref, func(r rune) bool { return r <= ' ' || r == '\\' || r == 0x7f })
}

func (r *Request) has(capability string) bool { return slices.Contains(r.capabilities, capability) }

// Whole returns the push from its first byte, to send on.
func (r *Request) Whole() io.Reader { return io.MultiReader(&r.consumed, r.source) }

// DefaultBranch reads it from the start of a server's list of refs. An empty repository has none.
func DefaultBranch(advertisement io.Reader) (string, error) {
	lines := pktline.NewScanner(io.LimitReader(advertisement, 1<<20))
	for lines.Scan() {
		if _, capabilities, ok := strings.Cut(string(lines.Bytes()), "\x00"); ok {
			for capability := range strings.FieldsSeq(capabilities) {
				if branch, ok := strings.CutPrefix(capability, "symref=HEAD:refs/heads/"); ok {
					return branch, nil
				}
			}
			break
		}
	}
	return "", lines.Err()
}
