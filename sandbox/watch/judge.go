package watch

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cplt/classify/files"
	"cplt/classify/git"
	"cplt/policy"
	"cplt/policy/repo"
	"cplt/policy/safefile"
)

// judge looks at the candidates of one checkout.
type judge struct {
	*secretFinder
	checkout policy.Checkout
	at       moment
	busy     bool

	index   repo.Index
	entries map[string]entry    // By path.
	folders map[string]bool     // Those that hold an entry.
	byHash  map[string][]string // The names of the entries that a secret file may be a copy of.
}

// readIndex keeps the entries of the candidates, and those that a secret file may be a copy of.
func (j *judge) readIndex(candidates []candidate) (err error) {
	if j.checkout.Root == "" {
		return nil
	}
	var starts [256]bool // Most entries can be passed over by their first letter.
	byPath, byName := map[string]bool{}, map[string]bool{}
	for _, c := range candidates {
		switch name := nameIn(j.checkout, c.path); {
		case !c.dir && files.Secret(name):
		case c.reason == secret && c.kind != files.Encrypted:
			byName[filepath.Base(name)] = true
		default:
			starts[name[0]], byPath[name] = true, true
		}
	}
	criteria := cacheVersion + fmt.Sprintf("%q%q", slices.Sorted(maps.Keys(byPath)), slices.Sorted(maps.Keys(byName)))
	j.index, err = repo.RecallIndex(j.checkout, criteria, func(path []byte, _ uint32) bool {
		base := path[bytes.LastIndexByte(path, '/')+1:]
		if files.Secret(string(base)) || byName[string(base)] || bytes.Contains(base, []byte("env")) {
			return true
		}
		for len(path) > 0 && starts[path[0]] && !byPath[string(path)] {
			path = path[:max(bytes.LastIndexByte(path, '/'), 0)]
		}
		return len(path) > 0 && starts[path[0]]
	})
	j.entries = map[string]entry{}
	j.folders = map[string]bool{}
	j.byHash = map[string][]string{}
	for e := range j.index.All() {
		name, hash := string(e.Path), fmt.Sprintf("%x", e.Hash)
		path := j.checkout.Root + "/" + name
		ctime, _, inode, size := e.Stat()
		j.entries[path] = entry{
			name, hash, e.Mode, e.Stage != 0 || e.IntentToAdd, stamp{uint64(inode), ctime.UnixNano(), int64(size)},
		}
		j.byHash[hash] = append(j.byHash[hash], name)
		for dir := filepath.Dir(path); len(dir) > len(j.checkout.Root) && !j.folders[dir]; dir = filepath.Dir(dir) {
			j.folders[dir] = true
		}
	}
	return err
}

// judge appends what is to be said of a candidate, which is nothing for a file that is the agent's own.
func (j *judge) judge(findings []finding, c candidate) []finding {
	if j.bare[c.path] = anyInode; c.reason == secret {
		j.bare[c.path] = c.stamp.Inode // Its folder is not pinned, so another file may take its place.
	}
	if c.dir {
		return j.judgeFolder(findings, c)
	}
	last, seen := j.last[c.path]
	hidden := seen && last.standing != git.Held || c.remain && c.reason != concealed
	e, tracked := j.entries[c.path]
	switch {
	case c.reason == secret && !hidden && j.passesOver(c, tracked):
		return findings
	case c.pipe:
	case j.held(c, hidden), c.byContent() && j.harmless(c, hidden):
		if c.byContent() && c.kind < files.DotEnv {
			return findings
		}
		c.standing = git.Held
		if c.reason == secret && c.kind == files.Key && tracked {
			j.editable[c.path] = identityOf(c.path)
		}
	case j.at.launch || hidden || c.reason == concealed:
	case c.reason == secret && c.kind == files.Key:
		// There is no telling who made a new file, and tests make keys all the time.
		return findings
	case (!seen || c.byContent()) && j.putOff(c):
		return findings
	}
	c.appeared = !j.at.launch && !hidden && (!seen || c.reason == secret) && !c.remain && !c.enclosed
	switch {
	case c.standing == git.Held, !tracked && c.reason != secret:
	case !tracked:
		c.copy = j.standIns(c)
	case e.mode == repo.ModeSymlink && e.hash == j.hash([]byte(Withheld(c.path))):
		c.standing = git.LinkStaged
	case e.unfinished || e.mode == repo.ModeSymlink || e.mode == repo.ModeGitlink || !j.policy.Can().Mounts:
		c.standing = git.Unreadable
	default:
		c.standing, c.version = git.Changed, fmt.Sprintf("version-%s-%o", e.hash, e.mode)
		j.versions[c.version] = version{checkout: j.checkout, entry: e}
	}
	return append(findings, c.finding)
}

// putOff reports whether a new path may be one that git is writing, and has yet to put in the index.
func (j *judge) putOff(c candidate) bool {
	young := j.busy && time.Since(time.Unix(0, c.stamp.Ctime)) < settling
	j.unsure = j.unsure || young
	return young
}

// judgeFolder takes a denied folder for git's once git has tracked a file in it. Its cover
// then comes off for git, so what git does not hold in it needs covers of its own.
func (j *judge) judgeFolder(findings []finding, c candidate) []finding {
	held := j.memories.of(c.path).held
	last, seen := j.last[c.path]
	// The agent can put any name in the index, so what the folder held while it was shut is not git's for that.
	shut := c.remain || j.at.launch || seen && !last.expanded
	if _, before := held[c.path]; !before && !j.folders[c.path] {
		if !seen && !shut && j.putOff(c) {
			return findings
		}
		return append(findings, c.finding)
	}
	c.standing, held[c.path] = git.Held, stamp{}
	if !j.at.gitHasRun {
		return append(findings, c.finding)
	}
	entries, err := os.ReadDir(c.path)
	if err != nil {
		c.standing, entries = git.Unreadable, nil
	}
	c.expanded = err == nil
	findings = append(findings, c.finding)
	for _, inner := range entries {
		path := c.path + "/" + inner.Name()
		if e := j.entries[path]; inner.Type() != os.ModeSymlink || e.mode != repo.ModeSymlink {
			f := finding{path: path, dir: inner.IsDir(), reason: denied, root: c.root, enclosed: true}
			findings = j.judge(findings, candidate{finding: f, stamp: stampOf(path), remain: shut})
		}
	}
	return findings
}

// held reports whether the agent could get a file's content from git anyway.
func (j *judge) held(c candidate, hidden bool) bool {
	e, tracked := j.entries[c.path]
	remembered := j.memories.of(c.path).held
	last, seen := j.last[c.path]
	wasHeld := seen && last.standing == git.Held
	switch {
	case j.checkout.Root == "":
		return false
	case c.reason == secret && !hidden && j.isEditable(c.path):
		if tracked && j.at.gitWrites {
			remembered[c.path] = c.stamp
		}
		return true
	case remembered[c.path] == c.stamp && (tracked || c.reason != secret || wasHeld):
		return true
	}
	// A conflict's markers and an applied patch are in no blob.
	byGit := j.at.gitWrites && !hidden
	held := byGit && (tracked && c.unjudged() || c.reason == denied && (wasHeld || j.isObject(c)))
	if !held && (tracked || c.reason == secret && len(j.byHash) > 0) {
		held = j.matchesIndex(c, e, hidden)
	}
	// The user may paste a key while git runs, so here git gets no credit on trust.
	held = held || byGit && tracked && c.byContent() && j.verdict(c).exposes && j.isObject(c)
	// The user's own git may write the same content anew, as when it stashes around a merge.
	if shown, ok := j.shown[c.path]; ok && !held {
		held = slices.ContainsFunc(j.hashes(c), func(hash string) bool { return slices.Contains(shown, hash) })
	}
	if held {
		remembered[c.path] = c.stamp
		if hashes := j.hashes(c); len(hashes) > 0 {
			j.shown[c.path] = appendNew(j.shown[c.path], hashes[0])
		}
	}
	return held
}

// matchesIndex also takes a secret file for the copy of a tracked one, as a build or a setup step makes it.
func (j *judge) matchesIndex(c candidate, own entry, hidden bool) bool {
	for _, hash := range j.hashes(c) {
		if own.name != "" && own.unfinished {
			return hash == j.conflicted(own.name)
		}
		if hash == own.hash {
			return true
		}
		for _, name := range j.byHash[hash] {
			isCopy := filepath.Base(name) == filepath.Base(c.path) || !j.at.launch && !hidden
			if c.reason == secret && own.name == "" && isCopy && c.kind != files.Encrypted {
				return true
			}
		}
	}
	return false
}

// isObject reports whether the repository has a file's content, in whatever commit or stash.
func (j *judge) isObject(c candidate) bool {
	return slices.ContainsFunc(slices.Compact(j.hashes(c)), func(hash string) bool {
		_, err := repo.Open(j.checkout).Run("cat-file", "-e", hash)
		return err == nil
	})
}

// conflicted returns the blob with the markers that git wrote, in a merge that is still unfinished.
func (j *judge) conflicted(name string) string {
	hash, _ := repo.Open(j.checkout).Run("rev-parse", "-q", "--verify", "AUTO_MERGE:"+name)
	return strings.TrimSpace(string(hash))
}

// isEditable follows a file that has been moved.
func (j *judge) isEditable(path string) bool {
	if _, ok := j.editable[path]; ok || j.at.launch {
		return ok
	}
	file := identityOf(path)
	for was, editable := range j.editable {
		if editable == file && file.born != 0 && !safefile.Exists(was) {
			j.editable[path] = file
			return true
		}
	}
	return false
}

func (j *judge) hashes(c candidate) []string {
	known, ok := j.contents[c.path]
	if !ok || known.stamp != c.stamp {
		text, err := c.read(maxSecret)
		if err != nil {
			return nil
		}
		known = content{c.stamp, [2]string{j.hash(text), j.hash(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))}}
		if repo.Settled(time.Unix(0, c.stamp.Ctime), time.Now()) {
			j.contents[c.path] = known
		}
	}
	return known.hashes[:]
}

func (j *judge) hash(content []byte) string { return fmt.Sprintf("%x", j.index.BlobHash(content)) }
