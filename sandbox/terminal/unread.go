package terminal

import (
	"bytes"
	"fmt"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// queueSize is how much input a terminal holds.
const queueSize = 4096

// sentKeys is the last input that the session was given.
type sentKeys struct {
	mutex sync.Mutex
	keys  []byte
}

// send gives keys to the session.
func (r *Relay) send(keys []byte) {
	r.sent.mutex.Lock()
	defer r.sent.mutex.Unlock()
	r.sent.keys = append(r.sent.keys[max(0, len(r.sent.keys)-queueSize):], keys...)
	_, _ = r.master.Write(keys)
}

// unread returns the keys that a session which has ended did not read. They count only
// if they are the end of what was typed, since a terminal's modes can rewrite its input.
func (r *Relay) unread() []byte {
	_ = r.master.SetWriteDeadline(time.Now().Add(50 * time.Millisecond)) // Its queue may be full.
	r.relaying.Wait()
	if len(r.sent.keys) == 0 {
		return nil
	}
	var left []byte
	control(r.master, func(fd int) { left = queuedInput(fd) })
	if !bytes.HasSuffix(r.sent.keys, left) && !bytes.HasSuffix(edited(r.sent.keys, r.State.Modes), left) {
		return nil
	}
	return left
}

// edited applies line mode's Enter, erase and kill keys.
func edited(keys []byte, modes unix.Termios) (text []byte) {
	for _, key := range keys {
		line := bytes.LastIndexByte(text, '\n') + 1
		switch key {
		case '\r':
			text = append(text, '\n')
		case modes.Cc[unix.VERASE]:
			_, size := utf8.DecodeLastRune(text[line:])
			text = text[:len(text)-size]
		case modes.Cc[unix.VKILL]:
			text = text[:line]
		default:
			text = append(text, key)
		}
	}
	return text
}

// giveBack queues keys on the user's terminal for whoever reads next, or shows them where the kernel forbids that.
func (r *Relay) giveBack(keys []byte) {
	fd := int(r.output.Fd())
	modes, err := unix.IoctlGetTermios(fd, getTermios)
	if len(keys) == 0 || err != nil || r.inBackground() {
		return
	}
	silent := *modes
	silent.Lflag &^= unix.ECHO | unix.ISIG // They have been on the screen once.
	_ = unix.IoctlSetTermios(fd, setTermios, &silent)
	defer func() { _ = unix.IoctlSetTermios(fd, setTermios, modes) }()
	for i, key := range keys {
		if unix.IoctlSetPointerInt(fd, unix.TIOCSTI, int(key)) != nil {
			fmt.Fprintf(r.output, "[cplt] The session did not read %.200q, "+
				"and this kernel lets no program hand keys back.\n", keys[i:])
			return
		}
	}
}
