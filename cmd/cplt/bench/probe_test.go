//go:build bench && linux

package bench

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	shimRounds = 1001
	target     = "127.0.0.1:" + serverPort
)

// probe prints one or more medians.
func probe(kind string, args []string) error {
	if kind == "curl" || kind == "connect" || kind == "download" {
		awaitProxy()
	}
	switch kind {
	case "shim": // The real tool's path, then the command.
		return printMedians(shimRounds,
			func() (float64, error) { return milliseconds(exec.Command(args[0], args[2:]...)) },
			func() (float64, error) { return milliseconds(exec.Command(args[1], args[2:]...)) })
	case "time": // A line of shell that is not timed, then the command.
		if err := exec.Command("sh", "-c", args[0]).Run(); err != nil {
			return err
		}
		return printMedians(1, func() (float64, error) { return milliseconds(exec.Command(args[1], args[2:]...)) })
	case "exposure":
		return awaitExposures()
	case "curl":
		return printMedians(41, func() (float64, error) {
			out, err := exec.Command("curl", "-fsSp", "--noproxy", "", "-x",
				os.Getenv("HTTPS_PROXY"), "-w", "%{time_total}", "http://"+target).Output()
			var seconds float64
			_, _ = fmt.Sscan(string(out), &seconds)
			return seconds * 1000, err
		})
	case "connect":
		return printMedians(301, func() (float64, error) {
			elapsed, err := get("/")
			return float64(elapsed) / float64(time.Microsecond), err
		})
	}
	return printMedians(1, func() (float64, error) {
		elapsed, err := get("/large")
		return downloadMiB / elapsed.Seconds(), err
	})
}

// awaitProxy is for srt, which starts the command before its proxy listens.
func awaitProxy() {
	for range 100 {
		if _, err := get("/"); err == nil {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func printMedians(rounds int, measures ...func() (float64, error)) error {
	samples := make([][]float64, len(measures))
	for range rounds {
		for i, measure := range measures {
			value, err := measure()
			if err != nil {
				return err
			}
			samples[i] = append(samples[i], value)
		}
	}
	for _, values := range samples {
		fmt.Println(median(values))
	}
	return nil
}

// get times a request on a new connection, through a tunnel where there is a proxy.
func get(path string) (time.Duration, error) {
	address, tunnel := target, ""
	if proxy, err := url.Parse(os.Getenv("HTTPS_PROXY")); err == nil && proxy.Host != "" {
		address = strings.Replace(proxy.Host, "localhost", "127.0.0.1", 1)
		tunnel = "CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n"
		if password, ok := proxy.User.Password(); ok {
			tunnel += "Proxy-Authorization: Basic " +
				base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)) + "\r\n"
		}
	}
	start := time.Now()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	reader := bufio.NewReader(conn)
	ask := func(request, method string) error {
		_, _ = io.WriteString(conn, request+"\r\n")
		response, err := http.ReadResponse(reader, &http.Request{Method: method})
		if err == nil && response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", method, response.Status)
		}
		return err
	}
	if tunnel != "" {
		err = ask(tunnel, http.MethodConnect)
	}
	if err == nil {
		err = ask("GET "+path+" HTTP/1.0\r\nHost: "+target+"\r\n", http.MethodGet)
	}
	for err == nil && path == "/large" {
		if _, err = reader.Read(mebibyte); err == io.EOF { //nolint:errorlint // As io.Reader returns it.
			return time.Since(start), nil
		}
	}
	return time.Since(start), err
}
