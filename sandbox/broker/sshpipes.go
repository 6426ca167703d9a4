package broker

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/sys/unix"
)

// band writes to one band of the shim's connection.
type band struct {
	mu   *sync.Mutex
	conn net.Conn
	id   byte
}

func (b band) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for chunk := range slices.Chunk(p, pktline.MaxPayloadSize-1) {
		frame := net.Buffers{fmt.Appendf(nil, "%04x%c", len(chunk)+5, b.id), chunk}
		if _, err := frame.WriteTo(b.conn); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// borrowPipes takes the shim's standard input and output, so that a pack need not pass through it.
// It takes only pipes, since what another file does may depend on who uses it.
func borrowPipes(conn *net.UnixConn) (input, output *os.File, err error) {
	if _, err := conn.Write(pktline.FlushPkt); err != nil {
		return nil, nil, err
	}
	control := make([]byte, unix.CmsgSpace(2*4))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, nil, err
	}
	var fds []int
	messages, _ := unix.ParseSocketControlMessage(control[:size])
	for _, message := range messages {
		sent, _ := unix.ParseUnixRights(&message)
		fds = append(fds, sent...)
	}
	if len(fds) == 2 && isPipe(fds[0]) && isPipe(fds[1]) {
		return os.NewFile(uintptr(fds[0]), "from git"), os.NewFile(uintptr(fds[1]), "to git"), nil
	}
	for _, fd := range fds {
		unix.Close(fd)
	}
	return nil, nil, errors.New("a relayed ssh takes two pipes")
}

func isPipe(fd int) bool {
	var stat unix.Stat_t
	return unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
}

// blockingPipe is os.Pipe without Go's poller, which would wake another thread for every few pages of a pack.
func blockingPipe() (r, w *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	var fds [2]int
	if err := unix.Pipe(fds[:]); err != nil {
		return nil, nil, err
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "ssh's input"), os.NewFile(uintptr(fds[1]), "ssh's input"), nil
}
