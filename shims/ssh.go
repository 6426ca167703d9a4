package shims

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"sync"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"

	"cplt/classify/ssh"
	"cplt/policy/snapshot"
	"cplt/policy/snapshot/ipc"
	"cplt/shims/early"
)

// sshShim hands git's calls to the broker, which has the keys. All else is the real ssh, without them.
func sshShim(call *early.Call) {
	if len(call.Args) > 1 && call.Args[0] == ipc.SignHost {
		signShim(call)
	}
	p, err := snapshot.Policy()
	if err != nil {
		fail(call, err)
	}
	// This is how gh asks what an alias stands for.
	if len(call.Args) == 2 && call.Args[0] == "-G" && p.Unalias(call.Args[1]) != "" {
		fmt.Println("hostname", p.Unalias(call.Args[1]))
		os.Exit(0)
	}
	if _, ok := ssh.Relayed(p, call.Args); !ok {
		if len(call.Args) == 4 && call.Args[0] == ssh.FolderHost {
			fail(call, errors.New("this remote has another address than it had at launch: "+
				"add the new one as a remote of its own"))
		}
		call.Exec(os.Environ())
	}
	conn := dialBroker(call)
	query := url.Values{"arg": call.Args, "protocol": {os.Getenv("GIT_PROTOCOL")}}
	fmt.Fprintf(conn, "GET /?%s HTTP/1.1\r\nHost: %s\r\n\r\n", query.Encode(), ipc.SSHHost)
	var output sync.WaitGroup
	for lines := pktline.NewScanner(conn); lines.Scan(); {
		switch data := lines.Bytes(); {
		case len(data) < 2:
			if err := lendPipes(conn, &output); err != nil {
				fail(call, err)
			}
		case data[0] == ipc.BandStderr:
			_, _ = os.Stderr.Write(data[1:])
		default:
			output.Wait()
			os.Exit(int(data[1]))
		}
	}
	fail(call, errors.New("the connection to the broker ended early"))
}

func dialBroker(call *early.Call) *net.UnixConn {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: call.Dir + "/" + ipc.BrokerSocket})
	if err != nil {
		fail(call, err)
	}
	return conn
}

// lendPipes hands standard input and output to the broker. Git gives pipes; for other callers they are made here.
func lendPipes(conn *net.UnixConn, output *sync.WaitGroup) error {
	in, out := os.Stdin, os.Stdout
	if !isPipe(in) || !isPipe(out) {
		theirIn, feed, inErr := os.Pipe()
		drain, theirOut, outErr := os.Pipe()
		if err := errors.Join(inErr, outErr); err != nil {
			return err
		}
		in, out = theirIn, theirOut
		defer in.Close()
		defer out.Close()
		go pour(feed, os.Stdin)
		output.Go(func() { pour(os.Stdout, drain) })
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(in.Fd()), int(out.Fd())), nil)
	return err
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode().Type() == os.ModeNamedPipe
}

func pour(to, from *os.File) {
	_, _ = io.Copy(to, from) // The exit status tells of a failure.
	to.Close()
	from.Close()
}
