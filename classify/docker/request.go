// Package docker judges requests to the Docker Engine API, and the command lines that would make them.
//
// Only listed endpoints, parameters and fields pass. The daemon never gets a request's own
// bytes: the service encodes the parsed Request anew, so both read the same thing.
package docker

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/volume"

	"cplt/classify"
)

// The rules that refuse a request.
const (
	RuleGrant     = "sandbox.allow_docker"
	RuleEndpoint  = "container-api"
	RuleMalformed = "container-request"
	RulePrivilege = "container-privileges"
	RuleMount     = "container-mounts"
	RuleNetwork   = "container-network"
	RuleOwner     = "container-owner"
	RuleBuild     = "container-build"
)

// MaxBody bounds a request in JSON. Archives stream, and have no such limit.
const MaxBody = 1 << 20

// Request is a parsed call. Of the bodies, only the one that its Op takes is set.
type Request struct {
	Op      Op
	Method  string
	Version string // Such as "/v1.41", or empty.
	Ref     string // The object that the path names.
	Query   url.Values

	Container  *container.CreateRequest // Binds has been moved to Mounts.
	Exec       *container.ExecCreateRequest
	ExecStart  *container.ExecStartRequest
	Network    *network.CreateRequest
	Connect    *network.ConnectRequest
	Disconnect *network.DisconnectRequest
	Volume     *volume.CreateRequest

	path string // The endpoint's.
}

// Path is the request's path, for the object that the daemon knows as ref.
func (r *Request) Path(ref string) string { return r.Version + strings.Replace(r.path, "*", ref, 1) }

// Parse reads a request. It leaves the body unread unless the endpoint takes JSON.
func Parse(method string, target *url.URL, body io.Reader) (*Request, classify.Verdict) {
	r := &Request{Method: method}
	path := target.Path
	if version, rest, _ := strings.Cut(strings.TrimPrefix(path, "/v1."), "/"); len(version) == 2 && digits(version) {
		r.Version, path = "/v1."+version, "/"+rest
	}
	subject := fmt.Sprintf("docker %.10s %.100s", method, path)
	i := slices.IndexFunc(endpoints, func(e endpoint) bool {
		var ok bool
		r.Ref, ok = e.match(method, strings.TrimSuffix(path, "/"))
		return ok
	})
	if i < 0 {
		return nil, about(subject, closedEndpoint(path))
	}
	r.Op, r.path = endpoints[i].op, endpoints[i].path
	if r.Version != "" && r.Version < "/v1.24" {
		return nil, about(subject,
			refuse(RuleMalformed, "API versions before 1.24 are not served.", "Use a newer client."))
	}
	err := r.parseQuery(target.RawQuery, strings.Fields(endpoints[i].params))
	if err == nil {
		err = r.parseBody(body)
	}
	if err != nil {
		return nil, about(subject, malformed(fmt.Errorf("cplt cannot judge the request: %.200w", err)))
	}
	return r, classify.Allow(subject)
}

func digits(text string) bool { return strings.Trim(text, "0123456789") == "" }

func closedEndpoint(path string) classify.Verdict {
	parts := strings.Split(path, "/")
	for _, row := range closed {
		inPath := func(word string) bool { return slices.Contains(parts, word) }
		if slices.ContainsFunc(strings.Fields(row.words), inPath) {
			return refuse(RuleEndpoint, row.reason, row.instead)
		}
	}
	return refuse(RuleEndpoint, "This call is not among those that cplt lets through to the daemon.", "")
}

// idleParams are sent by clients that repeat their own options in the query. No daemon reads them.
var idleParams = []string{"id", "hijack", "abortSignal", "authconfig", "registryconfig", "timeout", "removeVolumes"}

func (r *Request) parseQuery(raw string, allowed []string) (err error) {
	if r.Query, err = url.ParseQuery(raw); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(r.Query)) {
		values := r.Query[name]
		switch {
		// Node's client sends the fields of a body in the query as well.
		case !slices.Contains(allowed, name) && r.body() != nil:
			delete(r.Query, name)
		case len(values) > 1 && (name != "t" || r.Op != Build):
			return fmt.Errorf("the parameter %q is given twice", name)
		case slices.Contains(allowed, name):
		case unsetText(values[0]), slices.Contains(idleParams, name):
			delete(r.Query, name)
		default:
			return fmt.Errorf("the parameter %q is not let through", name)
		}
	}
	return nil
}

func unsetText(value string) bool {
	return slices.Contains([]string{"", "0", "false", "False", "null", "[]", "{}"}, value)
}

// body returns where the operation's JSON goes, or nil if it takes none.
func (r *Request) body() any {
	switch r.Op {
	case CreateContainer:
		return &r.Container
	case CreateExec:
		return &r.Exec
	case StartExec:
		return &r.ExecStart
	case CreateNetwork:
		return &r.Network
	case Connect:
		return &r.Connect
	case Disconnect:
		return &r.Disconnect
	case CreateVolume:
		return &r.Volume
	}
	return nil
}

func (r *Request) parseBody(body io.Reader) error {
	if r.Op == Upload || r.Op == Build {
		return nil
	}
	text, err := io.ReadAll(io.LimitReader(body, MaxBody+1))
	switch {
	case err != nil:
		return err
	case len(text) > MaxBody:
		return errors.New("its body is larger than 1 MiB")
	case r.body() == nil && r.Op == StartContainer && !unsetText(strings.TrimSpace(string(text))):
		return errors.New("a container's settings belong in the call that creates it")
	case r.body() == nil:
		return nil // It is dropped.
	}
	if err := decode(text, r.body()); err != nil || r.Op != CreateContainer {
		return err
	}
	return normalise(r.Container)
}

func refuse(rule, reason, instead string) classify.Verdict {
	return classify.Verdict{Decision: classify.Refused, Rule: rule, Reason: reason, Instead: instead}
}

func about(subject string, v classify.Verdict) classify.Verdict {
	v.Subject = subject
	return v
}

// first returns the first refusal, if there is one.
func first(verdicts ...classify.Verdict) classify.Verdict {
	for _, v := range verdicts {
		if !v.Passes() {
			return v
		}
	}
	return pass
}

var pass = classify.Allow("")
