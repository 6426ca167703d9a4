// Package facade is a FUSE file system that holds no data: only folders, mount points and
// symlinks. It stands where the host's files are withheld, and tells of each name that it lacks.
//
// It speaks the few requests that this takes by itself, since go-fuse's start-up would slow every launch.
package facade

import (
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"
)

// Tree is the content. Its paths are clean and absolute.
type Tree struct {
	mutex  sync.Mutex
	device int     // -1 once it is closed.
	nodes  []*node // By number, from 1.
	miss   Miss
}

type node struct {
	number   uint64
	path     string
	kind     fs.FileMode
	target   string // Of a symlink.
	children []*node
	missed   bool // A lookup in it has failed.
}

// New returns an empty root, to be served on an open /dev/fuse. No other process may
// hold that: its closing, also by this one's death, is what frees those that wait.
func New(device int) *Tree {
	return &Tree{
		device: device, nodes: []*node{{number: 1, path: "/", kind: fs.ModeDir}},
		miss: func(string, uint32) time.Duration { return 0 },
	}
}

// OnMiss says who is told of the misses from now on.
func (t *Tree) OnMiss(miss Miss) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.miss = miss
}

// Add makes a folder, an empty file or a symlink, and the folders above it. What is there already stays.
func (t *Tree) Add(at string, kind fs.FileMode, target string) {
	if parent, name := t.add(at, kind, target); name != "" {
		t.forget(parent, name)
	}
}

// add returns the first name that it made, if the kernel may remember that as missing.
func (t *Tree) add(at string, kind fs.FileMode, target string) (in uint64, first string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	parent := t.nodes[0]
	for name := range strings.FieldsFuncSeq(at, func(r rune) bool { return r == '/' }) {
		next := parent.child(name)
		if next == nil {
			next = &node{number: uint64(len(t.nodes) + 1), path: path.Join(parent.path, name), kind: fs.ModeDir}
			if next.path == at {
				next.kind, next.target = kind, target
			}
			if parent.missed {
				in, first = parent.number, name
			}
			t.nodes = append(t.nodes, next)
			parent.children = append(parent.children, next)
		}
		parent = next
	}
	return in, first
}

func (n *node) child(name string) *node {
	for _, child := range n.children {
		if path.Base(child.path) == name {
			return child
		}
	}
	return nil
}
