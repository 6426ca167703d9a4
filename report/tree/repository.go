package tree

import (
	"path/filepath"
	"strconv"
	"sync"
)

// repository is what the worktrees of one repository have in common, so that it is read once for all of them.
type repository struct {
	dir     string
	objects heldObjects
	held    sync.Once

	atLaunch, atEnd sharedRefs

	mu      sync.Mutex
	reflogs map[string]string // By the name of a worktree's HEAD, as the session left them.
}

func (b *baseline) repository() *repository {
	s := b.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.repositories == nil {
		s.repositories = map[Path]*repository{}
	}
	if s.repositories[b.CommonDir] == nil {
		s.repositories[b.CommonDir] = &repository{dir: string(b.CommonDir), reflogs: map[string]string{}}
	}
	return s.repositories[b.CommonDir]
}

func (r *repository) holdObjects() {
	r.held.Do(func() { r.objects.hold(filepath.Join(r.dir, "objects")) })
}

// reflog returns a line for each move of a worktree's HEAD: the commit, when it was and what did it.
func (b *baseline) reflog(head string) string {
	r := b.repository()
	r.mu.Lock()
	defer r.mu.Unlock()
	if out, known := r.reflogs[head]; known {
		return out
	}
	out, err := b.walk("", "log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs",
		"--max-count="+strconv.Itoa(10*CommitLimit), head, "--")
	if err == nil { // A failure may be this worktree's alone.
		r.reflogs[head] = out
	}
	return out
}
