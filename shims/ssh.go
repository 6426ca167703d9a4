package shims

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"cplt/classify/ssh"
	"cplt/policy/snapshot"
	"cplt/policy/snapshot/channel"
	"cplt/shims/early"
)

// sshShim hands git's calls to the broker, which has the keys. All else is the real ssh, without them.
func sshShim(call *early.Call) {
	p, err := snapshot.Policy()
	if err != nil {
		fail(call, err)
	}
	if _, ok := ssh.Relayed(p, call.Args); !ok {
		if len(call.Args) == 4 && call.Args[0] == ssh.FolderHost {
			fail(call, errors.New("this remote has another address than it had at launch: add the new one as a remote of its own"))
		}
		call.Exec(os.Environ())
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: call.Dir + "/" + channel.BrokerSocket})
	if err != nil {
		fail(call, err)
	}
	query := url.Values{"arg": call.Args, "protocol": {os.Getenv("GIT_PROTOCOL")}}
	fmt.Fprintf(conn, "GET /?%s HTTP/1.1\r\nHost: %s\r\n\r\n", query.Encode(), channel.SSHHost)
	go func() {
		_, _ = io.Copy(conn, os.Stdin) // The exit status tells of a failure.
		_ = conn.CloseWrite()
	}()
	for lines := pktline.NewScanner(bufio.NewReaderSize(conn, 128<<10)); lines.Scan() && len(lines.Bytes()) > 1; {
		switch data := lines.Bytes(); data[0] {
		case channel.BandStdout:
			_, _ = os.Stdout.Write(data[1:])
		case channel.BandStderr:
			_, _ = os.Stderr.Write(data[1:])
		default:
			os.Exit(int(data[1]))
		}
	}
	fail(call, errors.New("the connection to the broker ended early"))
}
