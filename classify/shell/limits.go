package shell

import (
	"errors"
	"io"
	"runtime"
)

// The supervisor reads the agent's scripts, so none may exhaust its memory or its stack.
const (
	budget      = 8 << 20 // About the bytes that one command line may come to, expanded.
	commandCost = 128
	wordCost    = 16
	maxFrames   = 2000 // Some 400 commands in one && chain, or 100 brackets within each other.
)

// spend reports whether the search may go on.
func (s *search) spend(cost int) bool {
	s.spent += cost
	return s.spent <= budget
}

func (s *search) tooDeep() bool {
	var frame [1]uintptr
	return runtime.Callers(maxFrames, frame[:]) > 0 && !s.spend(budget+1)
}

// shallowReader stops the parser, which has no limit of its own on recursion.
type shallowReader struct {
	io.Reader
	*search
}

func (r shallowReader) Read(p []byte) (int, error) {
	if r.tooDeep() {
		return 0, errors.ErrUnsupported
	}
	return r.Reader.Read(p)
}
