package docker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/volume"

	"cplt/classify"
	"cplt/classify/shell"
)

// Clients are the programs that talk to the daemon.
var Clients = []string{"docker", "docker-compose", "podman"}

// switches are the flags that take no value.
const switches = `
	d i t P q f D detach interactive tty rm init privileged read-only publish-all quiet no-healthcheck
	oom-kill-disable sig-proxy use-api-socket internal attachable ipv6 no-cache force-rm all-tags debug tls
	tlsverify force`

// calls are the requests behind the commands whose arguments do not matter.
var calls = map[string]string{
	"push": "/images/x/push", "login": "/auth", "load": "/images/load", "import": "/images/load", "commit": "/commit",
	"save": "/images/get", "search": "/images/search", "update": "/containers/x/update", "swarm": "/swarm",
	"service": "/services", "stack": "/services", "node": "/nodes", "secret": "/secrets", "config": "/configs",
	"plugin": "/plugins", "buildx": "/grpc", "image prune": "/images/prune", "system prune": "/images/prune",
	"builder prune": "/build/prune", "system df": "/system/df",
}

// Line judges the request that a client's command line would make.
func (j Judge) Line(c shell.Command) classify.Verdict {
	if v := j.granted(); !v.Passes() {
		return v
	} else if c.Name() == "podman" {
		return closedEndpoint("libpod")
	}
	_, words := splitFlags(c.Argv[1:], true)
	groups := []string{"container", "image", "network", "volume", "system", "builder"}
	if len(words) > 1 && slices.Contains(groups, words[0]) {
		command := words[0] + " " + words[1]
		if (words[0] == "container" || words[0] == "image") && words[1] != "prune" {
			command = words[1]
		}
		words = append([]string{command}, words[2:]...)
	}
	verdict := pass
	if len(words) > 0 && c.Name() == "docker" {
		verdict = j.command(words[0], words[1:], c.Dir)
	}
	if verdict.Passes() {
		verdict.Rule = RuleGrant
		verdict.Reason = "Each of its requests is judged when it is made, and reaches only the session's containers."
	}
	return verdict
}

func (j Judge) command(command string, args []string, dir string) classify.Verdict {
	flags, operands := splitFlags(args, slices.Contains([]string{"run", "create", "exec"}, command))
	operand := append(operands, "")[0]
	switch command {
	case "run", "create":
		return j.post("/containers/create", url.Values{"name": {flags.last("name")}}, runRequest(flags, operand, dir))
	case "exec":
		return j.post("/containers/x/exec", nil, container.ExecCreateRequest{Privileged: flags.on("privileged")})
	case "pull":
		return j.post("/images/create", url.Values{"fromImage": {operand}}, nil)
	case "build":
		query := url.Values{"networkmode": {flags.last("network")}, "extrahosts": {flags.last("add-host")}}
		return j.post("/build", query, nil)
	case "volume create":
		return j.post("/volumes/create", nil, volume.CreateRequest{
			Name: operand, Driver: flags.last("driver"),
			DriverOpts: flags.pairs("opt", "o"), Labels: flags.pairs("label"),
		})
	case "network create":
		return j.post("/networks/create", nil, network.CreateRequest{
			Name: operand, Driver: flags.last("driver"), Options: flags.pairs("opt", "o"), Labels: flags.pairs("label"),
			EnableIPv6: new(flags.on("ipv6")),
			IPAM:       &network.IPAM{Config: make([]network.IPAMConfig, len(flags["subnet"]))},
		})
	case "network connect":
		return j.post("/networks/"+operand+"/connect", nil, nil)
	}
	if path, known := calls[command]; known {
		return j.post(path, nil, nil)
	}
	return pass
}

// post takes a request the way that the service does.
func (j Judge) post(path string, query url.Values, body any) classify.Verdict {
	text, _ := json.Marshal(body)
	r, verdict := Parse("POST", &url.URL{Path: path, RawQuery: query.Encode()}, bytes.NewReader(text))
	if !verdict.Passes() {
		return verdict
	}
	return j.Request(r)
}

// runRequest fills in the fields that a verdict can depend on.
func runRequest(f flagValues, image, dir string) container.CreateRequest {
	absolute := func(source string) string {
		if strings.HasPrefix(source, ".") {
			return path.Join(dir, source)
		}
		return source
	}
	h := &container.HostConfig{
		Privileged: f.on("privileged"), CapAdd: f["cap-add"],
		SecurityOpt: f["security-opt"], Runtime: f.last("runtime"),
		NetworkMode: container.NetworkMode(f.last("network", "net")), VolumeDriver: f.last("volume-driver"),
		PidMode: container.PidMode(f.last("pid")), IpcMode: container.IpcMode(f.last("ipc")),
		UTSMode: container.UTSMode(f.last("uts")), UsernsMode: container.UsernsMode(f.last("userns")),
		CgroupnsMode: container.CgroupnsMode(f.last("cgroupns")), Sysctls: f.pairs("sysctl"),
		StorageOpt: f.pairs("storage-opt"), Annotations: f.pairs("annotation"), Tmpfs: map[string]string{},
		LogConfig: container.LogConfig{Type: f.last("log-driver"), Config: f.pairs("log-opt")},
	}
	h.Devices = make([]container.DeviceMapping, len(f["device"]))
	h.DeviceRequests = make([]container.DeviceRequest, len(f["gpus"]))
	h.DeviceCgroupRules, h.CgroupParent = f["device-cgroup-rule"], f.last("cgroup-parent")
	h.OomKillDisable = new(f.on("oom-kill-disable"))
	h.OomScoreAdj, _ = strconv.Atoi(f.last("oom-score-adj"))
	for _, bind := range slices.Concat(f["v"], f["volume"]) {
		source, _, _ := strings.Cut(bind, ":")
		h.Binds = append(h.Binds, absolute(source)+bind[len(source):])
	}
	if f.on("use-api-socket") {
		h.Binds = append(h.Binds, "/var/run/docker.sock:/var/run/docker.sock")
	}
	for _, text := range f["tmpfs"] {
		target, options, _ := strings.Cut(text, ":")
		h.Tmpfs[target] = options
	}
	for _, text := range f["mount"] {
		parts := flagValues{"": strings.Split(text, ",")}.pairs("")
		m := mount.Mount{
			Type: mount.Type(parts["type"]), Source: absolute(cmp.Or(parts["source"], parts["src"])),
			Target:      cmp.Or(parts["target"], parts["dst"], parts["destination"]),
			BindOptions: &mount.BindOptions{Propagation: mount.Propagation(parts["bind-propagation"])},
		}
		if driver := cmp.Or(parts["volume-driver"], parts["volume-opt"]); driver != "" {
			m.VolumeOptions = &mount.VolumeOptions{DriverConfig: &mount.Driver{Name: driver}}
		}
		h.Mounts = append(h.Mounts, m)
	}
	return container.CreateRequest{
		Config: &container.Config{Image: image, Labels: f.pairs("label", "l")}, HostConfig: h,
	}
}

// flagValues holds a command's flags by name, without the dashes.
type flagValues map[string][]string

// splitFlags parses a command's arguments. With stop set, all from the first operand on are operands.
func splitFlags(args []string, stop bool) (flags flagValues, operands []string) {
	flags = flagValues{}
	isSwitch := func(name string) bool {
		// Where flags may follow operands, -d is a driver, -t a tag and -f a file.
		return slices.Contains(strings.Fields(switches), name) &&
			(stop || !slices.Contains([]string{"d", "t", "f"}, name))
	}
	for i := 0; i < len(args); i++ {
		name, value, attached := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch {
		case args[i] == "--":
			return flags, append(operands, args[i+1:]...)
		case !strings.HasPrefix(args[i], "-") || name == "":
			if stop {
				return flags, args[i:]
			}
			operands = append(operands, args[i])
			continue
		case !strings.HasPrefix(args[i], "--"):
			letters := args[i][1:]
			for len(letters) > 1 && isSwitch(letters[:1]) {
				letters = letters[1:]
			}
			name = letters[:1]
			value = strings.TrimPrefix(letters[1:], "=")
			attached = len(letters) > 1
		}
		if !attached && isSwitch(name) {
			value = "true"
		} else if !attached && i+1 < len(args) {
			i++
			value = args[i]
		}
		if name == "d" && !stop {
			name = "driver"
		}
		flags[name] = append(flags[name], value)
	}
	return flags, operands
}

func (f flagValues) last(names ...string) (value string) {
	for _, name := range names {
		if values := f[name]; len(values) > 0 {
			value = values[len(values)-1]
		}
	}
	return value
}

func (f flagValues) on(name string) bool {
	on, _ := strconv.ParseBool(f.last(name))
	return on
}

func (f flagValues) pairs(names ...string) map[string]string {
	pairs := map[string]string{}
	for _, name := range names {
		for _, pair := range f[name] {
			key, value, _ := strings.Cut(pair, "=")
			pairs[key] = value
		}
	}
	return pairs
}
