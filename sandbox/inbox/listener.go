package inbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"cplt/policy/snapshot/ipc"
)

const sendTimeout = time.Second

// listener is a Unix socket that Go's poller does not watch, since that would
// wake for every connection, whether or not anything waits for it.
type listener struct {
	fd     int
	path   string
	handle func(ipc.Message) string
	stop   *os.File // Closing it ends serve.
	done   chan struct{}
}

func listen(path string, handle func(ipc.Message) string) (*listener, error) {
	fd, err := private(func() (int, error) { return unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0) })
	if err != nil {
		return nil, err
	}
	var stopped *os.File
	l := &listener{fd: fd, path: path, handle: handle, done: make(chan struct{})}
	if err = unix.Bind(fd, &unix.SockaddrUnix{Name: path}); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err == nil {
		stopped, l.stop, err = os.Pipe()
	}
	if err != nil {
		unix.Close(fd)
		return nil, &fs.PathError{Op: "listen", Path: path, Err: err}
	}
	go l.serve(stopped)
	return l, nil
}

// private opens a non-blocking descriptor that no child inherits.
func private(open func() (int, error)) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := open()
	if err != nil {
		return 0, err
	}
	unix.CloseOnExec(fd)
	return fd, unix.SetNonblock(fd, true)
}

func (l *listener) close() {
	_ = l.stop.Close()
	<-l.done
}

func (l *listener) serve(stopped *os.File) {
	defer close(l.done)
	defer unix.Close(l.fd)
	defer stopped.Close()
	watched := []unix.PollFd{{Fd: int32(stopped.Fd()), Events: unix.POLLIN}, {Fd: int32(l.fd), Events: unix.POLLIN}}
	for watched[0].Revents == 0 {
		_, _ = unix.Poll(watched, -1)
		l.drain()
		_, _ = unix.Poll(watched[:1], int(batchTime.Milliseconds()))
	}
	_ = os.Remove(l.path) // With the name gone, no more can come.
	l.drain()
}

// drain handles the connections that are queued, but no more than can have been when it began.
func (l *listener) drain() {
	for range 2 * unix.SOMAXCONN {
		fd, err := private(func() (int, error) {
			fd, _, err := unix.Accept(l.fd)
			return fd, err
		})
		if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
			time.Sleep(batchTime)
		}
		if err != nil {
			return
		}
		l.receive(os.NewFile(uintptr(fd), l.path))
	}
}

func (l *listener) receive(conn *os.File) {
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(sendTimeout))
	// What a stalled or overlong sender did write still counts.
	data, _ := io.ReadAll(io.LimitReader(conn, ipc.MaxMessage))
	if message, ok := ipc.Decode(data); ok {
		if answer := l.handle(message); answer != "" {
			_, _ = conn.WriteString(answer)
		}
	}
}
