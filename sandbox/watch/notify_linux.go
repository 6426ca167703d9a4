package watch

import (
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// maxWatches leaves most of the user's inotify quota to their editor.
const maxWatches = 20_000

type notifier struct {
	fd    int
	file  *os.File
	done  chan struct{}
	mutex sync.Mutex
	dirs  map[int32]string
	ids   map[string]int32
}

// newNotifier calls notice from a goroutine of its own. A change with no path means that some were lost.
func newNotifier(notice func([]change)) *notifier {
	n := &notifier{dirs: map[int32]string{}, ids: map[string]int32{}, done: make(chan struct{})}
	var err error
	if n.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		return n
	}
	n.file = os.NewFile(uintptr(n.fd), "inotify")
	go func() {
		defer close(n.done)
		for buffer := make([]byte, 16<<10); ; {
			size, err := n.file.Read(buffer)
			if err != nil {
				return
			}
			notice(n.decode(buffer[:size]))
		}
	}()
	return n
}

func (n *notifier) decode(data []byte) []change {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	var changes []change
	for len(data) > 0 {
		id := int32(binary.NativeEndian.Uint32(data))
		mask := binary.NativeEndian.Uint32(data[4:])
		end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(data[12:])
		name := unix.ByteSliceToString(data[unix.SizeofInotifyEvent:end])
		data = data[end:]
		if mask&(unix.IN_IGNORED|unix.IN_MOVE_SELF) != 0 {
			delete(n.ids, n.dirs[id])
			delete(n.dirs, id)
		}
		changes = append(changes, change{n.dirs[id] + "/" + name, mask&unix.IN_ISDIR != 0})
	}
	return changes
}

// watch reports whether any folder was new, and whether all are watched.
func (n *notifier) watch(dirs []string) (added, complete bool) {
	if n.file == nil {
		return false, false
	}
	const mask = unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_CLOSE_WRITE |
		unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW
	complete = true
	for _, dir := range dirs {
		n.mutex.Lock()
		if _, watched := n.ids[dir]; !watched && len(n.ids) < maxWatches {
			id, err := unix.InotifyAddWatch(n.fd, dir, mask)
			if err == nil {
				added, n.dirs[int32(id)], n.ids[dir] = true, dir, int32(id)
			}
			complete = complete && !errors.Is(err, unix.ENOSPC)
		}
		complete = complete && len(n.ids) < maxWatches
		n.mutex.Unlock()
	}
	return added, complete
}

func (n *notifier) close() {
	if n.file != nil {
		// The kernel takes a while to let go of the watches, and nothing need wait for it.
		_ = n.file.SetReadDeadline(time.Now())
		<-n.done
		go n.file.Close()
	}
}
