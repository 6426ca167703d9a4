package git

import (
	"cmp"
	"slices"
	"strings"
)

// Tracking is a push that sets upstreams, taken apart for where git cannot write its config.
type Tracking struct {
	Args      []string // The same push, less the upstreams.
	Remote    string
	Upstreams []Upstream
	Quiet     bool
}

// Upstream is a local branch and the full ref that it is pushed to.
type Upstream struct{ Branch, Ref string }

// PlanTracking returns the upstreams that a command line would set. Most set none.
func PlanTracking(call Call) Tracking {
	line, _ := expand(call)
	p, err := parsePush(line.Args)
	if line.Command != "push" || err != nil || p.on["help"] || p.on["dry-run"] {
		return Tracking{}
	}
	pr := readCheckout(call, line, ReadConfig(call.Ask, call.Dir, line)).predict(p, nil)
	options := line.Options
	if pr.setsUpAutomatically() {
		options = append(options, "-c", "push.autoSetupRemote=false", "-c", "push.default=current")
	} else if !p.on["set-upstream"] {
		return Tracking{}
	}
	args := slices.Insert(slices.Clone(line.Args), len(line.Args)-p.trailing, "--no-set-upstream")
	plan := Tracking{Args: slices.Concat(options, []string{"push"}, args), Remote: pr.remote, Quiet: p.on["quiet"]}
	for _, update := range pr.sorted() {
		source := pr.sources[update.Ref]
		branch, ok := strings.CutPrefix(cmp.Or(pr.symrefs[source], source), heads)
		if ok && strings.HasPrefix(update.Ref, heads) {
			plan.Upstreams = append(plan.Upstreams, Upstream{branch, update.Ref})
		}
	}
	return plan
}

// setsUpAutomatically reports whether push.autoSetupRemote applies: to a bare push of a branch that has no upstream.
func (pr *prediction) setsUpAutomatically() bool {
	bare := len(pr.operands) < 2 && !pr.on["all"] && !pr.on["mirror"] &&
		!pr.on["tags"] && pr.Get("remote."+pr.remote+".push") == ""
	return bare && pr.IsTrue("push.autosetupremote") && pr.Get("branch."+pr.branch+".merge") == "" &&
		slices.Contains([]string{"simple", "upstream", "current"}, pr.pushDefault())
}
