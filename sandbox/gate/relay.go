package gate

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// Relay copies both ways until both ends have finished, then closes them. A half-close is passed on.
func Relay(a, b net.Conn) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		pump(a, b)
	}()
	pump(b, a)
	<-done
	a.Close()
	b.Close()
}

// pump splices only in bursts. A splice holds a 1 MiB pipe while it waits, and a
// few dozen idle ones would use up the user's quota and shrink all their other pipes.
func pump(dst, src net.Conn) {
	buf := make([]byte, 4<<10)
	for {
		n, err := src.Read(buf)
		if n > 0 {
			if _, writeErr := dst.Write(buf[:n]); writeErr != nil {
				err = writeErr
			}
		}
		if err == nil && n == len(buf) {
			err = burst(dst, src)
		}
		switch {
		case errors.Is(err, io.EOF):
			closeWrite(dst)
			return
		case err != nil:
			// Data that is on its way in the other direction still gets a moment to arrive.
			closeWrite(dst)
			time.AfterFunc(time.Second, func() { dst.Close(); src.Close() })
			return
		}
	}
}

func burst(dst, src net.Conn) error {
	_ = src.SetReadDeadline(time.Now().Add(200 * time.Millisecond))
	switch _, err := io.Copy(dst, src); {
	case err == nil:
		return io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		return src.SetReadDeadline(time.Time{})
	default:
		return err
	}
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	} else {
		conn.Close()
	}
}

// WithPrefix returns conn with some bytes that were read from it put back.
func WithPrefix(conn net.Conn, prefix []byte) net.Conn {
	if len(prefix) == 0 {
		return conn
	}
	return &prefixedConn{conn, io.MultiReader(bytes.NewReader(bytes.Clone(prefix)), conn)}
}

type prefixedConn struct {
	net.Conn
	reader io.Reader
}

func (c *prefixedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *prefixedConn) CloseWrite() error {
	closeWrite(c.Conn)
	return nil
}
