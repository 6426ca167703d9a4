// Package githubtest is a fake GitHub for tests: an upstream proxy on loopback
// that answers for every host itself, with certificates from its own CA.
//
// It enforces nothing but a login, so whatever reaches it takes effect. It holds cplt's own
// queries, those named Cplt..., to GitHub's schema, and can be told to fail as GitHub does.
package githubtest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"cplt/classify/host"
	"cplt/sandbox/gate"
	"cplt/sandbox/sandboxtest"
)

// Made-up secrets. Each holds Marker, so that one search finds them all.
const (
	Marker        = "MadeUpSecret"
	Token         = "gho_" + Marker + "ForGitHub000000000000000"
	DeviceToken   = "gho_" + Marker + "FromDeviceFlow0000000000" // What a device login gives.
	PackagesToken = "ghp_" + Marker + "ForPackages0000000000000"
	ForgePassword = Marker + "ForTheForge" // For any user of forge.test.
)

// Server is a running fake.
type Server struct {
	URL     string // The proxy.
	CAFile  string
	LogFile string // A line a request: "POST api.github.com/graphql auth=token createPullRequest".

	quirks

	models   models
	hub      string
	listener net.Listener
	http     *http.Server
	extra    http.ServeMux
	git      http.ServeMux
	routes   http.ServeMux
	ca       *x509.Certificate
	key      *ecdsa.PrivateKey

	mu     sync.Mutex
	items  []object       // Pull requests and issues.
	unseen map[string]int // How many more look-ups miss a new item, by its id.
}

// New starts a fake for a world, and points the world's environment at it.
func New(t testing.TB, w *sandboxtest.World) *Server {
	t.Helper()
	s, err := Start(w.Hub)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	w.Env = append(w.Env, s.Env()...)
	return s
}

// Start serves the bare repositories at hub/OWNER/NAME.git. Those named private* need a login to read.
func Start(hub string) (*Server, error) {
	s := &Server{
		hub: hub, unseen: map[string]int{}, CAFile: filepath.Join(hub, "ca.pem"),
		LogFile: filepath.Join(hub, "requests.log"),
	}
	var err error
	if s.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	s.ca = &x509.Certificate{
		Subject: pkix.Name{CommonName: "fake GitHub CA"}, IsCA: true,
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, s.ca, s.ca, s.key.Public(), s.key)
	if err != nil {
		return nil, err
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	err = errors.Join(
		os.WriteFile(s.CAFile, certificate, 0o644), os.WriteFile(s.LogFile, nil, 0o644),
		os.WriteFile(filepath.Join(hub, "askpass"), []byte("#!/bin/sh\necho \"$GH_TOKEN\"\n"), 0o755),
	)
	if err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	s.URL = "http://" + s.listener.Addr().String()
	s.addGit()
	s.addREST()
	s.addSites()
	s.addCopilot()
	s.addProviders()
	s.addPackages()
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = s.http.Serve(s.listener) }()
	return s, nil
}

// Env makes a host use the fake, logged in.
func (s *Server) Env() []string {
	return []string{
		"HTTPS_PROXY=" + s.URL, "SSL_CERT_FILE=" + s.CAFile, "GIT_SSL_CAINFO=" + s.CAFile,
		"GH_TOKEN=" + Token, "GIT_ASKPASS=" + filepath.Join(s.hub, "askpass"), "GITHUB_LOG=" + s.LogFile,
	}
}

// Close stops the fake.
func (s *Server) Close() { s.http.Close() }

// Handle adds a route ahead of the built-in ones, such as "POST api.githubcopilot.com/chat/completions".
func (s *Server) Handle(pattern string, handler http.HandlerFunc) { s.extra.Handle(pattern, handler) }

// Log returns the requests so far.
func (s *Server) Log() string {
	data, _ := os.ReadFile(s.LogFile)
	return string(data)
}

func (s *Server) log(r *http.Request, notes ...string) {
	file, err := os.OpenFile(s.LogFile, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return
	}
	defer file.Close()
	words := []string{r.Method, strings.TrimSuffix(r.Host, ":443") + r.URL.RequestURI(), "auth=" + Login(r)}
	if r.Method == http.MethodConnect {
		words = []string{r.Method, r.Host}
	}
	fmt.Fprintln(file, strings.Join(append(words, notes...), " "))
}

// Login names a request's credential: "token", "device", "packages", "forge", "copilot",
// a model provider's "key" or "oauth", "none" or "bad".
func Login(r *http.Request) string {
	switch secret := secretOf(r); {
	case secret == "":
		return "none"
	case strings.HasSuffix(secret, APIKey):
		return "key"
	case strings.Contains(secret, Marker+"Access"):
		return "oauth"
	default:
		return cmp.Or(logins[secret], "bad")
	}
}

var logins = map[string]string{
	Token: "token", DeviceToken: "device", PackagesToken: "packages", ForgePassword: "forge", CopilotToken: "copilot",
}

func secretOf(r *http.Request) string {
	user, password, ok := r.BasicAuth()
	switch {
	case !ok:
		header := cmp.Or(r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), r.Header.Get("Authorization"))
		return header[strings.IndexByte(header, ' ')+1:]
	case password == "" || password == "x-oauth-basic":
		return user
	}
	return password
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if s.isExpired(r) {
		r.Header.Set("Authorization", "Bearer expired")
	}
	if !strings.HasSuffix(r.URL.Path, "/graphql") { // That handler adds the fields.
		s.log(r)
	}
	if r.Method == http.MethodConnect {
		s.connect(w, r)
		return
	}
	if r.Host == "api.github.com" && s.followRename(w, r) {
		return
	}
	for _, mux := range []*http.ServeMux{&s.extra, &s.git, &s.routes} {
		if _, pattern := mux.Handler(r); pattern != "" {
			mux.ServeHTTP(w, r)
			return
		}
	}
}

func (s *Server) connect(w http.ResponseWriter, r *http.Request) {
	t, err := host.Parse(r.Host, 443)
	if err != nil || t.Name == "dead.test" {
		http.Error(w, "no such host", http.StatusBadGateway)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
	gate.ServeConn(s.http, tls.Server(conn, s.TLS(t.Name)), "https", t)
}

// TLS is a server's configuration for a name, signed by the fake's CA.
func (s *Server) TLS(name string) *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		leaf := &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
			NotBefore: s.ca.NotBefore, NotAfter: s.ca.NotAfter,
		}
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		der, err := x509.CreateCertificate(rand.Reader, leaf, s.ca, key.Public(), s.key)
		return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
	}}
}
