package warden

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"

	"cplt/sandbox/linux/facade"
	"cplt/sandbox/warden/spawn"
)

// Isolated is a session's warden, in namespaces of its own.
type Isolated struct {
	*Client
	Facade *facade.Tree // The root of its view. Nil if this host has no FUSE.
}

// StartIsolated starts a warden on the part of the view that needs no policy.
func StartIsolated() (wait func() (Isolated, error)) {
	var w Isolated
	var err error
	begun := make(chan struct{})
	// The thread that starts the warden goes on to serve it. They then take turns on one core, and neither
	// waits behind the rest of the launch.
	spawn.Isolated(func(process spawn.Process, refusal error) {
		if w.Client, err = inNamespaces(process, refusal); err == nil {
			w.Facade, err = w.begin()
		}
		if close(begun); w.Facade != nil {
			w.Facade.Serve()
		}
	})
	return func() (Isolated, error) {
		<-begun
		return w, err
	}
}

// begin returns the facade, which must be served at once. If the work that follows fails, the next call says so.
func (c *Client) begin() (*facade.Tree, error) {
	reply, err := c.call(request{Begin: true})
	if reply.FD(facadeDevice) < 0 {
		return nil, err
	}
	root := facade.New(reply.FD(facadeDevice))
	for _, path := range []string{SessionDir, "/etc", "/proc", "/dev", "/tmp"} {
		root.Add(path, fs.ModeDir, "")
	}
	return root, err
}

// StartLender starts a warden that is only to Lend.
func StartLender() (*Client, error) { return inNamespaces(spawn.Lender()) }

func inNamespaces(process spawn.Process, refusal error) (*Client, error) {
	if refusal != nil {
		return nil, fmt.Errorf("%s: %w", NamespacesRefused, refusal)
	}
	return clientOf(process), nil
}

// mapIDs makes the warden the same user inside as outside.
func mapIDs() error {
	write := func(name, text string) error { return os.WriteFile("/proc/self/"+name, []byte(text), 0) }
	same := func(id string) string { return id + " " + id + " 1" }
	return cmp.Or(
		write("setgroups", "deny"),
		write("uid_map", same(os.Getenv(spawn.UIDVar))),
		write("gid_map", same(os.Getenv(spawn.GIDVar))),
	)
}
