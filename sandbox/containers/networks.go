package containers

import (
	"archive/tar"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/network"
)

// makeNetwork makes a bridge on which the host has no address, and from which nothing is routed.
func (x *exchange) makeNetwork(name string, labels map[string]string) (*ownNetwork, error) {
	c := call{method: "POST", path: "/networks/create", body: struct {
		network.CreateRequest
		CheckDuplicate bool
	}{network.CreateRequest{
		Name: x.real(name), Driver: "bridge", Internal: true, EnableIPv6: new(false), Labels: labels,
		Options: map[string]string{"com.docker.network.bridge.inhibit_ipv4": "true"},
	}, true}}
	d := *x.d
	if d.podman {
		// Podman gives the host an address for its DNS server's sake, and only its own API can turn that off.
		d.version = "/v4.0.0/libpod"
		c.body = map[string]any{
			"name": x.real(name), "driver": "bridge", "internal": true, "dns_enabled": false, "labels": labels,
		}
	}
	var made struct{ ID string }
	err := d.ask(x.ctx, c, &made)
	return &ownNetwork{id: made.ID, name: name}, err
}

// endpoints are a container's places in its networks, by the daemon's names for those.
type endpoints map[string]struct {
	IPAddress   netip.Addr
	IPPrefixLen int
}

// inspected is the part of a container's state that the service needs.
type inspected struct {
	State           struct{ Running, Restarting bool }
	Mounts          []struct{ Type, Name, Source string }
	NetworkSettings struct{ Networks endpoints }
}

// admit makes a network the session's, once the relay is on it.
func (x *exchange) admit(n *ownNetwork, relay *link) error {
	var state inspected
	if err := x.d.get(x.ctx, "/containers/"+relay.id+"/json", &state); err != nil {
		return err
	}
	place := state.NetworkSettings.Networks[x.real(n.name)]
	if n.relay = netip.PrefixFrom(place.IPAddress, place.IPPrefixLen); !n.relay.IsValid() {
		return fmt.Errorf("cplt's relay got no address on the network %s", n.name)
	}
	if !x.d.podman && len(state.Mounts) == 1 {
		n.resolvConf = path.Join(state.Mounts[0].Source, n.id)
		if err := x.writeResolvConf(n, relay); err != nil {
			return err
		}
	}
	x.locked(func() { x.networks.add(n.id, n.name, n) })
	return nil
}

const resolvConf = "/etc/resolv.conf"

// writeResolvConf puts a file for a network's containers in the relay's volume. It names the relay
// after Docker's own resolver, since some versions of that pass no query on from an internal network.
func (x *exchange) writeResolvConf(n *ownNetwork, relay *link) error {
	text := fmt.Appendf(nil, "nameserver 127.0.0.11\nnameserver %s\noptions ndots:0\n", n.relay.Addr())
	archive := archiveOf(func(out *tar.Writer) error { return addFile(out, n.id, 0o644, text) })
	defer archive.Close()
	query := url.Values{"path": {relayVolume}}
	put := call{method: "PUT", path: "/containers/" + relay.id + "/archive", query: query, body: archive}
	return x.d.ask(x.ctx, put, nil)
}

// startNetworks makes the network that stands for the default bridge, with the relay on it.
func (x *exchange) startNetworks() (*link, error) {
	return x.relay.get(func() (*link, error) {
		if _, err := x.image.get(x.relayImage); err != nil {
			return nil, err
		}
		n, err := x.makeNetwork(network.NetworkBridge, x.supportLabels())
		if err != nil {
			return nil, err
		}
		relay, err := x.startRelay(x.real(n.name))
		if err == nil {
			err = x.admit(n, relay)
		}
		if err != nil {
			return nil, errors.Join(err, x.d.remove(x.ctx, "/networks/"+n.id))
		}
		return relay, nil
	})
}

func (x *exchange) network(ref string) (*ownNetwork, error) {
	if slices.Contains([]string{"", network.NetworkDefault, network.NetworkBridge}, ref) {
		if _, err := x.startNetworks(); err != nil {
			return nil, err
		}
		ref = network.NetworkBridge
	}
	if n, known := x.knownNetwork(ref); known {
		return n, nil
	}
	return nil, notOwned("network", ref)
}

func onNetwork(serve func(*exchange, *ownNetwork) error) func(*exchange) error {
	return func(x *exchange) error {
		n, err := x.network(x.Ref)
		if err != nil {
			return err
		}
		return serve(x, n)
	}
}

func (x *exchange) createNetwork() error {
	relay, err := x.startNetworks()
	if err != nil {
		return err
	}
	n, err := x.makeNetwork(x.Network.Name, x.labelled(x.Network.Labels))
	if err != nil {
		return err
	}
	if err = x.d.post(x.ctx, "/networks/"+n.id+"/connect", network.ConnectRequest{Container: relay.id}); err == nil {
		err = x.admit(n, relay)
	}
	if err != nil {
		return err
	}
	return x.reply(http.StatusCreated, network.CreateResponse{ID: n.id})
}

// describe returns a network without the relay, which a client would take for a sign that it is in use.
func (x *exchange) describe(n *ownNetwork) (o object, err error) {
	if err := x.fetch(call{method: "GET", path: x.Version + "/networks/" + n.id}, &o); err != nil {
		return nil, err
	}
	x.hideRelay(o)
	return o, nil
}

func (x *exchange) hideRelay(o object) {
	o.edit("Containers", func(members object) {
		maps.DeleteFunc(members, func(id string, _ json.RawMessage) bool {
			_, err := x.container(id)
			return err != nil
		})
	})
}

func (x *exchange) inspectNetwork(n *ownNetwork) error {
	o, err := x.describe(n)
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, o)
}

func (x *exchange) listNetworks() error {
	// Clients look for the default bridge here. Without a relay there is none, and they find that out.
	_, _ = x.startNetworks()
	wanted, err := x.narrow(false)
	all := []object{}
	if err == nil {
		err = x.fetch(x.call("", nil), &all)
	}
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(o object) bool {
		n, known := x.knownNetwork(field[string](o, "Id"))
		x.hideRelay(o)
		return !known || !wanted(n.name)
	})
	return x.reply(http.StatusOK, all)
}

func (x *exchange) dropNetwork(n *ownNetwork) error {
	o, err := x.describe(n)
	if err != nil {
		return err
	} else if n.name == network.NetworkBridge || len(field[object](o, "Containers")) > 0 {
		return &failure{http.StatusForbidden, fmt.Sprintf("network %s is predefined or has active endpoints", n.name)}
	}
	relay, _ := x.relay.made()
	base := "/networks/" + n.id
	if err := x.d.post(x.ctx, base+"/disconnect", network.DisconnectRequest{Container: relay.id}); err != nil {
		return err
	}
	if err := x.d.remove(x.ctx, base); err != nil { // As Podman does for a container that has stopped.
		back := &network.EndpointSettings{IPAMConfig: &network.EndpointIPAMConfig{IPv4Address: n.relay.Addr()}}
		rejoin := network.ConnectRequest{Container: relay.id, EndpointConfig: back}
		return errors.Join(err, x.d.post(x.ctx, base+"/connect", rejoin))
	}
	x.locked(func() { delete(x.networks.byID, n.id) })
	return nil
}

func (x *exchange) removeNetwork(n *ownNetwork) error {
	err := x.dropNetwork(n)
	if err == nil {
		x.w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (x *exchange) pruneNetworks() error {
	var report network.PruneReport
	for _, n := range x.allNetworks() {
		if x.dropNetwork(n) == nil {
			report.NetworksDeleted = append(report.NetworksDeleted, n.name)
		}
	}
	return x.reply(http.StatusOK, report)
}

// endpoint returns a container's settings for one network, under which siblings find it by the agent's name for it.
func (x *exchange) endpoint(
	n *ownNetwork, name string, asked *network.EndpointSettings, links []string,
) (*network.EndpointSettings, error) {
	asked = cmp.Or(asked, &network.EndpointSettings{})
	settings := &network.EndpointSettings{Aliases: slices.Clone(asked.Aliases)}
	if !slices.Contains(settings.Aliases, name) {
		settings.Aliases = append(settings.Aliases, name)
	}
	for _, link := range slices.Concat(asked.Links, links) {
		ref, alias, _ := strings.Cut(link, ":")
		linked, err := x.container(ref)
		if err != nil {
			return nil, err
		}
		alias = cmp.Or(alias[strings.LastIndexByte(alias, '/')+1:], ref)
		linked.answerTo(n, alias)
		settings.Links = append(settings.Links, x.real(linked.currentName())+":"+alias)
	}
	return settings, nil
}

func (x *exchange) connect(n *ownNetwork) error {
	c, err := x.container(x.Connect.Container)
	if err != nil {
		return err
	}
	settings, err := x.endpoint(n, c.currentName(), x.Connect.EndpointConfig, nil)
	if err != nil {
		return err
	}
	c.answerTo(n, settings.Aliases...)
	return x.forward(x.call(n.id, network.ConnectRequest{Container: c.id, EndpointConfig: settings}))
}

func (x *exchange) disconnect(n *ownNetwork) error {
	c, err := x.container(x.Disconnect.Container)
	if err != nil {
		return err
	}
	return x.forward(x.call(n.id, network.DisconnectRequest{Container: c.id, Force: x.Disconnect.Force}))
}
