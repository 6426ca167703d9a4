package tree

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// eagerLimit is how much of its large files a launch copies before the agent starts.
const eagerLimit = 32 << 20

// laterCopies are made while the agent runs. Each file is held open, so it can be copied
// though it is removed, and has a lease, so whoever opens it for writing waits for its copy.
type laterCopies struct {
	mu      sync.Mutex
	byName  map[string]*laterCopy
	queue   []*laterCopy
	stopped atomic.Bool
	breaks  chan os.Signal
	workers sync.WaitGroup
	failure error // The first.
}

type laterCopy struct {
	order
	file   *os.File
	leased time.Time
	finish func() // Returns once the copy is made, or has failed.
}

// add reports whether a file's copy can wait. done hears of its success.
func (l *laterCopies) add(to, path string, stat Stat, done func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName[to] != nil { // The file has several names.
		return true
	}
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || uint64(len(l.queue)) >= limit.Cur/2 {
		return false
	}
	file, err := openRegular(path)
	if err != nil {
		return false
	}
	if takeLease(file) != nil {
		file.Close()
		return false
	}
	c := &laterCopy{order: order{Path(to), stat}, file: file, leased: time.Now()}
	c.finish = sync.OnceFunc(func() {
		defer c.release()
		if err := c.copy(l.stopped.Load); err == nil {
			done()
		} else if !l.stopped.Load() {
			l.fail(fmt.Errorf("%q could not be copied for cplt undo: %w", path, err))
		}
	})
	if l.byName == nil {
		l.byName = map[string]*laterCopy{}
	}
	l.byName[to], l.queue = c, append(l.queue, c)
	return true
}

func (l *laterCopies) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = cmp.Or(l.failure, err)
}

// start copies the files in order, and ahead of its turn one that a writer waits for.
func (l *laterCopies) start(dir string) {
	if len(l.queue) == 0 {
		return
	}
	endStandby, err := startStandby(dir, l.queue)
	if err != nil {
		l.finishAll()
		return
	}
	l.breaks = make(chan os.Signal, 1)
	l.breaks <- unix.SIGIO // One may have come already.
	signal.Notify(l.breaks, unix.SIGIO)
	l.workers.Go(func() {
		l.finishAll()
		endStandby()
	})
	l.workers.Go(func() {
		for range l.breaks {
			for _, c := range l.queue {
				if leaseIsWanted(c.file) {
					c.finish()
				}
			}
		}
	})
}

func (l *laterCopies) finishAll() {
	for _, c := range l.queue {
		c.finish()
	}
}

// await returns once a copy is made, if it was put off.
func (l *laterCopies) await(name string) {
	if c := l.byName[name]; c != nil {
		c.finish()
	}
}

// stop gives up the copies that are left.
func (l *laterCopies) stop() {
	if l.breaks != nil && !l.stopped.Swap(true) {
		signal.Stop(l.breaks)
		close(l.breaks)
		l.workers.Wait()
	}
}

var (
	errStopped     = errors.New("the copy was given up")
	errOverwritten = errors.New("it was changed first")
)

// copy gives a copy its name only when it is whole, since a kill may come at any time.
func (c *laterCopy) copy(stopped func() bool) error {
	if stopped() {
		return errStopped
	}
	draft, err := os.OpenFile(string(c.To)+".part", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = c.file.Seek(0, io.SeekStart)
	const piece = 8 << 20
	for left := c.Stat.Size; left > 0 && err == nil; left -= piece {
		if _, err = io.CopyN(draft, c.file, min(left, piece)); stopped() {
			err = errStopped
		}
	}
	if c.mayBeOverwritten() {
		err = errOverwritten
	}
	if err = errors.Join(err, draft.Close()); err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return os.Rename(draft.Name(), string(c.To))
}

func (c *laterCopy) release() {
	endLease(c.file) // The standby has the file open too.
	c.file.Close()
}

// mayBeOverwritten allows for a writer that has waited for 45 seconds, at which the kernel ends the lease.
func (c *laterCopy) mayBeOverwritten() bool {
	now, err := c.file.Stat()
	return err != nil || time.Since(c.leased) > 40*time.Second && now.ModTime().UnixNano() != c.Stat.Mtime
}
