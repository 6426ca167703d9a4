package docker

import "strings"

// Op is what the service does with a request.
type Op string

// The operations. A "use" needs no more than the check that the object is the session's.
const (
	Ping    Op = "ping"
	Version Op = "version"
	Info    Op = "info"
	Events  Op = "events"

	FindPlugin Op = "find plugin" // None is ever found.

	ListContainers   Op = "list containers"
	PruneContainers  Op = "prune containers"
	CreateContainer  Op = "create container"
	InspectContainer Op = "inspect container"
	StartContainer   Op = "start container"
	StopContainer    Op = "stop container"
	RenameContainer  Op = "rename container"
	RemoveContainer  Op = "remove container"
	Attach           Op = "attach"
	Upload           Op = "upload"
	UseContainer     Op = "use container"

	CreateExec Op = "create exec"
	StartExec  Op = "start exec"
	UseExec    Op = "use exec"

	ListImages  Op = "list images"
	ReadImage   Op = "read image"
	Pull        Op = "pull"
	Build       Op = "build"
	TagImage    Op = "tag image"
	RemoveImage Op = "remove image"

	ListNetworks   Op = "list networks"
	PruneNetworks  Op = "prune networks"
	CreateNetwork  Op = "create network"
	InspectNetwork Op = "inspect network"
	RemoveNetwork  Op = "remove network"
	Connect        Op = "connect"
	Disconnect     Op = "disconnect"

	ListVolumes  Op = "list volumes"
	PruneVolumes Op = "prune volumes"
	CreateVolume Op = "create volume"
	UseVolume    Op = "use volume"
)

// endpoint is a call of the Engine API that may pass. "*" in its path stands for an object's name.
type endpoint struct {
	method, path string
	op           Op
	params       string // The query parameters that it may carry.
}

var endpoints = []endpoint{
	{"GET", "/_ping", Ping, ""},
	{"HEAD", "/_ping", Ping, ""},
	{"GET", "/version", Version, ""},
	{"GET", "/info", Info, ""},
	{"GET", "/plugins/*/json", FindPlugin, ""},
	{"GET", "/events", Events, "since until filters"},

	{"GET", "/containers/json", ListContainers, "all limit size filters"},
	{"POST", "/containers/prune", PruneContainers, "filters"},
	{"POST", "/containers/create", CreateContainer, "name platform"},
	{"GET", "/containers/*/json", InspectContainer, "size"},
	{"POST", "/containers/*/start", StartContainer, "detachKeys"},
	{"POST", "/containers/*/restart", StartContainer, "t signal"},
	{"POST", "/containers/*/stop", StopContainer, "t signal"},
	{"POST", "/containers/*/kill", StopContainer, "signal"},
	{"POST", "/containers/*/rename", RenameContainer, "name"},
	{"DELETE", "/containers/*", RemoveContainer, "v force"},
	{"POST", "/containers/*/attach", Attach, "detachKeys logs stream stdin stdout stderr"},
	{"PUT", "/containers/*/archive", Upload, "path noOverwriteDirNonDir copyUIDGID"},
	{"GET", "/containers/*/archive", UseContainer, "path"},
	{"HEAD", "/containers/*/archive", UseContainer, "path"},
	{"GET", "/containers/*/logs", UseContainer, "follow stdout stderr since until timestamps tail details"},
	{"GET", "/containers/*/top", UseContainer, ""}, // Its ps_args would go to a ps on the host.
	{"GET", "/containers/*/stats", UseContainer, "stream one-shot"},
	{"GET", "/containers/*/changes", UseContainer, ""},
	{"GET", "/containers/*/export", UseContainer, ""},
	{"POST", "/containers/*/wait", UseContainer, "condition"},
	{"POST", "/containers/*/resize", UseContainer, "h w"},
	{"POST", "/containers/*/pause", UseContainer, ""},
	{"POST", "/containers/*/unpause", UseContainer, ""},

	{"POST", "/containers/*/exec", CreateExec, ""},
	{"POST", "/exec/*/start", StartExec, ""},
	{"POST", "/exec/*/resize", UseExec, "h w"},
	{"GET", "/exec/*/json", UseExec, ""},

	{"GET", "/images/json", ListImages, "all filters digests shared-size manifests identity"},
	{"POST", "/images/create", Pull, "fromImage tag platform"},
	{"GET", "/images/*/json", ReadImage, "manifests platform"},
	{"GET", "/images/*/history", ReadImage, "platform"},
	{"POST", "/images/*/tag", TagImage, "repo tag force"},
	{"DELETE", "/images/*", RemoveImage, "force noprune"},
	{"POST", "/build", Build, "dockerfile t q nocache pull rm forcerm buildargs labels " +
		"target platform version networkmode " +
		"memory memswap shmsize cpushares cpusetcpus cpusetmems cpuperiod cpuquota ulimits"},

	{"GET", "/networks", ListNetworks, "filters"},
	{"POST", "/networks/prune", PruneNetworks, ""},
	{"POST", "/networks/create", CreateNetwork, ""},
	{"GET", "/networks/*", InspectNetwork, "verbose scope"},
	{"DELETE", "/networks/*", RemoveNetwork, ""},
	{"POST", "/networks/*/connect", Connect, ""},
	{"POST", "/networks/*/disconnect", Disconnect, ""},

	{"GET", "/volumes", ListVolumes, "filters"},
	{"POST", "/volumes/prune", PruneVolumes, "filters"},
	{"POST", "/volumes/create", CreateVolume, ""},
	{"GET", "/volumes/*", UseVolume, ""},
	{"DELETE", "/volumes/*", UseVolume, "force"},
}

// match returns the name that stands in the path, if the path is this endpoint's.
func (e endpoint) match(method, path string) (ref string, ok bool) {
	before, after, named := strings.Cut(e.path, "*")
	if method != e.method || !named {
		return "", method == e.method && path == e.path
	}
	ref, hasBefore := strings.CutPrefix(path, before)
	ref, hasAfter := strings.CutSuffix(ref, after)
	if !hasBefore || !hasAfter {
		return "", false
	}
	// docker inspect tries an image's name on every kind of object, and stops at a refusal.
	if _, err := ParseImage(ref); before == "/images/" || method == "GET" && err == nil {
		return ref, err == nil
	}
	ref = strings.TrimPrefix(ref, "/") // As inspect spells a container's name.
	return ref, validName(ref)
}

// closed explains the calls that people try. Any other unknown call gets a general reason.
var closed = []struct {
	words           string // Any of them as a part of the path.
	reason, instead string
}{
	{"swarm services nodes tasks secrets configs", "Swarm calls act on the user's whole cluster.", ""},
	{"plugins", "A plugin runs with the daemon's rights.", ""},
	{"libpod", "Only Docker's API is served, not Podman's own.",
		"Use the docker command, which works with Podman too."},
	{"session grpc", "BuildKit fetches and runs things that cplt cannot hold to the session's rules.", classicBuilder},
	{"auth", "Registry logins stay outside the sandbox.", "Just pull: cplt adds the user's login."},
	{"push", "A push would use the user's registry login.", "Leave it to the user or to CI."},
	{"load commit", "It could replace an image or a tag of the user's.", "Use docker build or docker pull."},
	{"prune df", "It concerns the user's own images and containers too.", "The session's are removed when it ends."},
}

const classicBuilder = "Build with DOCKER_BUILDKIT=0."

// validName reports whether the daemon takes a name for a container, a volume or a network.
func validName(name string) bool {
	return name != "" && len(name) <= 200 && alphanumeric(rune(name[0])) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("_.-", r) })
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
