// Package watch looks after the paths inside the grants. A scan finds them, a plan says how each is
// covered and when its cover comes off for git, and a keeper disarms what an agent plants for the host.
// It never writes an index or a tracked file.
package watch

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"cplt/classify/files"
	"cplt/classify/git"
	"cplt/classify/git/gitline"
	"cplt/policy"
	"cplt/policy/defaults"
	"cplt/policy/display"
	"cplt/policy/repo"
	"cplt/policy/safefile"
	forms "cplt/policy/secret"
	"cplt/policy/snapshot/ipc"
	"cplt/policy/symlinks"
	"cplt/report/event"
)

// PrivateDir is the part of the session's folder that the agent may write.
const PrivateDir = "private"

// Withheld is where the symlink over a hidden file points. Nothing is there,
// so the file looks absent, and checking for it agrees with opening it.
func Withheld(string) string { return ipc.MountedDir + "/withheld-by-cplt" }

// Secrets swaps credentials for stand-ins, and back.
type Secrets interface {
	Conceal(content []byte) []byte
	Reveal(content []byte) []byte
	ConcealFile(path string, content []byte) []byte
	RevealFile(content []byte) []byte
}

// Log hears what the agent could not change, so that the report and undo take no work of the user's for its.
type Log interface {
	// Hid names paths that the agent cannot read. Git can change those of gits, while GitWrites lasts.
	Hid(paths, gits []string)
	GitWrites() (done func())
}

// Options ties a watch to its session.
type Options struct {
	ID      string
	Folder  string // The session's folder on the host.
	Scratch string
	Record  event.Recorder
	Apply   func(Change) // Called once the agent runs, one call at a time.
	Log     Log
}

// Watch is the state of one session's covers.
type Watch struct {
	mutex sync.Mutex
	*keeper
	mounts
	policy  *policy.Policy
	journal *journal
	secrets Secrets
	log     Log
	told    map[string]git.Standing // The hidden paths that the log knows.

	layout   *layout
	finder   *secretFinder
	found    found
	findings []finding
	programs []finding
	excluded map[string]string // By exclude file, the patterns that its copy adds.
	stubs    []*os.File

	calls     net.Listener
	running   [gitline.Writes + 1]int // The git commands, by what they need.
	gitHasRun bool
	shimmed   bool // The shim is mounted over each installed git.
	readsWait bool

	surveyed  bool // Start has found the layout.
	launched  bool // The agent runs.
	following sync.WaitGroup
	stop      chan struct{}
	wake      chan struct{}
	Warnings  []string // For the launch.
}

// Survey returns the path states that a launch would find, and changes nothing.
func Survey(p *policy.Policy) (files.PathStates, error) {
	trees := treesOf(p)
	found := scan(trees, p.Dirs.State)
	l := findLayout(p, found)
	private, err := newSecretFinder(p, trees).find(trees, found, nil, moment{launch: true})
	return l.states(append(l.findings(), private...)), err
}

// Open journals a session's folders, then makes them. Close is due unless it fails.
func Open(p *policy.Policy, o Options) (*Watch, error) {
	s := scope{
		ID: o.ID, Started: time.Now(), State: p.Dirs.State, Folder: o.Folder, Scratch: o.Scratch,
		Project: p.Dirs.Project, Can: p.Can(), Trees: treesOf(p), Files: journaled(p.Files),
	}
	for _, r := range p.Repos {
		s.Roots = append(s.Roots, r.Root)
	}
	for _, rule := range p.Guards.Git.AllowPush {
		s.PushRemotes = append(s.PushRemotes, rule.Remote)
	}
	j, err := startJournal(s.State, s.ID)
	if err != nil {
		return nil, err
	}
	w := &Watch{
		keeper: newKeeper(s, o.Record, alive), mounts: mounts{apply: o.Apply}, policy: p, journal: j, log: o.Log,
		told: map[string]git.Standing{}, stop: make(chan struct{}), wake: make(chan struct{}, 1),
	}
	if err = w.makeFolders(); err != nil {
		w.finish(j.file, nil)
		j.file.Close()
		return nil, err
	}
	return w, nil
}

func (w *Watch) makeFolders() error {
	if err := w.journal.append(record{Scope: &w.scope}); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(w.Folder), 0o700); err != nil {
		return err
	}
	// Never one that exists, since its parent may be open to all.
	if err := os.Mkdir(w.Folder, 0o700); err != nil {
		w.Folder = ""
		return err
	}
	return errors.Join(os.Mkdir(filepath.Join(w.Folder, PrivateDir), 0o700), os.MkdirAll(w.Scratch, 0o700))
}

// Start finds what to cover, and journals what it changes on the host. It returns the first covers.
func (w *Watch) Start(secrets Secrets) ([]Cover, error) {
	w.secrets, w.found = secrets, scan(w.Trees, w.State)
	w.layout = findLayout(w.policy, w.found)
	w.finder = newSecretFinder(w.policy, w.Trees)
	w.places, w.surveyed = w.layout.places, true
	for _, step := range []func() error{
		func() error { return w.journal.append(record{Places: &w.places}) },
		w.provideRequired, w.placeStubs, w.shadowGitFiles,
		func() error { return w.followHooks(func(h hookPath) bool { return h.missing || !w.Can.Mounts }) },
		func() error { return w.look(moment{launch: true}) },
		w.listenToGit,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	w.warnOfCommitted()
	return w.replan(true).Add, nil
}

// PathStates returns what the launch found in the granted trees, for those who judge paths.
func (w *Watch) PathStates() files.PathStates { return w.layout.states(w.findings) }

func (l *layout) states(findings []finding) files.PathStates {
	m := states(findings, l.policy.Can())
	m.Protected = append(m.Protected, l.Absent...)
	for _, h := range l.hooks {
		if h.missing && l.policy.Can().Mounts {
			m.Protected = append(m.Protected, h.path)
		}
	}
	slices.Sort(m.Protected)
	m.Protected = slices.Compact(m.Protected)
	return m
}

func (w *Watch) provideRequired() (err error) {
	for _, f := range w.layout.required {
		err = errors.Join(err, w.provide(f))
	}
	return err
}

// provide makes a part of a git folder that git init would have made, so that there is something to cover.
func (w *Watch) provide(f finding) error {
	if safefile.Exists(f.path) {
		return nil
	}
	return w.within(f.path, func(root *os.Root, name string) error {
		if f.dir {
			return root.MkdirAll(name, 0o777)
		}
		return errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.WriteFile(name, nil, 0o666))
	})
}

// shadowGitFiles lets git edit a copy of its config, so that git push -u does not lie, and conceals the others.
func (w *Watch) shadowGitFiles() (err error) {
	for path, content := range w.Configs {
		if content == nil && stampOf(path).Size > maxConfig {
			return fmt.Errorf("%s is over the limit of %d MiB: shorten it", display.Text(path), maxConfig>>20)
		}
		s := Shadow{Path: path, In: w.concealConfig, Out: w.saveConfig, Kind: Redirect}
		err = errors.Join(err, w.addShadow(s, gitConfig))
	}
	config, _ := repo.Open(w.policy.LaunchCheckout()).Config()
	for _, r := range w.policy.Repos[min(1, len(w.policy.Repos)):] {
		more, _ := repo.Open(r.Checkout).Config()
		config = slices.Concat(config, more)
	}
	gitFiles := defaults.GitConfigFiles(config, policy.Checkout{})
	for _, path := range slices.Concat(gitFiles, w.layout.foreign, defaults.ToolConfigs(w.policy)) {
		err = errors.Join(err, w.conceal(path))
	}
	return err
}

// conceal shows a read-only file with stand-ins, if it holds credentials.
func (w *Watch) conceal(path string) error {
	s := Shadow{Path: symlinks.Of(path).Path, In: w.concealConfig, Out: Discard, Kind: Substitute, IfChanged: true}
	return w.addShadow(s, unjournaled)
}

// concealConfig gives the credentials that the broker can use stand-ins of its own, and the rest inert ones.
func (w *Watch) concealConfig(content []byte) []byte {
	return forms.ConcealRest(w.secrets.Conceal(content), content)
}

// warn tells the user at launch, or else in the report.
func (w *Watch) warn(message string) {
	if !w.launched {
		w.Warnings = appendNew(w.Warnings, message)
	} else if !slices.Contains(w.Warnings, message) {
		w.mention(w.Project, message)
	}
}

func (w *Watch) warnOfCommitted() {
	for _, f := range w.findings {
		rule, isDenied := files.Denied(w.policy.Files.Deny, f.path)
		if isDenied && f.standing != git.Untracked && w.Can.DenyReads {
			w.warn("deny.paths: " + display.Text(rule.Entry) +
				" is hidden, but it is committed, so the agent can still read " +
				"that version through git. Untrack it with git rm --cached, and replace the secret.")
		}
	}
}

// Close puts the host back in order. The sandbox must be gone.
// The session's folders are removed meanwhile, and wait removes the last of them.
func (w *Watch) Close() (wait func()) {
	if w.calls != nil {
		w.calls.Close()
	}
	close(w.stop)
	w.following.Wait()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, stub := range w.stubs {
		stub.Close()
	}
	var removal sync.WaitGroup
	removal.Go(w.removeAllButCopies)
	w.found = w.lastLook()
	if w.surveyed {
		w.leaveUsable()
		w.noteCiphertext()
	}
	saved := w.saveCopies(w.journal.file, nil)
	return func() {
		removal.Wait()
		w.removeFolders(w.journal.file, saved)
		w.journal.file.Close()
	}
}
