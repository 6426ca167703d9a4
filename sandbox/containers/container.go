package containers

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"cplt/classify/docker"
)

// ownContainer is one that the session has made.
type ownContainer struct {
	id     string
	ports  ports
	copies copies

	starting sync.Mutex // Held while it starts, and while its ports are given back.
	started  bool

	mutex   sync.Mutex
	name    string
	aliases map[*ownNetwork][]string
}

func (c *ownContainer) currentName() string {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.name
}

func (c *ownContainer) answerTo(n *ownNetwork, aliases ...string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.aliases == nil {
		c.aliases = map[*ownNetwork][]string{}
	}
	c.aliases[n] = append(c.aliases[n], aliases...)
}

func (c *ownContainer) answersTo(n *ownNetwork, name string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	names := append([]string{c.name, c.id[:12]}, c.aliases[n]...)
	return c.aliases[n] != nil &&
		slices.ContainsFunc(names, func(alias string) bool { return strings.EqualFold(alias, name) })
}

func onContainer(serve func(*exchange, *ownContainer) error) func(*exchange) error {
	return func(x *exchange) error {
		c, err := x.container(x.Ref)
		if err != nil {
			return err
		}
		return serve(x, c)
	}
}

func (x *exchange) useContainer(c *ownContainer) error { return x.forward(x.call(c.id, nil)) }

func (x *exchange) upload(c *ownContainer) error { return x.forward(x.call(c.id, x.r.Body)) }

func (x *exchange) attach(c *ownContainer) error { return x.join(x.call(c.id, nil)) }

func (x *exchange) inspectContainer(c *ownContainer) error {
	var o object
	if err := x.fetch(x.call(c.id, nil), &o); err != nil {
		return err
	}
	o.edit("NetworkSettings", func(settings object) {
		if running := field[object](o, "State"); field[bool](running, "Running") {
			settings.set("Ports", c.ports.bindings())
		}
	})
	o.edit("HostConfig", func(h object) {
		h.set("PortBindings", c.ports.asked)
		c.copies.show(h)
	})
	c.copies.show(o)
	return x.reply(http.StatusOK, o)
}

func (x *exchange) startContainer(c *ownContainer) error {
	c.starting.Lock()
	defer c.starting.Unlock()
	if c.started {
		if err := c.copies.update(x); err != nil {
			return err
		}
	}
	opened, err := x.publish(c)
	if err != nil {
		return err
	}
	status, err := x.status(x.call(c.id, nil))
	if opened {
		go x.withdrawAtExit(x.d, c)
	}
	if err == nil {
		c.started = true
		x.w.WriteHeader(status)
	}
	return err
}

// stopContainer answers only once the container's ports are free, since the next command may want them.
func (x *exchange) stopContainer(c *ownContainer) error {
	status, err := x.status(x.call(c.id, nil))
	if err != nil {
		return err
	}
	x.withdrawIfStopped(x.d, c)
	if x.Op == docker.RemoveContainer {
		x.locked(func() { delete(x.containers.byID, c.id) })
		_ = c.copies.discard(x) // The end of the session tries again.
	}
	x.w.WriteHeader(status)
	return nil
}

func (x *exchange) renameContainer(c *ownContainer) error {
	name := strings.TrimPrefix(x.Query.Get("name"), "/")
	x.Query.Set("name", x.real(name))
	status, err := x.status(x.call(c.id, nil))
	if err != nil {
		return err
	}
	x.locked(func() { x.containers.add(c.id, name, c) })
	c.mutex.Lock()
	c.name = name
	c.mutex.Unlock()
	x.w.WriteHeader(status)
	return nil
}

func (x *exchange) createExec(c *ownContainer) error {
	x.Exec.Env = withValues(x.Exec.Env)
	var made struct {
		ID string `json:"Id"`
	}
	if err := x.fetch(x.call(c.id, x.Exec), &made); err != nil {
		return err
	}
	x.execs.Store(made.ID, true)
	return x.reply(http.StatusCreated, made)
}

func (x *exchange) useExec() error {
	if _, own := x.execs.Load(x.Ref); !own {
		return notOwned("exec instance", x.Ref)
	} else if x.ExecStart == nil {
		return x.forward(x.call(x.Ref, nil))
	} else if x.ExecStart.Detach {
		return x.forward(x.call(x.Ref, x.ExecStart))
	}
	return x.join(x.call(x.Ref, x.ExecStart))
}
