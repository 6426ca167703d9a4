package docker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/network"

	"cplt/classify"
	"cplt/classify/files"
	"cplt/classify/host"
	"cplt/policy"
	"cplt/policy/display"
)

// Judge holds a policy, and what a verdict needs to know of the session.
type Judge struct {
	Policy     *policy.Policy
	PathStates files.PathStates
	Scratch    string                             // The session's $TMPDIR.
	Resolve    func(path string) string           // Follows symlinks as the sandbox would.
	Host       func(host.Target) classify.Verdict // The gate's verdict.
}

// Request judges all but whose the named objects are, which only the session's service knows.
func (j Judge) Request(r *Request) classify.Verdict {
	subject, verdict := "docker: "+string(r.Op), pass
	switch r.Op {
	case CreateContainer:
		subject = fmt.Sprintf("docker run %.100s", r.Container.Image)
		verdict = first(name(r.Query.Get("name"), true), j.container(r.Container))
	case RenameContainer:
		verdict = name(r.Query.Get("name"), false)
	case CreateExec:
		subject = "docker exec"
		verdict = fields(unlisted(r.Exec, execFields))
	case Pull:
		image, err := r.Image()
		if verdict = malformed(err); err == nil {
			return j.Pull(image)
		}
	case TagImage:
		_, err := r.Image()
		verdict = malformed(err)
	case Build:
		subject, verdict = "docker build", buildOptions(r.Query)
	case CreateNetwork:
		subject, verdict = "docker network create", newNetwork(r.Network)
	case Connect:
		subject = "docker network connect"
		verdict = first(networkName(r.Ref), endpointSettings(r.Connect.EndpointConfig))
	case CreateVolume:
		subject = "docker volume create"
		verdict = first(name(r.Volume.Name, true), labels(r.Volume.Labels), volumeDriver(r.Volume.Driver),
			fields(unlisted(r.Volume, "Name Driver Labels")))
	}
	return about(subject, first(j.granted(), verdict))
}

func (j Judge) granted() classify.Verdict {
	if j.Policy.Allow.Docker {
		return pass
	}
	v := refuse(RuleGrant, "The container daemon is out of reach.", "")
	v.Fix = display.SetLocal(RuleGrant, "true", "--force")
	return v
}

// Pull holds an image's registry to the rules for hosts.
func (j Judge) Pull(image Image) classify.Verdict {
	target, _ := image.Host()
	return about("docker pull "+image.Short(), first(j.granted(), j.Host(target)))
}

// Publish judges a port of the agent's localhost for a container. 0 is any port.
// Where that localhost is the host's, the agent can connect only to a port that was open to it at launch.
func (j Judge) Publish(port uint16) classify.Verdict {
	if port == 0 || j.Policy.Can().OwnNetwork {
		return pass
	}
	v := host.Localhost(j.Policy, port)
	if !v.Passes() {
		v.Instead = "Leave the host's port out, as in -p 5432, and ask docker port which one it got."
	}
	return about(fmt.Sprint("docker run -p ", port), v)
}

// Outbound judges a container's connection before the gate does.
// The agent's grants on the host's localhost are not its own.
// leadsHere says that the name resolves to this machine.
func Outbound(t host.Target, leadsHere bool) classify.Verdict {
	if t.Loopback() || leadsHere {
		return about(t.String(), refuse(RuleNetwork,
			"A container reaches no service of the host.", "Run the service as a container too."))
	}
	return pass
}

// NotOwned refuses an object that is not the session's. It starts as the daemon's
// words for an absent one, since clients read those, and says nothing of what the user has.
func NotOwned(kind, ref string) classify.Verdict {
	return about("docker "+kind,
		refuse(RuleOwner, fmt.Sprintf("No such %s: %s", kind, ref), "Only this session's are in reach."))
}

// KeepsImage refuses a command that could remove an image which the session did not build or tag.
func KeepsImage(command string) classify.Verdict {
	return about(command, refuse(RuleOwner,
		"The image is the user's, and only the session's own builds and tags can be removed.", ""))
}

func malformed(err error) classify.Verdict {
	if err == nil {
		return pass
	}
	return refuse(RuleMalformed, err.Error()+".", "")
}

func name(text string, optional bool) classify.Verdict {
	if validName(strings.TrimPrefix(text, "/")) || optional && text == "" {
		return pass
	}
	return malformed(fmt.Errorf("%.100q is not a name: use letters, digits, and _ . - after the first", text))
}

// reservedLabels steer cplt's own clean-up, or what Docker Desktop and Podman do on the host.
var reservedLabels = []string{
	"cplt.", "desktop.docker.io", "com.docker.desktop", "io.containers.", "io.podman.", "podman_",
}

func labels(all map[string]string) classify.Verdict {
	for _, label := range slices.Sorted(maps.Keys(all)) {
		starts := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(label), prefix) }
		if slices.ContainsFunc(reservedLabels, starts) {
			return refuse(RulePrivilege,
				fmt.Sprintf("The label %.100q is read by cplt or by the daemon itself.", label), "")
		}
	}
	return pass
}

func volumeDriver(driver string) classify.Verdict {
	if driver == "" || driver == "local" {
		return pass
	}
	return fields("VolumeDriver")
}

func networkName(name string) classify.Verdict {
	if name == network.NetworkHost {
		return refuse(RuleNetwork,
			"The host's network would let a container go round the gate.", "Publish ports with -p.")
	} else if !validName(name) {
		return refuse(RuleNetwork, fmt.Sprintf("%.100q is not one of the session's networks.", name), "")
	}
	return pass
}

func newNetwork(n *network.CreateRequest) classify.Verdict {
	if n.Driver != "" && n.Driver != network.NetworkBridge {
		return refuse(RuleNetwork, "Only a bridge network can be closed off from the host.", "")
	}
	if slices.Contains([]string{network.NetworkBridge, network.NetworkDefault, network.NetworkNone}, n.Name) {
		return refuse(RuleNetwork, n.Name+" is a predefined network.", "")
	}
	ipam := cmp.Or(n.IPAM, &network.IPAM{})
	if ipam.Driver != "" && ipam.Driver != "default" || len(ipam.Config)+len(ipam.Options) > 0 {
		return fields("IPAM")
	}
	return first(networkName(n.Name), labels(n.Labels), fields(unlisted(n, networkFields)))
}

func endpointSettings(e *network.EndpointSettings) classify.Verdict {
	if e != nil && unlisted(e.IPAMConfig, "") != "" {
		return fields("IPAM")
	}
	return fields(unlisted(e, "IPAMConfig Links Aliases NetworkID DNSNames GwPriority"))
}

// fieldReasons explain the fields that people set. Any other unlisted field gets a general reason.
var fieldReasons = []struct{ fields, rule, reason, instead string }{
	{"Privileged", RulePrivilege, "Privileged mode gives a container the whole machine.", ""},
	{"CapAdd", RulePrivilege, "An added capability can let a container out.", ""},
	{"SecurityOpt MaskedPaths ReadonlyPaths", RulePrivilege,
		"A security option changes a container's confinement.", ""},
	{"Devices DeviceRequests DeviceCgroupRules", RulePrivilege, "A device belongs to the host.", ""},
	{
		"PidMode IpcMode UTSMode UsernsMode CgroupnsMode Cgroup CgroupParent", RulePrivilege,
		"A container may share no namespace or cgroup with the host.", "",
	},
	{"LogConfig", RulePrivilege, "A log driver writes or connects from the host.", "Use json-file, local or none."},
	{"VolumeDriver DriverOpts DriverConfig", RuleMount,
		"A driver or its options can reach into the host.", "Use the default."},
	{"IPAM", RuleNetwork, "A chosen address could be one of the host's.", "Let the daemon choose, and use names."},
	{"Options EnableIPv6", RuleNetwork, "A network's options could open it to the host.", ""},
}

// fields refuses the named field. No name means that all were allowed.
func fields(name string) classify.Verdict {
	if name == "" {
		return pass
	}
	for _, row := range fieldReasons {
		if slices.Contains(strings.Fields(row.fields), name) {
			return refuse(row.rule, name+" is set. "+row.reason, row.instead)
		}
	}
	return refuse(RulePrivilege, name+" is set, and is not among the settings that cplt lets through.", "")
}
