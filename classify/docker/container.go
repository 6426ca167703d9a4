package docker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"cplt/classify"
)

const (
	configFields = `
		Hostname Domainname User AttachStdin AttachStdout AttachStderr ExposedPorts Tty OpenStdin StdinOnce Env
		Cmd Healthcheck ArgsEscaped Image Volumes WorkingDir Entrypoint NetworkDisabled Labels StopSignal
		StopTimeout Shell`
	// hostFields take any value, unless hostValues says otherwise.
	hostFields = `ContainerIDFile LogConfig NetworkMode PortBindings RestartPolicy AutoRemove VolumeDriver VolumesFrom
		ConsoleSize CapDrop CgroupnsMode DNS DNSOptions DNSSearch ExtraHosts GroupAdd IpcMode Links OomScoreAdj PidMode
		PublishAllPorts ReadonlyRootfs Tmpfs ShmSize Isolation Mounts Init Umask
		CPUShares Memory NanoCPUs BlkioWeight CPUPeriod CPUQuota CpusetCpus CpusetMems MemoryReservation MemorySwap
		MemorySwappiness PidsLimit Ulimits`
	execFields    = "User Tty ConsoleSize AttachStdin AttachStderr AttachStdout DetachKeys Env WorkingDir Cmd"
	mountFields   = "Type Source Target ReadOnly Consistency BindOptions VolumeOptions TmpfsOptions"
	networkFields = "Name Driver EnableIPv4 IPAM Internal Attachable Labels"
	logOptions    = "max-size max-file compress mode max-buffer-size tag labels env"
)

// MaxPorts bounds the ports that one container publishes.
const MaxPorts = 128

// normalise fills in the parts that a client may leave out, and writes every mount in one form.
func normalise(c *container.CreateRequest) error {
	c.Config = cmp.Or(c.Config, &container.Config{})
	c.HostConfig = cmp.Or(c.HostConfig, &container.HostConfig{})
	c.NetworkingConfig = cmp.Or(c.NetworkingConfig, &network.NetworkingConfig{})
	for _, bind := range c.HostConfig.Binds {
		m, err := parseBind(bind)
		if err != nil {
			return err
		}
		c.HostConfig.Mounts = append(c.HostConfig.Mounts, m)
	}
	c.HostConfig.Binds = nil
	return nil
}

func (j Judge) container(c *container.CreateRequest) classify.Verdict {
	h := c.HostConfig
	_, err := ParseImage(c.Image)
	verdicts := []classify.Verdict{
		fields(unlisted(h, hostFields)), fields(hostValues(h)), fields(unlisted(c.Config, configFields)),
		labels(c.Labels), volumeDriver(h.VolumeDriver),
		networkMode(h.NetworkMode), ports(h.PortBindings), malformed(err),
	}
	joined := c.NetworkingConfig.EndpointsConfig
	for _, name := range slices.Sorted(maps.Keys(joined)) {
		verdicts = append(verdicts, networkMode(container.NetworkMode(name)), endpointSettings(joined[name]))
	}
	for _, m := range h.Mounts {
		verdicts = append(verdicts, j.mount(m))
	}
	for _, path := range slices.Sorted(maps.Keys(c.Volumes)) {
		verdicts = append(verdicts, mountTarget(path))
	}
	for _, path := range slices.Sorted(maps.Keys(h.Tmpfs)) {
		verdicts = append(verdicts, mountTarget(path), tmpfsOptions(h.Tmpfs[path]))
	}
	return first(verdicts...)
}

// hostValues returns the first field whose value is not let through.
func hostValues(h *container.HostConfig) string {
	ownOptions := !slices.ContainsFunc(slices.Collect(maps.Keys(h.LogConfig.Config)), func(option string) bool {
		return !slices.Contains(strings.Fields(logOptions), option)
	})
	switch {
	case h.MaskedPaths != nil: // Even an empty list replaces the daemon's own.
		return "MaskedPaths"
	case h.ReadonlyPaths != nil:
		return "ReadonlyPaths"
	case h.PidMode != "" && !h.PidMode.IsContainer():
		return "PidMode"
	case !h.IpcMode.Valid() || h.IpcMode.IsHost():
		return "IpcMode"
	case !h.CgroupnsMode.IsEmpty() && !h.CgroupnsMode.IsPrivate():
		return "CgroupnsMode"
	case !h.Isolation.IsDefault():
		return "Isolation"
	case h.OomScoreAdj < 0:
		return "OomScoreAdj"
	case !slices.Contains([]string{"", "json-file", "local", "none"}, h.LogConfig.Type) || !ownOptions:
		return "LogConfig"
	}
	return ""
}

func networkMode(mode container.NetworkMode) classify.Verdict {
	if mode == "" || mode.IsContainer() {
		return pass
	}
	return networkName(string(mode))
}

func ports(bindings network.PortMap) classify.Verdict {
	count := 0
	for _, list := range bindings {
		for _, binding := range list {
			if _, err := HostPort(binding); err != nil {
				return malformed(err)
			}
		}
		count += max(len(list), 1)
	}
	if count > MaxPorts {
		return refuse(RuleNetwork, fmt.Sprintf("A container publishes at most %d ports.", MaxPorts), "")
	}
	return pass
}

// HostPort is the port that a binding asks for: 0 for any, and the first of a range.
func HostPort(binding network.PortBinding) (uint16, error) {
	text, _, _ := strings.Cut(cmp.Or(binding.HostPort, "0"), "-")
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%.20q is not a port", binding.HostPort)
	}
	return uint16(port), nil
}
