package shims

import (
	"bytes"
	"fmt"
	"io"
	"net/url"
	"os"

	"cplt/policy/snapshot/ipc"
	"cplt/shims/early"
)

// signShim does what "ssh-keygen -Y sign ... FILE" does for git, through the broker.
func signShim(call *early.Call) {
	file := call.Args[len(call.Args)-1]
	payload, err := os.ReadFile(file)
	if err != nil {
		fail(call, err)
	}
	conn := dialBroker(call)
	query := url.Values{"dir": {call.Cwd}}.Encode()
	// With HTTP/1.0 the answer runs to the end of the connection, so it takes no library to read.
	fmt.Fprintf(conn, "POST /?%s HTTP/1.0\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s",
		query, ipc.SignHost, len(payload), payload)
	answer, _ := io.ReadAll(conn) // One that is cut short has no status.
	head, body, _ := bytes.Cut(answer, []byte("\r\n\r\n"))
	if !bytes.HasPrefix(head, []byte("HTTP/1.0 200 ")) {
		early.Exit(1, string(body))
	}
	if err := os.WriteFile(file+".sig", body, 0o600); err != nil {
		fail(call, err)
	}
	os.Exit(0)
}
