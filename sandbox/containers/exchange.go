package containers

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"cplt/classify/docker"
	"cplt/sandbox/gate"
)

// exchange is one request that has been judged, and its answer.
type exchange struct {
	*Service
	*docker.Request
	ctx context.Context
	d   *daemon
	w   http.ResponseWriter
	r   *http.Request
}

// call is the request for the object that the daemon knows as ref.
func (x *exchange) call(ref string, body any) call {
	return call{method: x.Method, path: x.Path(ref), query: x.Query, body: body}
}

// passedHeaders are those of the daemon's that a client needs.
var passedHeaders = []string{
	"Content-Type", "Api-Version", "Ostype", "Docker-Experimental", "X-Docker-Container-Path-Stat",
}

// forward makes a call and streams its answer back. Lines of JSON lose the session's prefix.
func (x *exchange) forward(c call) error {
	return x.forwardLines(c, func([]byte) bool { return true })
}

func (x *exchange) forwardLines(c call, keep func(line []byte) bool) error {
	response, err := x.d.do(x.r.Context(), c)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for _, name := range passedHeaders {
		if value := response.Header.Get(name); value != "" {
			x.w.Header().Set(name, value)
		}
	}
	x.w.WriteHeader(response.StatusCode)
	out := flushed{x.w}
	_, _ = out.Write(nil) // A client waits for the header of "wait" before it starts the container.
	if strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") && !x.carriesData() {
		for lines := bufio.NewReader(response.Body); err == nil; {
			var line []byte
			if line, err = lines.ReadBytes('\n'); len(line) > 0 && keep(line) {
				_, _ = out.Write(x.shown(line)) // A client that has left cancels the call.
			}
		}
	} else {
		_, err = io.Copy(out, response.Body)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // Never wrapped.
		panic(http.ErrAbortHandler) // Or half an archive would look whole.
	}
	return nil
}

// carriesData reports whether the answer holds a container's own bytes, whatever type the daemon gives it.
func (x *exchange) carriesData() bool {
	return x.Op == docker.UseContainer && !strings.HasSuffix(x.Path(""), "/stats")
}

type flushed struct{ w http.ResponseWriter }

func (f flushed) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	_ = http.NewResponseController(f.w).Flush() // The next write fails too.
	return n, err
}

// fetch makes a call and decodes its answer.
func (x *exchange) fetch(c call, into any) error {
	response, err := x.d.do(x.ctx, c)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(into)
}

// status makes a call whose answer is no more than a status, and returns that.
func (x *exchange) status(c call) (int, error) {
	response, err := x.d.do(x.ctx, c)
	if err != nil {
		return 0, err
	}
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode, response.Body.Close()
}

func (x *exchange) reply(status int, answer any) error {
	text, err := json.Marshal(answer)
	if err == nil {
		x.send(status, text)
	}
	return err
}

func (x *exchange) send(status int, text []byte) {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_, _ = x.w.Write(append(x.shown(text), '\n'))
}

// join makes a call that starts a stream, and joins the client to it.
func (x *exchange) join(c call) error {
	far, header, err := x.d.upgrade(x.ctx, c)
	if err != nil {
		return err
	}
	near, buffered, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		far.Close()
		return err
	}
	status := "200 OK"
	if x.r.Header.Get("Upgrade") != "" {
		status = "101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp"
	}
	fmt.Fprintf(near, "HTTP/1.1 %s\r\nContent-Type: %s\r\n\r\n", status, header.Get("Content-Type"))
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	defer context.AfterFunc(x.open, func() { near.Close(); far.Close() })()
	gate.Relay(gate.WithPrefix(near, early), far)
	return nil
}

// object is a JSON object from the daemon, whose other fields must reach the client as they are.
type object map[string]json.RawMessage

// field returns one field, or its zero value.
func field[T any](o object, name string) (value T) {
	_ = json.Unmarshal(o[name], &value)
	return value
}

func (o object) set(name string, value any) { o[name], _ = json.Marshal(value) }

// edit changes the object in a field, if there is one.
func (o object) edit(name string, change func(object)) {
	if inner := field[object](o, name); inner != nil {
		change(inner)
		o.set(name, inner)
	}
}
