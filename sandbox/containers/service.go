// Package containers serves the Docker Engine API to a session, in front of the user's daemon.
//
// Package classify/docker judges each request. The service adds what takes state: it keeps the
// session's objects apart from the user's, copies mounted files, puts containers on networks
// whose only way out is the gate, and removes them all when the session ends.
package containers

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"cplt/classify"
	"cplt/classify/docker"
	"cplt/classify/files"
	"cplt/classify/host"
	"cplt/policy"
	"cplt/policy/environ"
	"cplt/policy/symlinks"
	"cplt/report/event"
	"cplt/sandbox/backend"
	"cplt/sandbox/gate"
	"cplt/sandbox/live"
)

const socketName = "docker.sock"

// Options are the parts of the session that the service works with.
type Options struct {
	Rules      *live.Rules
	Gate       *gate.Gate
	Record     event.Recorder
	Folder     backend.Folder
	PathStates files.PathStates
	Root       string                                  // Where the supervisor finds the sandbox's "/".
	Listen     func(port uint16) (net.Listener, error) // On the agent's localhost. 0 is any port.
}

// Service is one session's.
type Service struct {
	Options
	id       string
	view     view
	replacer *strings.Replacer
	server   *http.Server
	open     context.Context // Ends with Close.
	close    context.CancelFunc
	making   sync.RWMutex // Read-locked by each request that makes something in the daemon.

	daemon lazy[*daemon]
	ledger lazy[*ledger]
	image  lazy[string] // The relay's.
	relay  lazy[*link]
	build  lazy[*link] // The relay whose network the steps of a build share.

	objects
}

// Start serves the API on a socket in the session's folder, and returns env with the variables that
// lead clients to it. The daemon is not contacted before the first request.
// The service is nil if the user has granted the daemon's own socket.
func Start(o Options, env []string) (*Service, []string, error) {
	set := func(name, value string) { env = environ.Set(env, name, value) }
	if p := o.Rules.Now(); Unfiltered(p) {
		socket, err := findSocket(p)
		set("DOCKER_HOST", "unix://"+socket)
		return nil, env, err
	}
	listener, err := net.Listen("unix", filepath.Join(o.Folder.Host, socketName))
	if err != nil {
		return nil, env, err
	}
	s := &Service{Options: o, id: randomHex(6), view: view(o.Root)}
	s.replacer = s.rewrites()
	s.open, s.close = context.WithCancel(context.Background())
	s.server = &http.Server{
		Handler: s, MaxHeaderBytes: 256 << 10, ErrorLog: log.New(io.Discard, "", 0), DisableGeneralOptionsHandler: true,
	}
	go func() { _ = s.server.Serve(listener) }()

	set("DOCKER_HOST", "unix://"+filepath.Join(o.Folder.Inside, socketName))
	set("DOCKER_CONTEXT", "")
	set("DOCKER_BUILDKIT", "0")
	set("TESTCONTAINERS_RYUK_DISABLED", "true") // Its reaper wants the daemon's socket, and Close does its job.
	set("TESTCONTAINERS_HOST_OVERRIDE", "localhost")
	return s, env, nil
}

func randomHex(bytes int) string {
	random := make([]byte, bytes)
	_, _ = rand.Read(random) // It never fails.
	return hex.EncodeToString(random)
}

// Close removes all that the session made. What it cannot remove is left for the next launch.
func (s *Service) Close() error {
	if s == nil {
		return nil
	}
	s.server.Close()
	// A call that is cut short may still take effect in the daemon, so those that make something get to finish.
	defer time.AfterFunc(10*time.Second, s.close).Stop()
	s.making.Lock()
	defer s.making.Unlock()
	s.close()
	if l, made := s.ledger.made(); made {
		return l.settle()
	}
	return nil
}

// lazy is a value that is made on first use. A failure is not kept, so the next use tries again.
type lazy[T comparable] struct {
	mutex sync.Mutex
	value T
}

func (l *lazy[T]) get(create func() (T, error)) (T, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var none T
	if l.value == none {
		value, err := create()
		if err != nil {
			return none, err
		}
		l.value = value
	}
	return l.value, nil
}

func (l *lazy[T]) made() (T, bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var none T
	return l.value, l.value != none
}

// handlers serve the operations. makes is set for one that can leave something in the daemon.
var handlers = map[docker.Op]struct {
	serve func(*exchange) error
	makes bool
}{
	docker.Ping:    {serve: (*exchange).ping},
	docker.Version: {serve: (*exchange).version},
	docker.Info:    {serve: (*exchange).info},
	docker.Events:  {serve: (*exchange).events},

	docker.FindPlugin: {serve: func(x *exchange) error { return notOwned("plugin", x.Ref) }},

	docker.ListContainers:   {serve: (*exchange).listContainers},
	docker.PruneContainers:  {serve: (*exchange).prune},
	docker.CreateContainer:  {serve: (*exchange).createContainer, makes: true},
	docker.InspectContainer: {serve: onContainer((*exchange).inspectContainer)},
	docker.StartContainer:   {serve: onContainer((*exchange).startContainer), makes: true},
	docker.StopContainer:    {serve: onContainer((*exchange).stopContainer)},
	docker.RemoveContainer:  {serve: onContainer((*exchange).stopContainer)},
	docker.RenameContainer:  {serve: onContainer((*exchange).renameContainer)},
	docker.Attach:           {serve: onContainer((*exchange).attach)},
	docker.Upload:           {serve: onContainer((*exchange).upload)},
	docker.UseContainer:     {serve: onContainer((*exchange).useContainer)},

	docker.CreateExec: {serve: onContainer((*exchange).createExec)},
	docker.StartExec:  {serve: (*exchange).useExec},
	docker.UseExec:    {serve: (*exchange).useExec},

	docker.ListImages:  {serve: (*exchange).listImages},
	docker.ReadImage:   {serve: (*exchange).readImage},
	docker.Pull:        {serve: (*exchange).pull},
	docker.Build:       {serve: (*exchange).buildImage, makes: true},
	docker.TagImage:    {serve: (*exchange).tagImage, makes: true},
	docker.RemoveImage: {serve: (*exchange).removeImage},

	docker.ListNetworks:   {serve: (*exchange).listNetworks, makes: true},
	docker.PruneNetworks:  {serve: (*exchange).pruneNetworks},
	docker.CreateNetwork:  {serve: (*exchange).createNetwork, makes: true},
	docker.InspectNetwork: {serve: onNetwork((*exchange).inspectNetwork), makes: true},
	docker.RemoveNetwork:  {serve: onNetwork((*exchange).removeNetwork), makes: true},
	docker.Connect:        {serve: onNetwork((*exchange).connect), makes: true},
	docker.Disconnect:     {serve: onNetwork((*exchange).disconnect), makes: true},

	docker.ListVolumes:  {serve: (*exchange).listVolumes},
	docker.PruneVolumes: {serve: (*exchange).prune},
	docker.CreateVolume: {serve: (*exchange).createVolume, makes: true},
	docker.UseVolume:    {serve: (*exchange).useVolume},
}

// ServeHTTP judges a request and serves it.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Service: s, w: w, r: r, ctx: r.Context()}
	if err := x.serve(); err != nil {
		x.fail(err)
	}
}

func (x *exchange) serve() (err error) {
	var verdict classify.Verdict
	if x.Request, verdict = docker.Parse(x.r.Method, x.r.URL, x.r.Body); !verdict.Passes() {
		return x.refuse(x.Rules.Number(verdict))
	}
	if err := x.require(func(j docker.Judge) classify.Verdict { return j.Request(x.Request) }); err != nil {
		return err
	}
	if x.d, err = x.daemon.get(x.connectDaemon); err != nil {
		return err
	}
	handler := handlers[x.Op]
	if handler.makes {
		x.making.RLock()
		defer x.making.RUnlock()
		if x.ctx = x.open; x.ctx.Err() != nil {
			return x.ctx.Err()
		}
		if _, err := x.ledger.get(x.openLedger); err != nil {
			return err
		}
	}
	return handler.serve(x)
}

func (x *exchange) connectDaemon() (*daemon, error) {
	p := x.Rules.Now()
	socket, err := findSocket(p)
	if err != nil {
		return nil, err
	}
	// The agent could put a server of its own there, and be sent the user's registry logins.
	if symlinks.Of(socket).Passes(func(path string) bool {
		grant := p.Files.GrantAt(path)
		return grant.Chosen() && grant.Access.Has(policy.Write)
	}) {
		return nil, errors.New("the daemon's socket lies in a folder that the agent can write: the user must move it")
	}
	return connect(x.ctx, socket)
}

func (s *Service) judge(p *policy.Policy) docker.Judge {
	return docker.Judge{
		Policy: p, PathStates: s.PathStates, Scratch: s.Folder.ScratchInside, Resolve: s.view.resolve,
		// A grant for one use counts here, and the pull itself spends it.
		Host: func(t host.Target) classify.Verdict { return s.Gate.JudgeUnder(s.Rules.Widest(), t) },
	}
}

// require returns a refusal, which it has recorded, unless the verdict passes.
func (s *Service) require(verdict func(docker.Judge) classify.Verdict) error {
	return s.refuse(s.Rules.Judge(func(p *policy.Policy) classify.Verdict { return verdict(s.judge(p)) }))
}

func (s *Service) refuse(verdict classify.Verdict) error {
	if verdict.Passes() {
		return nil
	}
	s.Record(event.Event{Kind: event.Request, Verdict: verdict})
	return &failure{http.StatusForbidden, strings.TrimSpace(verdict.Message())}
}

// notOwned is the answer for an object that is not the session's. It is not recorded, since clients ask for
// objects just to learn that they are absent.
func notOwned(kind, ref string) error {
	return &failure{http.StatusNotFound, docker.NotOwned(kind, ref).Explain()}
}

func (x *exchange) fail(err error) {
	f, ok := errors.AsType[*failure](err)
	if !ok {
		f = &failure{http.StatusInternalServerError, err.Error()}
	}
	text, _ := json.Marshal(map[string]string{"message": f.message})
	x.send(f.status, text)
}
