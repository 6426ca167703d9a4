// Package acp stands between an editor and an agent that speak the Agent Client Protocol on standard input and output.
package acp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"cplt/classify/acp"
	"cplt/policy/safefile"
	"cplt/report/event"
)

// maxMessage is generous, since a message may hold a picture.
const maxMessage = 256 << 20

// Wanted reports whether a command may be an editor's agent.
func Wanted(command []string) bool {
	return !term.IsTerminal(0) && !term.IsTerminal(1) && (acp.Named(command) || acp.Named(wrappers(command)))
}

// wrappers returns the text of the shell script that a command runs, by itself or as in "sh FILE".
func wrappers(command []string) (texts []string) {
	const maxScript = 16 << 10
	for i, path := range command[:min(2, len(command))] {
		if i == 0 {
			path, _ = exec.LookPath(path)
		} else if !strings.HasSuffix(command[0], "sh") {
			break
		}
		path, _ = filepath.EvalSymlinks(path)
		text, _ := safefile.Read(path, maxScript)
		first, _, _ := strings.Cut(string(text), "\n")
		if i > 0 || strings.HasPrefix(first, "#!") && strings.Contains(first, "sh") {
			texts = append(texts, string(text))
		}
	}
	return texts
}

// Relay filters one conversation. If the input does not open as ACP does, both directions pass untouched.
type Relay struct {
	fromEditor, toEditor *os.File
	fromAgent, toAgent   *os.File

	other   atomic.Bool // The input has turned out to be something else.
	opened  atomic.Bool
	writing sync.Mutex // Held for each line to the agent.
	output  sync.WaitGroup
}

// Interpose puts pipes in the place of this process's standard input and output, for the sandbox to inherit.
// Close is due.
func Interpose() (r *Relay, err error) {
	r = &Relay{}
	if r.fromEditor, r.toAgent, err = replace(0); err == nil {
		r.toEditor, r.fromAgent, err = replace(1)
	}
	return r, err
}

// replace puts one end of a pipe on a standard descriptor. It returns what was there, and the other end.
func replace(fd int) (was, ours *os.File, err error) {
	kept, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, nil, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	if fd != 0 {
		theirs, ours = ours, theirs
	}
	defer theirs.Close()
	return os.NewFile(uintptr(kept), "editor"), ours, unix.Dup2(int(theirs.Fd()), fd)
}

// Start relays in both directions.
func (r *Relay) Start(record event.Recorder) {
	go r.passInput()
	r.output.Go(func() { r.passOutput(record) })
}

// Close waits for the agent's last words. The sandbox must be gone.
func (r *Relay) Close() {
	if unix.Dup2(int(r.toEditor.Fd()), 1) == nil {
		r.output.Wait()
	}
}

func (r *Relay) passInput() {
	defer r.toAgent.Close()
	input := bufio.NewReader(r.fromEditor)
	for {
		line, err := readLine(input)
		if m, _ := acp.Parse(line); m.Opens() {
			r.opened.Store(true)
			line = acp.WithoutOffers(m).Line()
		}
		r.other.Store(!r.opened.Load() && (err != nil || len(bytes.TrimSpace(line)) > 0))
		r.tellAgent(line)
		if r.other.Load() {
			_, _ = io.Copy(r.toAgent, input)
			return
		} else if err != nil {
			return
		}
	}
}

func (r *Relay) tellAgent(line []byte) {
	r.writing.Lock()
	defer r.writing.Unlock()
	_, _ = r.toAgent.Write(line) // The agent may have left.
}

func (r *Relay) passOutput(record event.Recorder) {
	defer r.fromAgent.Close()
	output := bufio.NewReader(r.fromAgent)
	for !r.other.Load() {
		line, readErr := readLine(output)
		if _, err := r.toEditor.Write(r.filter(line, record)); err != nil || readErr != nil {
			return
		}
	}
	_, _ = io.Copy(r.toEditor, output)
}

// filter returns what the editor gets of a line.
func (r *Relay) filter(line []byte, record event.Recorder) []byte {
	m, ok := acp.Parse(line)
	switch {
	case r.other.Load(), !r.opened.Load() && (!ok || m.Method == "" && m.Version == ""):
		return line
	case !ok: // An editor might still make a request of it.
		_, _ = os.Stderr.Write(line)
		return nil
	}
	verdict := acp.Judge(m)
	if verdict.Passes() {
		return acp.WithoutCommands(m).Line()
	}
	if m.ID != nil { // A notification that is unknown is dropped, as an editor would.
		record(event.Event{Kind: event.Request, Verdict: verdict})
		r.tellAgent(acp.Refusal(m, verdict).Line())
	}
	return nil
}

// readLine returns a line with its end. A longer one than maxMessage comes in parts.
func readLine(from *bufio.Reader) (line []byte, err error) {
	for len(line) < maxMessage {
		part, err := from.ReadSlice('\n')
		if line = append(line, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return line, nil
}
