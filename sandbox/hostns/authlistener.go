package hostns

import (
	"bufio"
	"bytes"
	"crypto/subtle"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"time"

	"cplt/sandbox/gate"
	"cplt/sandbox/warden"
)

const user = "cplt"

// authListener lets only the session's own processes use the gate, which listens on
// the host's loopback. Most show the password from the proxy variables. Java
// cannot, so whoever does not is looked up among the session's processes.
type authListener struct {
	net.Listener
	credential string
	family     warden.Family
	admitted   chan net.Conn
	closed     chan struct{}
}

func newAuthListener(listener net.Listener, password string, family warden.Family) *authListener {
	d := &authListener{
		Listener: listener, family: family, admitted: make(chan net.Conn), closed: make(chan struct{}),
		credential: "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)),
	}
	go func() {
		defer close(d.closed)
		gate.Accept(listener, d.vet)
	}()
	return d
}

func (d *authListener) vet(conn net.Conn) {
	var head bytes.Buffer
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	source := io.TeeReader(io.LimitReader(conn, http.DefaultMaxHeaderBytes), &head)
	request, err := http.ReadRequest(bufio.NewReader(source))
	_ = conn.SetReadDeadline(time.Time{})
	shown := err == nil &&
		subtle.ConstantTimeCompare([]byte(request.Header.Get("Proxy-Authorization")), []byte(d.credential)) == 1
	if !shown &&
		!holdsConnection(d.family.Members(), conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)) {
		_, _ = io.WriteString(conn, "HTTP/1.1 403 This proxy serves only its own cplt session\r\n"+
			"Content-Length: 0\r\n\r\n")
		conn.Close()
		return
	}
	select {
	case d.admitted <- gate.WithPrefix(conn, head.Bytes()):
	case <-d.closed:
		conn.Close()
	}
}

func (d *authListener) Accept() (net.Conn, error) {
	select {
	case conn := <-d.admitted:
		return conn, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}
