package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cplt/classify/files"
	"cplt/classify/git"
	"cplt/policy"
	"cplt/policy/repo"
)

const (
	// maxSettings is the size past which a file with a common name, such as config.json, is taken for data.
	maxSettings = 256 << 10
	// maxJudged is the size past which any other is hidden unread.
	maxJudged = 1 << 20
	// maxKnown bounds the blobs that a file is compared with, at one git each.
	maxKnown = 20
)

// verdict is what a file's content came to.
type verdict struct {
	stamp
	exposes  bool
	standIns []byte // The content with stand-ins, if it can be shown so.
}

// byContent reports whether a file's content decides if it is hidden.
func (c candidate) byContent() bool { return c.reason == secret && c.kind <= files.DotEnv }

// unjudged reports whether git's writing a file is enough to show it.
func (c candidate) unjudged() bool { return c.reason != secret || c.kind == files.Key }

// passesOver reports whether a settings file is a part of the project,
// or of a folder that was granted for the sake of it.
func (j *judge) passesOver(c candidate, tracked bool) bool {
	switch {
	case c.kind > files.Logins:
		return false
	case j.checkout.Root == "" && j.policy.Files.GrantAt(c.path).Rule != policy.RuleRepository:
		return true
	case c.kind == files.Logins:
		return false
	case c.pipe || c.stamp.Size > maxSettings:
		return true
	case j.at.launch && !tracked, !j.suspects[c.path] && j.gotRealCredential(c):
		j.suspects[c.path] = true
	}
	return !j.suspects[c.path]
}

// gotRealCredential reads a settings file that is new, or that differs from the index. Agents, builds and tests write
// such files all the time, so only a credential that they are unlikely to have made counts.
func (j *judge) gotRealCredential(c candidate) bool {
	asIndexed := stamp{uint64(uint32(c.stamp.Inode)), c.stamp.Ctime, c.stamp.Size} == j.entries[c.path].stamp
	if asIndexed || j.cleared[c.path] == c.stamp {
		return false
	}
	isReal := files.HasIssuedToken
	if j.at.launch {
		isReal = files.HasGeneratedCredential
	}
	content, err := c.read(maxSettings)
	if isReal(content) && isReal(content, j.known(c)...) {
		return true
	}
	if err == nil && repo.Settled(time.Unix(0, c.stamp.Ctime), time.Now()) {
		j.cleared[c.path] = c.stamp
	}
	return false
}

// harmless reports whether a file holds no secret that git does not.
// An env file that was the user's at launch is never.
func (j *judge) harmless(c candidate, hidden bool) bool {
	if c.kind == files.DotEnv && (j.at.launch || hidden) && !j.memories.of(c.path).usable[c.path] {
		return false
	}
	return !j.verdict(c).exposes
}

func (j *judge) verdict(c candidate) verdict {
	if v, ok := j.verdicts[c.path]; ok && v.stamp == c.stamp {
		return v
	}
	content, err := c.read(maxJudged)
	v := verdict{stamp: c.stamp}
	last, seen := j.last[c.path]
	hidden := seen && last.standing != git.Held
	v.exposes = err != nil && (hidden || c.remain || !errors.Is(err, fs.ErrNotExist)) ||
		files.Exposes(c.kind, content) && files.Exposes(c.kind, content, j.known(c)...)
	if v.exposes && err == nil && c.kind <= files.Logins {
		if concealed, ok := files.WithStandIns(content); ok {
			v.standIns = concealed
		}
	}
	// While git runs, the index may be about to get the values.
	if err == nil && repo.Settled(time.Unix(0, c.stamp.Ctime), time.Now()) && (!v.exposes || !j.busy) {
		j.verdicts[c.path] = v
	}
	return v
}

// known returns what the index holds of a file, of others with its name,
// and of the templates that an env file starts from.
func (j *judge) known(c candidate) (texts [][]byte) {
	var own, others []string
	for hash, names := range j.byHash {
		switch {
		case slices.Contains(names, nameIn(j.checkout, c.path)):
			own = append(own, hash)
		case slices.ContainsFunc(names, func(name string) bool { return isOrigin(c, filepath.Base(name)) }):
			others = append(others, hash)
		}
	}
	slices.Sort(others)
	hashes := slices.Concat(own, others)
	for _, hash := range hashes[:min(len(hashes), maxKnown)] {
		if text, err := repo.Open(j.checkout).Blob(hash, maxJudged); err == nil {
			texts = append(texts, text)
		}
	}
	return texts
}

func isOrigin(c candidate, name string) bool {
	return name == filepath.Base(c.path) || c.kind == files.DotEnv && strings.Contains(name, ".env")
}

// standIns names the copy that shows an untracked settings file less its credentials, or returns "".
func (j *judge) standIns(c candidate) string {
	if !c.byContent() || c.kind > files.Logins || c.pipe || !j.policy.Can().Mounts {
		return ""
	}
	v := j.verdict(c)
	info, err := os.Lstat(c.path)
	if v.standIns == nil || err != nil {
		return ""
	}
	name := fmt.Sprintf("stand-ins-%d-%d-%d", c.stamp.Inode, c.stamp.Ctime, c.stamp.Size)
	j.versions[name] = version{entry: entry{mode: uint32(info.Mode().Perm() | 0o400)}, standIns: v.standIns}
	return name
}

// leaveUsable notes the env files that were written in the agent's sight,
// so that the next launch judges them by content too.
func (w *Watch) leaveUsable() {
	since := w.Started.UnixNano()
	for _, path := range w.found.hits {
		f, seen := w.finder.last[path]
		if !files.EnvFile(path) || seen && f.standing != git.Held || stampOf(path).Ctime < since {
			continue
		}
		if m := w.finder.memories.of(path); m.file != "" && !m.usable[path] {
			m.usable[path] = true
			w.complain(m.save())
		}
	}
}

func (w *Watch) noteAppeared(f finding) {
	switch {
	case f.standing == git.Changed && f.reason == secret:
		w.mention(f.path, "This file got what may be a secret during the session, "+
			"and the agent saw git's version from then on.")
	case f.standing == git.Untracked && f.copy != "":
		w.mention(f.path, "This file got a credential during the session, and the agent saw a stand-in from then on.")
	case f.standing == git.Untracked:
		w.mention(f.path, "This secret file appeared during the session, and was hidden from the agent from then on.")
	}
}

// tellHidden gives the log the paths that have come to be hidden.
func (w *Watch) tellHidden(findings []finding) {
	var paths, gits []string
	for _, f := range findings {
		held := f.standing == git.Held
		was, told := w.told[f.path]
		known := told && (was != git.Held || held)
		visible := f.reason < secret || held && (f.reason == secret || f.enclosed)
		if known || visible {
			continue
		}
		if w.told[f.path] = f.standing; held {
			gits = append(gits, f.path)
		} else {
			paths = append(paths, f.path)
		}
	}
	if w.Can.DenyReads && len(paths)+len(gits) > 0 {
		w.log.Hid(paths, gits)
	}
}
