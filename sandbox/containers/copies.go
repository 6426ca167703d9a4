package containers

import (
	"archive/tar"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/volume"
)

// copies stand in for a container's bind mounts. A path can be swapped for a link between a
// check and the daemon's mount, and the daemon knows nothing of hidden files. So the files go into
// a volume that the agent cannot name, and the container mounts them from there.
//
// The daemon follows a symlink at a mount's source, so nothing may ever put one at the top of that volume.
type copies struct {
	volume, dir string // dir is where the daemon keeps the volume.
	all         []*mountCopy
}

// mountCopy is one mount's, under its name at the top of the volume.
type mountCopy struct {
	mount.Mount
	name string
	sent manifest
}

// add returns the path that the daemon mounts in a source's place.
func (c *copies) add(x *exchange, m mount.Mount) (string, error) {
	if !x.view.exists(x.view.resolve(m.Source)) && (m.BindOptions == nil || !m.BindOptions.CreateMountpoint) {
		return "", &failure{http.StatusBadRequest, "bind source path does not exist: " + m.Source}
	}
	if c.volume == "" {
		request := volume.CreateRequest{
			Name: x.support("copies-" + randomHex(4)), Driver: "local", Labels: x.supportLabels(),
		}
		var made struct{ Mountpoint string }
		if err := x.d.ask(x.ctx, call{method: "POST", path: "/volumes/create", body: request}, &made); err != nil {
			return "", err
		}
		c.volume, c.dir = request.Name, made.Mountpoint
	}
	name := strconv.Itoa(len(c.all))
	c.all = append(c.all, &mountCopy{Mount: m, name: name, sent: manifest{}})
	return path.Join(c.dir, name), nil
}

// fill makes the first copies, in a volume that is still empty.
func (c *copies) fill(x *exchange) error {
	if c.volume == "" {
		return nil
	}
	return x.unpack(mount.Mount{Type: mount.TypeVolume, Source: c.volume}, func(p *packer) error {
		for _, m := range c.all {
			if err := p.pack(m.Source, m.name, m.sent); err != nil {
				return err
			}
		}
		return nil
	})
}

// update copies what has changed. A folder may hold a container's symlinks by now,
// so it is written through a mount of that folder alone, from which they lead nowhere.
func (c *copies) update(x *exchange) error {
	for _, m := range c.all {
		into, name := mount.Mount{Type: mount.TypeVolume, Source: c.volume}, m.name
		if m.sent.folder() {
			into, name = mount.Mount{Type: mount.TypeBind, Source: path.Join(c.dir, m.name)}, "."
		}
		if err := x.unpack(into, func(p *packer) error { return p.pack(m.Source, name, m.sent) }); err != nil {
			return err
		}
	}
	return nil
}

// unpack has the daemon unpack an archive in a mount, through a container that never runs.
func (x *exchange) unpack(into mount.Mount, write func(*packer) error) error {
	into.Target = "/copies"
	helper, err := x.createSupport("copier", container.Config{}, container.HostConfig{
		NetworkMode: "none", Mounts: []mount.Mount{into},
	})
	if err != nil {
		return err
	}
	packed := make(chan error, 1)
	archive := archiveOf(func(out *tar.Writer) error {
		err := write(&packer{out: out, judge: x.judge(x.Rules.Now()), view: x.view})
		packed <- err
		return err
	})
	query := url.Values{"path": {into.Target}, "copyUIDGID": {"false"}}
	put := call{method: "PUT", path: "/containers/" + helper + "/archive", query: query, body: archive}
	err = x.d.ask(x.ctx, put, nil)
	archive.Close()
	if refusal, ok := errors.AsType[*failure](<-packed); ok {
		err = refusal
	}
	return errors.Join(err, x.d.remove(x.ctx, "/containers/"+helper))
}

func (c *copies) discard(x *exchange) error {
	if c.volume == "" {
		return nil
	}
	return x.d.remove(x.ctx, "/volumes/"+c.volume)
}

func (c *copies) warnings() (list []string) {
	for _, m := range c.all {
		if !m.ReadOnly {
			list = append(list, fmt.Sprintf("cplt mounts a copy of %s, "+
				"so what the container writes there does not come back. "+
				"Fetch it with docker cp.", m.Source))
		}
	}
	return list
}

// show puts the agent's own paths back in an object's list of mounts, and leaves out cplt's resolv.conf.
func (c *copies) show(o object) {
	mounts := slices.DeleteFunc(field[[]object](o, "Mounts"), func(m object) bool {
		return field[string](m, "Target")+field[string](m, "Destination") == resolvConf
	})
	for _, m := range mounts {
		for _, copied := range c.all {
			if field[string](m, "Source") == path.Join(c.dir, copied.name) {
				m.set("Source", copied.Source)
			}
		}
	}
	if mounts != nil {
		o.set("Mounts", mounts)
	}
}
