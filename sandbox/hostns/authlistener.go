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
	a := &authListener{
		Listener: listener, family: family, admitted: make(chan net.Conn), closed: make(chan struct{}),
		credential: "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)),
	}
	go func() {
		defer close(a.closed)
		gate.Accept(listener, a.vet)
	}()
	return a
}

func (a *authListener) vet(conn net.Conn) {
	var head bytes.Buffer
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	source := io.TeeReader(io.LimitReader(conn, http.DefaultMaxHeaderBytes), &head)
	request, err := http.ReadRequest(bufio.NewReader(source))
	_ = conn.SetReadDeadline(time.Time{})
	shown := err == nil &&
		subtle.ConstantTimeCompare([]byte(request.Header.Get("Proxy-Authorization")), []byte(a.credential)) == 1
	if !shown &&
		!holdsConnection(a.family.Members(), conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)) {
		_, _ = io.WriteString(conn, "HTTP/1.1 403 This proxy serves only its own cplt session\r\n"+
			"Content-Length: 0\r\n\r\n")
		conn.Close()
		return
	}
	select {
	case a.admitted <- gate.WithPrefix(conn, head.Bytes()):
	case <-a.closed:
		conn.Close()
	}
}

func (a *authListener) Accept() (net.Conn, error) {
	select {
	case conn := <-a.admitted:
		return conn, nil
	case <-a.closed:
		return nil, net.ErrClosed
	}
}
