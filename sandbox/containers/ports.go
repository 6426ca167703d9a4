package containers

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"cplt/classify"
	"cplt/classify/docker"
	"cplt/sandbox/containers/relay"
	"cplt/sandbox/gate"
)

// ports are a container's published ports. The daemon never hears of them, since it would
// open them on the host. They listen on the agent's localhost, and lead through the relay.
type ports struct {
	asked   network.PortMap
	exposed network.PortSet

	mutex sync.Mutex
	open  []published
}

type published struct {
	net.Listener
	to network.Port
}

func (p published) port() uint16 { return uint16(p.Addr().(*net.TCPAddr).Port) }

// takeOver moves the bindings out of a request, and returns warnings for the client.
func (p *ports) takeOver(request *container.CreateRequest, ofImage network.PortSet) (warnings []string) {
	h := request.HostConfig
	p.asked, p.exposed = network.PortMap{}, network.PortSet{}
	maps.Copy(p.exposed, ofImage)
	maps.Copy(p.exposed, request.ExposedPorts)
	maps.Copy(p.asked, h.PortBindings)
	for port := range p.exposed {
		if _, bound := p.asked[port]; h.PublishAllPorts && !bound && len(p.asked) < docker.MaxPorts {
			p.asked[port] = nil
		}
	}
	for port, bindings := range p.asked {
		if port.Proto() != network.TCP {
			warnings = append(warnings,
				fmt.Sprintf("cplt publishes only TCP ports, so only other containers reach %s.", port))
			delete(p.asked, port)
		} else if len(bindings) == 0 {
			p.asked[port] = []network.PortBinding{{}}
		}
	}
	if h.NetworkMode.IsNone() || h.NetworkMode.IsContainer() {
		clear(p.asked)
	}
	h.PortBindings, h.PublishAllPorts = nil, false
	return warnings
}

func (p *ports) listening() []published {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.open
}

func (p *ports) replace(open []published) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, listener := range p.open {
		listener.Close()
	}
	p.open = open
}

// bindings is the form that inspect gives.
func (p *ports) bindings() network.PortMap {
	all := network.PortMap{}
	for port := range p.exposed {
		all[port] = nil
	}
	for _, open := range p.listening() {
		all[open.to] = append(all[open.to], network.PortBinding{
			HostIP: loopback, HostPort: strconv.Itoa(int(open.port())),
		})
	}
	return all
}

// summary is the form that a list gives.
func (p *ports) summary() []container.PortSummary {
	list := []container.PortSummary{}
	for _, open := range p.listening() {
		list = append(list, container.PortSummary{
			IP: loopback, PublicPort: open.port(), PrivatePort: open.to.Num(), Type: "tcp",
		})
	}
	return list
}

// publish opens a container's ports, and reports false if it has none or they are open already.
func (x *exchange) publish(c *ownContainer) (opened bool, err error) {
	if len(c.ports.asked) == 0 || c.ports.listening() != nil {
		return false, nil
	}
	var all []published
	for to, bindings := range c.ports.asked {
		var numbers []uint16
		for _, binding := range bindings {
			number, _ := docker.HostPort(binding)
			numbers = append(numbers, number)
		}
		slices.Sort(numbers)
		for _, number := range slices.Compact(numbers) { // One for IPv4 and one for IPv6 are the same here.
			listener, err := x.listen(number)
			if err != nil {
				(&ports{open: all}).replace(nil)
				return false, err
			}
			all = append(all, published{listener, to})
		}
	}
	c.ports.replace(all)
	s, d := x.Service, x.d
	for _, open := range all {
		go gate.Accept(open, func(conn net.Conn) { s.carryIn(d, conn, c, open.to.Num()) })
	}
	return true, nil
}

func (x *exchange) listen(port uint16) (net.Listener, error) {
	if err := x.require(func(j docker.Judge) classify.Verdict { return j.Publish(port) }); err != nil {
		return nil, err
	}
	listener, err := x.Listen(port)
	if err != nil {
		return nil, fmt.Errorf("cplt cannot publish a container on localhost:%d: %w", port, err)
	}
	return listener, nil
}

// carryIn asks for the address each time, since a restart can change it.
func (s *Service) carryIn(d *daemon, conn net.Conn, c *ownContainer, port uint16) {
	defer conn.Close()
	var state inspected
	through, made := s.relay.made()
	if !made || d.get(s.open, "/containers/"+c.id+"/json", &state) != nil {
		return
	}
	for _, place := range state.NetworkSettings.Networks {
		stream, err := relay.Open(through.session, relay.Inbound, netip.AddrPortFrom(place.IPAddress, port))
		if err == nil {
			gate.Relay(conn, stream)
			return
		}
	}
}

func (s *Service) withdrawAtExit(d *daemon, c *ownContainer) {
	defer context.AfterFunc(s.open, func() { c.ports.replace(nil) })()
	for !s.withdrawIfStopped(d, c) {
		_ = d.post(s.open, "/containers/"+c.id+"/wait", nil) // Its state decides.
		if s.withdrawIfStopped(d, c) {
			return
		}
		time.Sleep(time.Second) // It is being restarted.
	}
}

// withdrawIfStopped closes the ports of a container that no longer runs, and reports whether they are closed.
func (s *Service) withdrawIfStopped(d *daemon, c *ownContainer) bool {
	c.starting.Lock()
	defer c.starting.Unlock()
	if c.ports.listening() == nil {
		return true
	}
	var state inspected
	if d.get(s.open, "/containers/"+c.id+"/json", &state) == nil && (state.State.Running || state.State.Restarting) {
		return false
	}
	c.ports.replace(nil)
	return true
}
