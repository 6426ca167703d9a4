package containers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// filters is the query parameter of a list.
type filters map[string]map[string]bool

func (f filters) String() string {
	text, _ := json.Marshal(f)
	return string(text)
}

func (f filters) add(key, value string) {
	if f[key] == nil {
		f[key] = map[string]bool{}
	}
	f[key][value] = true
}

// filters reads the request's, in either of their two forms.
func (x *exchange) filters() (filters, error) {
	text, all := []byte(cmp.Or(x.Query.Get("filters"), "{}")), filters{}
	var lists map[string][]string
	var sets filters
	if json.Unmarshal(text, &lists) != nil {
		if lists = nil; json.Unmarshal(text, &sets) != nil {
			return nil, &failure{http.StatusBadRequest, "the filters are not valid JSON"}
		}
	}
	maps.Copy(all, sets)
	for key, values := range lists {
		for _, value := range values {
			all.add(key, value)
		}
	}
	return all, nil
}

// narrow rewrites the request's filters for the daemon's names, and adds the session's label if asked.
// It takes over the filter by name, which would match the prefix, and returns it.
func (x *exchange) narrow(labelled bool) (wanted func(name string) bool, err error) {
	asked, err := x.filters()
	sent := filters{}
	var names []*regexp.Regexp
	for key, values := range asked {
		for value := range values {
			project, isProject := strings.CutPrefix(value, projectLabel+"=")
			switch key {
			case "name":
				pattern, err := regexp.Compile(value)
				if err != nil {
					return nil, &failure{http.StatusBadRequest, err.Error()}
				}
				names = append(names, pattern)
				continue
			case "label", "label!":
				if isProject {
					value = projectLabel + "=" + x.real(project)
				}
			case "container", "before", "since":
				c, err := x.container(value)
				if value = x.real(value); err == nil {
					value = c.id
				}
			case "network":
				n, known := x.knownNetwork(value)
				if value = x.real(value); known {
					value = x.real(n.name)
				}
			case "volume":
				value = x.realVolume(value)
			}
			sent.add(key, value)
		}
	}
	if labelled {
		sent.add("label", ownLabel+"="+x.id)
	}
	x.Query.Set("filters", sent.String())
	return func(name string) bool {
		name = strings.TrimPrefix(string(x.shown([]byte(name))), "/")
		matches := func(p *regexp.Regexp) bool { return p.MatchString(name) || p.MatchString("/"+name) }
		return names == nil || slices.ContainsFunc(names, matches)
	}, err
}

func (x *exchange) listContainers() error {
	wanted, err := x.narrow(true)
	var all []object
	if err == nil {
		err = x.fetch(x.call("", nil), &all)
	}
	if err != nil {
		return err
	}
	own := []object{}
	for _, o := range all {
		c, err := x.container(field[string](o, "Id"))
		if err == nil && slices.ContainsFunc(field[[]string](o, "Names"), wanted) {
			o.set("Ports", c.ports.summary())
			c.copies.show(o)
			own = append(own, o)
		}
	}
	return x.reply(http.StatusOK, own)
}

// prune removes the session's unused objects. It takes no label from the agent, since a daemon may take two labels
// for alternatives.
func (x *exchange) prune() error {
	asked, err := x.filters()
	if err != nil {
		return err
	}
	for key := range asked {
		if key != "all" && key != "until" {
			return &failure{
				http.StatusBadRequest, fmt.Sprintf("cplt does not prune by %q: remove the objects by name", key),
			}
		}
	}
	asked.add("label", ownLabel+"="+x.id)
	x.Query.Set("filters", asked.String())
	return x.forward(x.call("", nil))
}

func (x *exchange) events() error {
	if _, err := x.narrow(true); err != nil {
		return err
	}
	return x.forwardLines(x.call("", nil), func(line []byte) bool {
		var e struct {
			Actor struct{ Attributes map[string]string }
		}
		return json.Unmarshal(line, &e) == nil && e.Actor.Attributes[ownLabel] == x.id
	})
}

func (x *exchange) ping() error {
	x.w.Header().Set("Builder-Version", "1")
	return x.forward(x.call("", nil))
}

func (x *exchange) version() error { return x.forward(x.call("", nil)) }

// infoFields describe the daemon, and say nothing of the user's containers, proxies, registries or cluster.
const infoFields = `
	ID Name ServerVersion Driver OperatingSystem OSType OSVersion Architecture KernelVersion NCPU MemTotal
	CgroupDriver CgroupVersion LoggingDriver MemoryLimit SwapLimit CpuCfsPeriod CpuCfsQuota CPUShares CPUSet
	PidsLimit IPv4Forwarding BridgeNfIptables BridgeNfIp6tables OomKillDisable SecurityOptions
	IndexServerAddress SystemTime DefaultRuntime ExperimentalBuild Rootless`

func (x *exchange) info() error {
	var info object
	if err := x.fetch(x.call("", nil), &info); err != nil {
		return err
	}
	maps.DeleteFunc(info, func(name string, _ json.RawMessage) bool {
		return !slices.Contains(strings.Fields(infoFields), name)
	})
	info.set("Swarm", map[string]string{"LocalNodeState": "inactive"})
	info.set("Labels", []string{})
	return x.reply(http.StatusOK, info)
}
