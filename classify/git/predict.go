package git

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// remote returns the name or URL that a push goes to.
func (c *checkout) remote(p push) string {
	if len(p.operands) > 0 {
		return p.operands[0]
	}
	return cmp.Or(p.repo, c.Get("branch."+c.branch+".pushremote"), c.Get("remote.pushdefault"), c.fetchRemote())
}

func (c *checkout) fetchRemote() string {
	fallback := "origin"
	if remotes := c.Remotes(); len(remotes) == 1 {
		fallback = remotes[0]
	}
	return cmp.Or(c.Get("branch."+c.branch+".remote"), fallback)
}

// prediction follows git's builtin/push.c and remote.c.
type prediction struct {
	*checkout
	push
	remote  string
	theirs  []string // Sorted.
	updates map[string]RefUpdate
	sources map[string]string // By destination.
	leased  map[string]lease  // The destinations that nothing but a lease forces.
}

// predict finds the updates that a push asks for, without their Remote.
// Those that are already up to date count, since only the remote knows.
func (c *checkout) predict(p push, protected []string) *prediction {
	pr := &prediction{
		checkout: c, push: p, remote: c.remote(p), updates: map[string]RefUpdate{}, sources: map[string]string{},
	}
	pr.leased = map[string]lease{}
	pr.theirs = c.remoteRefs(pr.remote, protected)
	if c.IsTrue("remote." + pr.remote + ".mirror") {
		p.on["mirror"] = true
	}
	specs := pr.refspecs()
	for _, spec := range specs {
		if !spec.matching && !spec.negative && !spec.isPattern() {
			pr.addNamed(spec)
		}
	}
	pr.addMatched(specs)
	if follow, given := p.on["follow-tags"]; follow || !given && c.IsTrue("push.followtags") {
		pr.addFollowedTags()
	}
	if p.on["prune"] || p.on["mirror"] {
		pr.addPruned(specs)
	}
	// Git holds a negative refspec against the destination.
	maps.DeleteFunc(pr.updates, func(dst string, _ RefUpdate) bool {
		return slices.ContainsFunc(specs, func(spec refspec) bool {
			_, matches := translate(spec.src, "", dst)
			return spec.negative && matches
		})
	})
	return pr
}

func (pr *prediction) sorted() []RefUpdate {
	return slices.SortedFunc(maps.Values(pr.updates), func(a, b RefUpdate) int { return strings.Compare(a.Ref, b.Ref) })
}

func (pr *prediction) add(src, dst string, force bool) {
	if _, taken := pr.updates[dst]; taken {
		return
	}
	force = force || pr.on["force"] || pr.on["mirror"]
	for _, held := range pr.leases {
		// The first that names the ref counts, or else one for all refs.
		if old, has := pr.leased[dst]; held.covers(dst) && !force && src != "" && (!has || old.ref == "") {
			pr.leased[dst] = held
		}
	}
	_, leased := pr.leased[dst]
	force = force || leased
	pr.updates[dst] = RefUpdate{Ref: dst, Delete: src == "", Force: force && src != ""}
	if src != "" {
		pr.sources[dst] = src
	}
}

func (pr *prediction) refspecs() []refspec {
	var specs []refspec
	if pr.on["tags"] {
		specs = append(specs, parseRefspec(tags+"*"))
	}
	for i := 1; i < len(pr.operands); i++ {
		text := pr.operands[i]
		if text == "tag" && i+1 < len(pr.operands) {
			i++
			text = tags + pr.operands[i]
		} else if !pr.on["delete"] && !strings.Contains(text, ":") {
			text = pr.mapped(text)
		}
		if pr.on["delete"] {
			text = ":" + text
		}
		specs = append(specs, parseRefspec(text))
	}
	if len(specs) > 0 {
		return specs
	}
	for _, text := range pr.defaults() {
		specs = append(specs, parseRefspec(text))
	}
	return specs
}

// mapped gives a lone ref the destination that the config has for it.
func (pr *prediction) mapped(name string) string {
	found := lookUp(name, pr.refs)
	if len(found) != 1 {
		return name
	}
	for _, text := range pr.All("remote." + pr.remote + ".push") {
		spec := parseRefspec(text)
		if dst, ok := translate(spec.src, spec.dst, found[0]); ok && dst != "" && !spec.negative {
			if spec.force {
				return "+" + found[0] + ":" + dst
			}
			return found[0] + ":" + dst
		}
	}
	branch, isBranch := strings.CutPrefix(found[0], heads)
	if upstream := pr.upstream(branch); isBranch && upstream != "" && pr.pushDefault() == "upstream" {
		return name + ":" + upstream
	}
	return name
}

func (pr *prediction) pushDefault() string {
	return strings.Replace(cmp.Or(pr.Get("push.default"), "simple"), "tracking", "upstream", 1)
}

func (pr *prediction) upstream(branch string) string {
	if merge := pr.All("branch." + branch + ".merge"); len(merge) == 1 && pr.Get("branch."+branch+".remote") != "" {
		return merge[0]
	}
	return ""
}

// defaults returns the refspecs of a push that names none.
func (pr *prediction) defaults() []string {
	configured := pr.All("remote." + pr.remote + ".push")
	mode := pr.pushDefault()
	current := heads + pr.branch
	switch {
	case len(configured) > 0 && !pr.on["all"]:
		return configured
	case pr.on["all"] || pr.on["mirror"] || mode == "matching":
		return []string{":"}
	case mode == "nothing" || pr.branch == "":
		return nil
	case mode == "upstream":
		return []string{current + ":" + cmp.Or(pr.upstream(pr.branch), current)}
	}
	return []string{current + ":" + current}
}

// addNamed adds the update of a refspec that has no wildcard.
func (pr *prediction) addNamed(spec refspec) {
	src := spec.src
	if found := lookUp(src, pr.refs); len(found) > 0 {
		src = found[0]
	}
	resolved := cmp.Or(pr.symrefs[src], src)
	dst := cmp.Or(spec.dst, resolved)
	switch found := lookUp(dst, pr.theirs); {
	case dst == "":
		return
	case len(found) > 0:
		dst = found[0]
	case strings.HasPrefix(dst, "refs/"):
	case strings.HasPrefix(resolved, tags), src == "" && slices.Contains(pr.refs, tags+dst):
		dst = tags + dst
	default:
		dst = heads + dst
	}
	pr.add(src, dst, spec.force)
}

// addMatched adds the local refs that a wildcard or ":" selects.
func (pr *prediction) addMatched(specs []refspec) {
	for _, ref := range pr.refs {
		spec, dst, ok := pr.selects(specs, ref, false)
		_, exists := slices.BinarySearch(pr.theirs, dst)
		if ok && (exists || !spec.matching || pr.on["all"] || pr.on["mirror"]) {
			pr.add(ref, dst, spec.force)
		}
	}
}

func (pr *prediction) addPruned(specs []refspec) {
	for _, ref := range pr.theirs {
		_, src, ok := pr.selects(specs, ref, true)
		_, exists := slices.BinarySearch(pr.refs, src)
		if ok && !exists || !ok && pr.on["mirror"] {
			pr.add("", ref, false)
		}
	}
}

// selects finds the refspec that covers a ref, and the ref's name on the other side.
func (pr *prediction) selects(specs []refspec, ref string, theirs bool) (found refspec, other string, ok bool) {
	for _, spec := range specs {
		from, to := spec.src, spec.dst
		if theirs {
			from, to = to, from
		}
		if name, matches := translate(from, to, ref); matches && spec.isPattern() && !spec.negative {
			return spec, name, true
		}
		if spec.matching && (!ok || spec.force) && (pr.on["mirror"] || strings.HasPrefix(ref, heads)) {
			found, other, ok = spec, ref, true
		}
	}
	return found, other, ok
}

// addFollowedTags adds the annotated tags on commits that the remote lacks.
// It is taken to have the tags of the commits that it has.
func (pr *prediction) addFollowedTags() {
	if len(pr.sources) == 0 {
		return
	}
	sources := slices.Compact(slices.Sorted(maps.Values(pr.sources)))
	args := append([]string{"rev-list", "--not", "--remotes", "--not", "--end-of-options"}, sources...)
	commits := strings.Fields(pr.ask(append(args, "--")...))
	slices.Sort(commits)
	for tag, annotated := range pr.earlier.Tags {
		if annotated {
			pr.add(tag, tag, false)
		}
	}
	for entry := range strings.Lines(pr.ask("for-each-ref", "--format=%(refname) %(*objectname)", tags)) {
		tag, commit, _ := strings.Cut(strings.TrimSpace(entry), " ")
		if _, isNew := slices.BinarySearch(commits, commit); isNew {
			pr.add(tag, tag, false)
		}
	}
}
