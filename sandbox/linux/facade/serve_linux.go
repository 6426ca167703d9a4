package facade

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// The requests and structures are those of linux/fuse.h, at version 7.31.
const (
	opLookup      = 1
	opForget      = 2
	opGetattr     = 3
	opReadlink    = 5
	opOpen        = 14
	opStatfs      = 17
	opInit        = 26
	opReaddir     = 28
	opInterrupt   = 36
	opBatchForget = 42

	notifyInvalEntry = 3

	parallelDirops = 1 << 18
	cacheSymlinks  = 1 << 23
	noOpendir      = 1 << 24

	requestHeader = 40
	replyHeader   = 16
	maxWrite      = 4096
	bufferSize    = 8192 // The least that the kernel takes.
	forever       = 1 << 31
)

var order = binary.NativeEndian

// Miss is called while a thread, numbered as in the sandbox, waits to hear that a path is not there.
// The kernel remembers the answer for as long as it says.
type Miss func(path string, thread uint32) (remember time.Duration)

type server struct {
	*Tree
	uid, gid uint32
}

// Serve answers until the file system is gone.
func (t *Tree) Serve() {
	device := t.device
	defer func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		unix.Close(device)
		t.device = -1
	}()
	s := server{t, uint32(os.Getuid()), uint32(os.Getgid())}
	request := make([]byte, bufferSize)
	reply := make([]byte, replyHeader, bufferSize)
	for {
		n, err := unix.Read(device, request)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) {
			continue
		} else if err != nil || n < requestHeader {
			return
		}
		op := order.Uint32(request[4:])
		if op == opForget || op == opBatchForget || op == opInterrupt {
			continue // These take no reply.
		}
		out, errno := s.answer(reply[:replyHeader], op, request[:n])
		order.PutUint32(out, uint32(len(out)))
		order.PutUint32(out[4:], uint32(-int32(errno)))
		copy(out[8:], request[8:16])
		_, _ = unix.Write(device, out) // The caller may have been killed.
	}
}

// forget has the kernel drop what it knows of a name. That waits for the lookups in its folder.
func (t *Tree) forget(parent uint64, name string) {
	t.mutex.Lock()
	device, err := unix.FcntlInt(uintptr(t.device), unix.F_DUPFD_CLOEXEC, 0)
	t.mutex.Unlock()
	if err != nil {
		return
	}
	defer unix.Close(device)
	out := append32(nil, uint32(replyHeader+16+len(name)+1), notifyInvalEntry)
	out = append32(append64(out, 0, parent), uint32(len(name)), 0)
	_, _ = unix.Write(device, append(append(out, name...), 0)) // It may know nothing of it.
}

func (s server) answer(out []byte, op uint32, request []byte) ([]byte, unix.Errno) {
	body := request[requestHeader:]
	if op == opInit {
		out = append32(out, 7, 31, 0, order.Uint32(body[12:])&(parallelDirops|cacheSymlinks|noOpendir), 0, maxWrite, 1)
		return append(out, make([]byte, 36)...), 0
	}
	s.mutex.Lock()
	asked := s.nodes[max(order.Uint64(request[16:]), 1)-1]
	name, _, _ := bytes.Cut(body, []byte{0})
	var child *node
	if op == opLookup {
		child = asked.child(string(name))
		asked.missed = asked.missed || child == nil
	}
	n, miss := *asked, s.miss
	s.mutex.Unlock()
	switch op {
	case opLookup:
		if child != nil {
			return s.attributes(append64(out, child.number, 0, forever, forever, 0), child), 0
		}
		remember := miss(path.Join(n.path, string(name)), order.Uint32(request[32:]))
		return s.attributes(append64(out, 0, 0, uint64(remember/time.Second), 0, 0), &n), 0 // Node 0 is no file.
	case opGetattr:
		return s.attributes(append64(out, forever, 0), &n), 0
	case opOpen:
		return out, unix.ENOENT // A mount point whose mount is not on yet.
	case opReadlink:
		return append(out, n.target...), 0
	case opReaddir:
		return n.list(out, order.Uint64(body[8:]), min(int(order.Uint32(body[16:])), maxWrite)), 0
	case opStatfs:
		return append32(append64(out, 0, 0, 0, 0, 0), 4096, unix.NAME_MAX, 4096, 0, 0, 0, 0, 0, 0, 0), 0
	}
	return out, unix.ENOSYS
}

func (n *node) mode() uint32 {
	switch n.kind {
	case fs.ModeDir:
		return unix.S_IFDIR | 0o755
	case fs.ModeSymlink:
		return unix.S_IFLNK | 0o777
	}
	return unix.S_IFREG | 0o444
}

func (s server) attributes(out []byte, n *node) []byte {
	out = append64(out, n.number, uint64(len(n.target)), 0, 0, 0, 0)
	return append32(out, 0, 0, 0, n.mode(), 1, s.uid, s.gid, 0, 4096, 0)
}

// list appends the entries from an offset on, as far as there is room.
func (n *node) list(out []byte, from uint64, room int) []byte {
	entries := []*node{{number: n.number, path: ".", kind: fs.ModeDir}, {number: 1, path: "..", kind: fs.ModeDir}}
	entries = append(entries, n.children...)
	for i := from; i < uint64(len(entries)); i++ {
		name := path.Base(entries[i].path)
		entry := append32(append64(nil, entries[i].number, i+1), uint32(len(name)), entries[i].mode()>>12)
		entry = append(append(entry, name...), make([]byte, -len(name)&7)...)
		if room -= len(entry); room < 0 {
			break
		}
		out = append(out, entry...)
	}
	return out
}

func append32(out []byte, values ...uint32) []byte {
	for _, value := range values {
		out = order.AppendUint32(out, value)
	}
	return out
}

func append64(out []byte, values ...uint64) []byte {
	for _, value := range values {
		out = order.AppendUint64(out, value)
	}
	return out
}
