package push

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"cplt/policy"
	"cplt/policy/repo"
)

// Past these limits an update counts as forced.
const (
	maxWalk       = 100_000
	maxCommitSize = 1 << 20
	walkTimeout   = 30 * time.Second
)

// History finds commits in a checkout, and in the pack of a push from anywhere
// else. The agent can write both, so a commit counts only if it hashes to its id.
type History struct {
	request  *Request
	checkout policy.Checkout
	git      *exec.Cmd
	ask      io.WriteCloser
	answers  *bufio.Reader
	timer    *time.Timer
}

// History starts nothing until it is asked. The checkout may be zero. Close it before Whole.
func (r *Request) History(checkout policy.Checkout) *History {
	return &History{request: r, checkout: checkout}
}

// FastForward reports whether an update's old commit is proven to be an ancestor of its new one.
func (h *History) FastForward(u Update) bool {
	seen := map[string]bool{u.New: true}
	for queue := []string{u.New}; len(queue) > 0 && len(seen) < maxWalk && !seen[u.Old]; queue = queue[1:] {
		for _, parent := range h.parents(queue[0]) {
			if !seen[parent] {
				seen[parent], queue = true, append(queue, parent)
			}
		}
	}
	return seen[u.Old]
}

func (h *History) parents(id string) []string {
	if commit := h.local(id); commitID(commit, len(id)) == id {
		return parentsOf(commit)
	}
	if h.request.packed == nil {
		h.request.packed = packedCommits(h.request.reader, len(id))
	}
	return h.request.packed[id]
}

func (h *History) local(id string) []byte {
	if h.git == nil && h.checkout.Root != "" {
		h.start()
	}
	if h.answers == nil {
		return nil
	}
	fmt.Fprintln(h.ask, id)
	header, _ := h.answers.ReadString('\n')
	if header == id+" missing\n" {
		return nil
	}
	var size int
	if _, err := fmt.Sscanf(header, id+" commit %d\n", &size); err != nil || size > maxCommitSize {
		h.answers = nil
		return nil
	}
	commit := make([]byte, size+1)
	_, _ = io.ReadFull(h.answers, commit) // A short one fails its hash.
	return commit[:size]
}

func (h *History) start() {
	h.git = repo.Open(h.checkout).Command("cat-file", "--batch")
	ask, askErr := h.git.StdinPipe()
	answers, answersErr := h.git.StdoutPipe()
	if askErr == nil && answersErr == nil && h.git.Start() == nil {
		h.ask, h.answers = ask, bufio.NewReader(answers)
		h.timer = time.AfterFunc(walkTimeout, func() { _ = h.git.Process.Kill() })
	}
}

// Close ends the git that it started.
func (h *History) Close() {
	if h.timer != nil {
		h.timer.Stop()
		_ = h.git.Process.Kill()
		_ = h.git.Wait()
	}
}

func commitID(commit []byte, digits int) string {
	hash := repo.ObjectHash("commit", int64(len(commit)), digits/2)
	hash.Write(commit)
	return hex.EncodeToString(hash.Sum(nil))
}

// parentsOf reads as git does: only the lines straight after the tree count.
func parentsOf(commit []byte) (parents []string) {
	_, rest, _ := strings.Cut(string(commit), "\n")
	for line := range strings.Lines(rest) {
		parent, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "parent ")
		if !ok || !isID(parent) {
			break
		}
		parents = append(parents, strings.Clone(parent))
	}
	return parents
}
