package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"cplt/classify/files"
	"cplt/classify/git"
	"cplt/policy"
	"cplt/policy/display"
)

const (
	// maxSecret is the size past which a file is hidden without a look at it.
	maxSecret = 16 << 20
	// maxHidden stays well below the 100,000 mounts that Linux allows a namespace.
	maxHidden = 20_000
	// settling is how long a new file may stay bare while git writes, since it may be git's.
	settling = 2 * time.Second
)

// anyInode stands for whatever file is at a path.
const anyInode = 0

// moment is when a look is taken.
type moment struct {
	launch    bool
	opened    func(path string) bool // The paths that a grant has just opened, for which this look is a launch.
	gitWrites bool                   // One of the session's git commands has been writing the working tree.
	gitRuns   bool                   // It may still be.
	gitHasRun bool                   // So the content of denied folders matters.
}

// secretFinder says how each secret or denied path stands to git.
type secretFinder struct {
	policy   *policy.Policy
	memories memories
	last     map[string]finding
	editable map[string]identity // The visible files that git tracks, which are the agent's to edit.
	suspects map[string]bool     // The settings files with common names that are judged by their content.
	cleared  map[string]stamp    // The others, as they stood when they were last read.
	crypt    gitCrypt
	shown    map[string][]string  // The contents that git has held or written, by path.
	judged   map[string]candidate // At the last look.
	bare     map[string]uint64    // The paths whose cover that look may take off, each with the inode that it judged.
	contents map[string]content
	verdicts map[string]verdict
	versions map[string]version // What each finding's version is to hold.
	unsure   bool               // The last look put a file off.
}

// content is a file's names as a blob: as it is, and with CRLF as git may have stored it.
type content struct {
	stamp
	hashes [2]string
}

// version is what is shown in a file's place: a blob of the index, or else the file with stand-ins.
type version struct {
	checkout policy.Checkout
	entry
	standIns []byte
}

type entry struct {
	name, hash string
	mode       uint32
	unfinished bool  // Unmerged, or only meant to be added.
	stamp      stamp // Of the file when git last looked at it, with the inode and size cut to 32 bits.
}

func newSecretFinder(p *policy.Policy, trees []*tree) *secretFinder {
	s := &secretFinder{
		policy: p, editable: map[string]identity{}, suspects: map[string]bool{},
		cleared: map[string]stamp{}, crypt: gitCrypt{},
		shown: map[string][]string{}, contents: map[string]content{},
		verdicts: map[string]verdict{}, versions: map[string]version{},
	}
	for _, t := range trees {
		s.memories = append(s.memories, newMemory(p.Dirs.State, t.Root))
	}
	return s
}

// find judges the secret and denied paths, and with them others that git may track.
func (s *secretFinder) find(trees []*tree, found found, others []finding, at moment) (findings []finding, err error) {
	var known []string
	for _, m := range s.memories {
		m.load()
		known = append(known, m.whereabouts(found.hits, at.launch)...)
	}
	encrypted, err := s.encryptedFiles(found)
	all := candidates(s.policy, trees, found.hits, known, encrypted)
	if at.launch && len(all) > maxHidden {
		if err := checkCount(all); err != nil {
			return nil, err
		}
	}
	for _, f := range others {
		if _, hidden := all[f.path]; !hidden {
			all[f.path] = candidate{finding: f, stamp: stampOf(f.path), remain: true}
		}
	}
	s.bare = map[string]uint64{}
	findings = s.keepHidden(all)
	checkouts, byCheckout := checkoutsOf(trees, found), map[policy.Checkout][]candidate{}
	for path, c := range all {
		checkout := checkouts.around(path)
		c.root = checkout.Root
		byCheckout[checkout] = append(byCheckout[checkout], c)
	}
	s.unsure = false
	for checkout, candidates := range byCheckout {
		j := judge{secretFinder: s, checkout: checkout, at: at, busy: at.gitRuns || locked(checkout)}
		if failure := j.readIndex(candidates); policy.RepoAt(s.policy.Repos, checkout.Root) != nil {
			err = errors.Join(err, failure)
		}
		for _, c := range candidates {
			j.at.launch = at.launch || at.opened != nil && at.opened(c.path)
			findings = j.judge(findings, c)
		}
	}
	s.remember(findings, all)
	return findings, err
}

// keepHidden adds what was hidden and is no longer found, since the agent can remove a symlink to it or shut
// its folder. Only a grant ends that. It returns the findings of those that cannot be looked at.
func (s *secretFinder) keepHidden(all map[string]candidate) (unseen []finding) {
	for path, last := range s.last {
		_, found := all[path]
		if found || last.reason < secret || last.enclosed || last.standing == git.Held && last.reason == secret {
			continue
		}
		last.appeared = false
		_, err := os.Lstat(path)
		switch {
		case last.reason == secret && (s.policy.Allow.EnvFiles || s.policy.Files.GrantAt(path).Path == path):
			s.bare[path] = anyInode
		case err == nil:
			c := s.judged[path]
			c.stamp, c.remain = stampOf(path), last.standing != git.Held
			all[path] = c
		case errors.Is(err, fs.ErrPermission):
			unseen, all[path] = append(unseen, last), s.judged[path]
		}
	}
	s.judged = maps.Clone(all)
	for _, f := range unseen {
		delete(all, f.path)
	}
	return unseen
}

// checkCount refuses more files than can be hidden. Settings files do not count, since few hold a secret.
func checkCount(all map[string]candidate) error {
	var paths []string
	for path, c := range all {
		if c.reason != secret || c.kind >= files.EnvLike {
			paths = append(paths, path)
		}
	}
	if len(paths) <= maxHidden {
		return nil
	}
	return fmt.Errorf("%d files are secret or denied by name, such as %s, and the limit is %d: "+
		"move them out of the project, or start cplt in a folder without them",
		len(paths), display.Text(slices.Min(paths)), maxHidden)
}

func (s *secretFinder) remember(findings []finding, all map[string]candidate) {
	s.last = make(map[string]finding, len(findings))
	for _, m := range s.memories {
		maps.DeleteFunc(m.held, func(path string, was stamp) bool {
			return was != stamp{} && was != all[path].stamp && was != stampOf(path)
		})
	}
	for _, f := range findings {
		s.last[f.path] = f
		if f.reason == secret && f.standing != git.Held {
			if at := placeOf(f.path); at.file == all[f.path].stamp.Inode && at.file != 0 {
				s.memories.of(f.path).hidden[f.path] = at
			}
		}
	}
	for path := range s.bare {
		if f, found := s.last[path]; !found || f.standing == git.Held {
			delete(s.memories.of(path).hidden, path)
		}
	}
}
