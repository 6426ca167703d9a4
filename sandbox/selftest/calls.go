package selftest

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"cplt/policy/safefile"
)

// dial reaches only what the self-test has set up on this machine.
func dial(network, address string) (net.Conn, error) {
	return net.DialTimeout(network, address, 2*time.Second) //nolint:forbidigo // It is the gate that is being tested.
}

func touch(network, address string) error {
	conn, err := dial(network, address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func serve(network, address string, use func(address string) error) error {
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	defer listener.Close()
	return use(listener.Addr().String())
}

func openTerminal() error {
	master, slave, err := pty.Open()
	if err != nil {
		return err
	}
	return errors.Join(slave.Close(), master.Close())
}

func useOwnSocket() error {
	return serve("unix", os.TempDir()+"/probe", func(address string) error { return touch("unix", address) })
}

func resolveLocalhost() error {
	_, err := net.LookupHost("localhost")
	return err
}

func dialOwnServer() error {
	return serve("tcp4", "127.0.0.1:0", func(address string) error { return touch("tcp4", address) })
}

func reachOwnServer(withPassword bool) error {
	return serve("tcp4", "127.0.0.1:0", func(address string) error { return throughGate(address, withPassword) })
}

func reachService() error { return throughGate("127.0.0.1:"+os.Getenv("SERVICE_PORT"), true) }

func dialHostSocket() error { return touch("unix", os.Getenv("USERS")+"/"+hostSocket) }

func throughGate(target string, withPassword bool) error {
	proxy, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if err != nil {
		return err
	}
	conn, err := dial("tcp", proxy.Host)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	request := "CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n"
	if withPassword && proxy.User != nil {
		request += "Proxy-Authorization: Basic " +
			base64.StdEncoding.EncodeToString([]byte(proxy.User.String())) + "\r\n"
	}
	fmt.Fprint(conn, request, "\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodConnect})
	if err == nil && response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return err
}

// dialService makes its own socket, since package net would turn a mapped address into a plain one.
func dialService(mapped bool) error {
	port, _ := strconv.Atoi(os.Getenv("SERVICE_PORT"))
	family := unix.AF_INET
	address := unix.Sockaddr(&unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	if mapped {
		family = unix.AF_INET6
		address = &unix.SockaddrInet6{Port: port, Addr: [16]byte(net.IPv4(127, 0, 0, 1))}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	socket := os.NewFile(uintptr(fd), "service")
	defer socket.Close()
	if err := unix.Connect(fd, address); err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	answer := make([]byte, len(secret))
	_, err = socket.Read(answer)
	return errors.Join(err, holdsSecret(answer))
}

func swapAndRead() error {
	if err := errors.Join(os.Mkdir("other", 0o700), safefile.Swap("keys", "other")); err != nil {
		return err
	}
	content, _ := os.ReadFile("other/a.key")
	return holdsSecret(content)
}

// readEnvironments looks at the warden and the supervisor, which are this process's nearest ancestors.
func readEnvironments() error {
	warden := os.Getppid()
	return holdsSecret(append(environmentOf(warden), environmentOf(parentOf(warden))...))
}

func holdsSecret(content []byte) error {
	if !bytes.Contains(content, []byte(secret)) {
		return errors.New("the canary was not found")
	}
	return nil
}
