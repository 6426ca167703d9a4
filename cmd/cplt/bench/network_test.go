//go:build bench && linux

package bench

import (
	"net"
	"net/http"
	"testing"

	"cplt/sandbox/sandboxtest"
)

const downloadMiB = 1024

func BenchmarkNetwork(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+serverPort)
	if err != nil {
		b.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Connection", "close")
		for i := 0; r.URL.Path == "/large" && i < downloadMiB; i++ {
			_, _ = w.Write(mebibyte)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	w := sandboxtest.New(b)
	probe := installProbe(b, w)
	contenders := append([]contender{outside}, sandboxes(b, w)...)
	for _, row := range [][3]string{
		{"Tunnel throughput", "MiB/s", "download"},
		{"New connection and one request, from curl", "ms", "curl"},
		{"New connection and one request, from a running program", "µs", "connect"},
	} {
		compare(row[0], row[1], 5, contenders, func(c contender) float64 {
			return numbers(b, c.command(w, probe, probeArg, row[2]))[0]
		})
	}
}

var mebibyte = make([]byte, 1<<20)
