package containers

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"

	"cplt/classify"
	"cplt/report/event"
)

func (x *exchange) createContainer() error {
	request, h := x.Container, x.Container.HostConfig
	asked := request.Image
	image, err := x.findImage(asked)
	if err != nil {
		return err
	}
	c := &ownContainer{name: strings.TrimPrefix(cmp.Or(x.Query.Get("name"), "container-"+randomHex(4)), "/")}
	x.Query.Set("name", x.real(c.name))
	request.Image = image.name
	request.Labels = x.labelled(request.Labels)
	request.Env = x.environment(request.Env)
	// With raw sockets a container could address the host on the bridge, where it has no address.
	h.CapDrop = append(h.CapDrop, "NET_RAW")
	h.ContainerIDFile = "" // The client writes it.
	warnings := c.ports.takeOver(request, image.Config.ExposedPorts)
	hasVolumes := len(image.Config.Volumes)+len(request.Volumes)+len(h.Mounts) > 0
	for _, step := range []func(*ownContainer) error{x.placeNamespaces, x.placeMounts, x.placeNetworks} {
		if err := step(c); err != nil {
			if absent(err) { // A client takes status 404 here for a missing image, and pulls.
				err = &failure{http.StatusBadRequest, err.Error()}
			}
			return errors.Join(err, c.copies.discard(x))
		}
	}
	var made container.CreateResponse
	if err := x.fetch(x.call("", request), &made); err != nil {
		return errors.Join(err, c.copies.discard(x))
	}
	c.id = made.ID
	x.locked(func() { x.containers.add(c.id, c.name, c) })
	if hasVolumes {
		if err := x.noteVolumes(c); err != nil {
			return err
		}
	}
	x.Record(event.Event{Kind: event.Image, Verdict: classify.Allow(asked)})
	x.Record(event.Event{Kind: event.Container, Verdict: classify.Allow(c.name), Detail: asked})
	made.Warnings = slices.Concat([]string{}, made.Warnings, warnings, c.copies.warnings())
	return x.reply(http.StatusCreated, made)
}

// withValues drops each bare name, whose value Podman would take from its own environment.
func withValues(env []string) []string {
	return slices.DeleteFunc(env, func(pair string) bool { return !strings.Contains(pair, "=") })
}

// environment also keeps out the proxy variables that Podman passes on, which may hold a password.
func (x *exchange) environment(env []string) []string {
	if x.d.podman {
		env = append(strings.Fields("http_proxy= https_proxy= ftp_proxy= HTTP_PROXY= HTTPS_PROXY= FTP_PROXY="), env...)
	}
	return withValues(env)
}

// placeNamespaces resolves the containers whose namespaces and volumes a new one shares. They must be the
// session's own.
func (x *exchange) placeNamespaces(*ownContainer) error {
	h := x.Container.HostConfig
	for _, mode := range []*string{(*string)(&h.NetworkMode), (*string)(&h.PidMode), (*string)(&h.IpcMode)} {
		if ref, shares := strings.CutPrefix(*mode, "container:"); shares {
			other, err := x.container(ref)
			if err != nil {
				return err
			}
			*mode = "container:" + other.id
		}
	}
	for i, entry := range h.VolumesFrom {
		ref, mode, _ := strings.Cut(entry, ":")
		other, err := x.container(ref)
		if err != nil {
			return err
		}
		if h.VolumesFrom[i] = other.id; mode == "ro" {
			h.VolumesFrom[i] += ":ro"
		}
	}
	return nil
}

func (x *exchange) placeNetworks(c *ownContainer) error {
	h, asked := x.Container.HostConfig, x.Container.NetworkingConfig.EndpointsConfig
	placed, links := map[string]*network.EndpointSettings{}, h.Links
	x.Container.NetworkingConfig.EndpointsConfig, h.Links = placed, nil
	if x.Container.NetworkDisabled {
		h.NetworkMode = network.NetworkNone
	}
	if h.NetworkMode.IsNone() || h.NetworkMode.IsContainer() {
		return nil
	}
	refs := slices.Sorted(maps.Keys(asked))
	if mode := string(h.NetworkMode); len(refs) == 0 || h.NetworkMode.IsUserDefined() && mode != "" {
		refs = append([]string{mode}, refs...)
	}
	for i, ref := range refs {
		n, err := x.network(ref)
		if err != nil {
			return err
		}
		settings, err := x.endpoint(n, c.name, asked[ref], links)
		if err != nil {
			return err
		}
		placed[x.real(n.name)] = settings
		c.answerTo(n, settings.Aliases...)
		if i == 0 {
			h.NetworkMode = container.NetworkMode(x.real(n.name))
			resolveThrough(n, h)
		}
	}
	if x.d.podman { // It leaves a link-local address on the container and on the host's end of the bridge.
		h.Sysctls = map[string]string{"net.ipv6.conf.all.disable_ipv6": "1"}
	}
	return nil
}

// resolveThrough makes the relay a container's DNS server.
func resolveThrough(n *ownNetwork, h *container.HostConfig) {
	h.DNS, h.DNSSearch = []netip.Addr{n.relay.Addr()}, []string{"."}
	if n.resolvConf != "" &&
		!slices.ContainsFunc(h.Mounts, func(m mount.Mount) bool { return m.Target == resolvConf }) {
		h.Mounts = append(h.Mounts, mount.Mount{
			Type: mount.TypeBind, Source: n.resolvConf, Target: resolvConf, ReadOnly: true,
		})
	}
}

// placeMounts hands the daemon no path or name of the agent's.
func (x *exchange) placeMounts(c *ownContainer) error {
	mounts := x.Container.HostConfig.Mounts
	x.Container.HostConfig.VolumeDriver = ""
	for i, m := range mounts {
		options := cmp.Or(m.VolumeOptions, &mount.VolumeOptions{})
		mounts[i] = mount.Mount{Type: cmp.Or(m.Type, mount.TypeVolume), Target: m.Target, ReadOnly: m.ReadOnly}
		switch mounts[i].Type {
		case mount.TypeTmpfs:
			mounts[i].TmpfsOptions = m.TmpfsOptions
		case mount.TypeBind:
			source, err := c.copies.add(x, m)
			if mounts[i].Source = source; err != nil {
				return err
			}
		case mount.TypeVolume:
			if options.NoCopy {
				mounts[i].VolumeOptions = &mount.VolumeOptions{NoCopy: true}
			}
			if m.Source == "" {
				continue
			}
			if mounts[i].Source = x.realVolume(m.Source); mounts[i].Source != m.Source {
				if err := x.d.post(x.ctx, "/volumes/create", x.newVolume(m.Source, options.Labels)); err != nil {
					return err
				}
			}
		}
	}
	return c.copies.fill(x)
}

// noteVolumes makes the volumes that the daemon has named the session's, since they can outlive their container.
func (x *exchange) noteVolumes(c *ownContainer) error {
	var state inspected
	err := x.d.get(x.ctx, "/containers/"+c.id+"/json", &state)
	ledger, _ := x.ledger.made()
	for _, m := range state.Mounts {
		if m.Type == "volume" && !strings.HasPrefix(m.Name, x.real("")) {
			x.anonymous.Store(m.Name, true)
			err = errors.Join(err, ledger.note(m.Name))
		}
	}
	return err
}
