package linux

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"cplt/classify"
	"cplt/classify/files"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/symlinks"
	"cplt/report/event"
	"cplt/sandbox/backend"
	"cplt/sandbox/linux/facade"
	"cplt/sandbox/warden"
	"cplt/sandbox/watch"
)

const (
	// hiddenName is where the link over each hidden file ends.
	hiddenName = "/withheld-by-cplt"
	// A name that is missed this often in a second is left to the kernel for a second, so that no build waits for cplt.
	freeMisses = 5
	maxNames   = 1000
	// When this many lookups wait to be judged, only those of hidden files and credentials are still queued.
	maxBehind = 4096
	maxQueued = maxBehind + 1024
)

// misses sees the lookups of what the view lacks, and records those that the host could have answered.
// The caller is answered before the host is asked, so neither the answer nor its time tells of the host.
// A nil *misses sees nothing.
type misses struct {
	tree    *facade.Tree
	started atomic.Bool
	policy  *policy.Policy // As at launch.
	caller  caller
	queue   chan lookup
	done    chan struct{}

	second time.Time
	counts map[string]int
}

// lookup is a miss as the sandbox made it.
type lookup struct {
	missed  string // The first part of the path that is not there.
	wanted  string
	access  policy.Access
	program string
	glance  bool
}

// show gives the facade the mount points and symlinks that lie in the view's own folders.
func (m *misses) show(v *view, mounts []warden.Mount) {
	for _, mount := range mounts {
		switch {
		case m == nil:
			return
		case mount.Kind == warden.Empty:
			m.tree.Add(mount.Target, fs.ModeDir, "")
		case !mount.Make || v.around(filepath.Dir(mount.Target)).access != 0:
		case mount.Kind == warden.Symlink:
			m.tree.Add(mount.Target, fs.ModeSymlink, mount.Source)
		case mount.Dir:
			m.tree.Add(mount.Target, fs.ModeDir, "")
		default:
			m.tree.Add(mount.Target, 0, "")
		}
	}
}

// showHome lays the home on the facade, with the folders that cplt has made in it.
func (m *misses) showHome(v *view) {
	top := v.policy.Dirs.Home
	if v.around(top).kind != ofHome {
		return
	}
	v.overlays[0].Observes = top
	m.tree.Add(top, fs.ModeDir, "")
	for _, dir := range v.toolFolders() {
		m.tree.Add(dir, fs.ModeDir, "")
	}
	for path := range v.homeEntries {
		if policy.Within(filepath.Dir(path), top) {
			m.tree.Add(filepath.Dir(path), fs.ModeDir, "")
		}
	}
}

// showCovers gives it the folders that are hidden.
func (m *misses) showCovers(covers []watch.Cover) {
	for _, c := range covers {
		if m != nil && c.Kind == watch.Hidden && c.Dir {
			m.tree.Add(c.Path, fs.ModeDir, "")
		}
	}
}

// start begins to record, once the launch has made its own lookups.
func (m *misses) start(session backend.Session, built warden.Reply) {
	m.policy, m.caller.proc = session.Policy, built.FD(warden.ProcFolder)
	m.queue, m.done, m.counts = make(chan lookup, maxQueued), make(chan struct{}), map[string]int{}
	m.started.Store(true)
	m.tree.OnMiss(m.miss)
	go func() {
		defer close(m.done)
		again := missFlusher{taken: map[string]int{}}
		again.overlay = os.NewFile(uintptr(built.FD(warden.HomeOverlay)), "overlay")
		defer again.overlay.Close() // Then the overlay ends with the warden, and the exit need not wait for it.
		for l := range m.queue {
			if l.missed == "" {
				return
			}
			again.flushAfter(session.Policy, l)
			if e, ok := l.judge(session.Rules.Now()); ok {
				session.Record(e)
			}
		}
	}()
}

// stop waits for what is queued, unless a file system of the host's hangs.
func (m *misses) stop() {
	if m == nil || !m.started.Swap(false) {
		return
	}
	patience := time.After(2 * time.Second)
	select {
	case m.queue <- lookup{}:
	case <-patience:
		return
	}
	select {
	case <-m.done:
	case <-patience:
	}
}

func (m *misses) miss(path string, thread uint32) (remember time.Duration) {
	if !m.started.Load() {
		return 0
	}
	if now := time.Now(); now.Sub(m.second) > time.Second || len(m.counts) > maxNames {
		m.second = now
		clear(m.counts)
	}
	// Every hidden file has the one name.
	if m.counts[path]++; m.counts[path] >= freeMisses && path != hiddenName {
		remember = time.Second
	}
	if len(m.queue) >= maxBehind && path != hiddenName && !defaults.HoldsCredentials(m.policy, path) {
		return remember
	}
	select {
	case m.queue <- m.caller.describe(thread, path):
	default:
	}
	return remember
}

// missFlusher flushes the names that the home's overlay remembers as missing, so that it asks about them again. A
// program often glances at a folder just before it, or its child, opens the file that it is after.
type missFlusher struct {
	overlay *os.File // Nil if the home has none.
	taken   map[string]int
	total   int
}

// Each costs the home its cached lookups, so there are few.
const flushesPerName, maxFlushes = 8, 200

// flushAfter schedules a flush if more is likely to follow a lookup. It goes by the name alone, since the agent
// can tell whether the overlay has forgotten.
func (s *missFlusher) flushAfter(p *policy.Policy, l lookup) {
	dir, name := filepath.Split(l.missed)
	if s.total == maxFlushes || s.taken[l.missed] == flushesPerName ||
		!p.Files.InOwnHome(p.Dirs.Home, filepath.Clean(dir)) {
		return
	}
	plainFolder := l.glance && l.wanted == l.missed && dir == p.Dirs.Home+"/" &&
		!strings.Contains(name, ".") && name != "node_modules"
	if plainFolder || defaults.HoldsCredentials(p, l.missed) {
		s.taken[l.missed]++
		s.total++
		// On a busy machine the caller lets go late.
		for wait := time.Millisecond; wait < time.Second; wait *= 5 {
			time.AfterFunc(wait, s.flush)
		}
	}
}

// flush reconfigures the overlay with no change, which drops the entries that are not in use.
func (s *missFlusher) flush() {
	if overlay, err := s.overlay.SyscallConn(); err == nil {
		_ = overlay.Control(func(fd uintptr) { _ = unix.FsconfigReconfigure(int(fd)) })
	}
}

// judge returns a lookup's event, and whether to record it. It follows the host's path one name at a time, which
// sets off no automounter.
func (l lookup) judge(p *policy.Policy) (event.Event, bool) {
	miss := files.Miss{Path: l.wanted, Want: l.access, Program: l.program, Hidden: l.missed == hiddenName}
	if l.program == wardenName || miss.Path == hiddenName {
		return event.Event{}, false
	}
	way := symlinks.Of(miss.Path)
	// The kernel asks about a name in the home only once, so this is all that will be heard of that folder.
	if way.Missing && !miss.Hidden && p.Files.InOwnHome(p.Dirs.Home, filepath.Dir(l.missed)) {
		miss.Path = l.missed
		miss.Partial = true
		way = symlinks.Of(l.missed)
	}
	if way.Missing {
		return event.Event{}, false
	}
	info, err := os.Lstat(way.Path)
	if err != nil {
		return event.Event{}, false
	}
	miss.Glance, miss.Special = l.glance, !info.IsDir() && !info.Mode().IsRegular()
	miss.Target, miss.Dir = way.Path, way.Dir
	miss.Credentials = defaults.HoldsCredentials(p, way.Path) || defaults.HoldsCredentials(p, miss.Path)
	miss.Grantable = defaults.Grantable(p, way.Path)
	verdict := files.JudgeMiss(p, miss)
	if verdict.Rule == files.RuleProbe {
		return event.Event{Kind: event.Probe, Verdict: classify.Verdict{Subject: verdict.Subject}}, true
	}
	return event.Event{Kind: event.File, Verdict: verdict, Glance: l.glance}, !verdict.Passes()
}
