package broker

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/sync/errgroup"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/classify/ssh"
	"cplt/policy"
	"cplt/policy/snapshot/ipc"
	"cplt/report/event"
	"cplt/sandbox/broker/push"
)

const (
	sshFailed = 255 // ssh's own status for a connection that failed.
	maxSSH    = 32  // More calls wait their turn.
)

// relay is one git command over SSH.
type relay struct {
	*Broker
	ssh.Call
	ctx           context.Context
	stdin, stdout *os.File
	stderr        io.Writer
}

func (b *Broker) serveSSH(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	select {
	case b.sshSlots <- struct{}{}:
		defer func() { <-b.sshSlots }()
	case <-b.open.Done():
		return
	}
	ctx, cancel := context.WithCancel(b.open)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

	mu := new(sync.Mutex)
	call, ok := ssh.Relayed(b.policy, r.URL.Query()["arg"])
	s := &relay{Broker: b, Call: call, ctx: ctx, stderr: band{mu, conn, ipc.BandStderr}}
	if local, isLocal := conn.(*net.UnixConn); ok && isLocal {
		err = s.runFor(local, r.URL.Query().Get("protocol"))
	} else {
		err = errors.New("this ssh command is not one that is relayed")
	}
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
		if status == sshFailed {
			fmt.Fprintln(s.stderr, "cplt: ssh runs outside the sandbox and cannot ask for a passphrase or about a "+
				"new host. The operator can check that `git fetch` works there without a question.")
		}
	} else if err != nil {
		status = sshFailed
		fmt.Fprintln(s.stderr, "cplt:", err)
	}
	_, _ = band{mu, conn, ipc.BandStatus}.Write([]byte{byte(status)})
}

func (s *relay) runFor(shim *net.UnixConn, protocol string) (err error) {
	if s.stdin, s.stdout, err = borrowPipes(shim); err != nil {
		return err
	}
	defer s.stdin.Close()
	defer s.stdout.Close()
	return s.run(protocol)
}

func (s *relay) run(protocol string) (err error) {
	if s.Host == ssh.FolderHost {
		return s.serve(protocol)
	}
	verdict := classify.Allow(net.JoinHostPort(s.Host, cmp.Or(s.Port, "22")))
	// A remote in scope is reached whatever the gate says of its host. Any other repository is held to its lists.
	if !s.trusts(s.Identity()) {
		subject := verdict.Subject
		verdict = s.rules.Judge(func(p *policy.Policy) classify.Verdict {
			listed := s.gate.JudgeUnder(p, host.Target{Name: s.Host, Port: 443})
			if listed.Subject = subject; listed.Rule != host.RuleAllowlist && listed.Rule != host.RuleBlockFile {
				return classify.Allow(subject)
			}
			return listed
		})
	}
	defer func() {
		e := event.Event{Kind: event.Connection, Verdict: verdict}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == sshFailed {
			e.Failure = "ssh could not connect or log in"
		}
		s.record(e)
	}()
	switch {
	case !verdict.Passes():
		return errors.New(verdict.Message())
	case s.Service == ssh.LFSLogin:
		// The real answer is a token. This one sends LFS through the broker.
		host, name, _ := policy.SplitIdentity(s.Identity())
		_, err := fmt.Fprintf(s.stdout, `{"href":%q}`, "https://"+policy.ForgeHost(host)+"/"+name+".git/info/lfs")
		return err
	}
	return s.serve(protocol)
}

func (s *relay) serve(protocol string) error {
	if s.Service != ssh.Fetch {
		return s.connect(s.Call, s.push)
	}
	cmd, err := s.logins.SSH(s.ctx, s.Call, protocol)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.stdin, s.stdout, s.stderr
	return ended(cmd.Run())
}

// ended overlooks a master connection that ssh has left running with its standard error open.
func ended(err error) error {
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// connect runs ssh for the length of a conversation.
func (s *relay) connect(call ssh.Call, talk func(in io.WriteCloser, out io.Reader) error) error {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	cmd, err := s.logins.SSH(ctx, call, "")
	if err != nil {
		return err
	}
	theirs, in, err := blockingPipe()
	if err != nil {
		return err
	}
	defer in.Close()
	cmd.Stdin, cmd.Stderr = theirs, s.stderr
	out, err := cmd.StdoutPipe()
	if err := cmp.Or(err, cmd.Start(), theirs.Close()); err != nil {
		return err
	}
	if err = talk(in, out); err != nil {
		cancel()
	}
	in.Close()
	return cmp.Or(err, ended(cmd.Wait()))
}

func join(toServer io.WriteCloser, fromClient io.Reader, toClient io.Writer, fromServer io.Reader) error {
	go func() {
		_, _ = io.Copy(toServer, fromClient) // The server reports what it did not get.
		toServer.Close()
	}()
	_, err := io.Copy(toClient, fromServer)
	return err
}

func (s *relay) push(in io.WriteCloser, out io.Reader) error {
	// The question takes a login of its own, which need not wait for this one.
	defaultBranch := sync.OnceValues(func() (string, error) {
		return s.defaultBranch(s.Identity(), s.askDefaultBranch)
	})
	if s.trusts(s.Identity()) {
		go func() { _, _ = defaultBranch() }()
	}
	server, advertised := bufio.NewReader(out), false
	refs := bufio.NewWriter(s.stdout)
	for lines := pktline.NewScanner(io.TeeReader(server, refs)); !advertised && lines.Scan(); {
		advertised = len(lines.Bytes()) == 0
	}
	if err := refs.Flush(); err != nil || !advertised {
		return err
	}
	client := bufio.NewReader(s.stdin)
	if _, err := client.Peek(1); err != nil {
		return nil // git gave up by itself, as when a hook failed.
	}
	request, err := push.Read(client)
	if err != nil {
		return errors.New(s.unreadablePush(s.Identity(), err))
	}
	url := "ssh://" + s.Identity()
	if s.Host == ssh.FolderHost {
		url = s.Path
	}
	judged, err := s.judgePush(request, s.Identity(), url, defaultBranch, s.fetch)
	if err != nil {
		return errors.New("asking for the default branch: " + err.Error())
	}
	if judged.rejection != nil || len(request.Updates) == 0 {
		// The server hears that there is nothing to push. git reads our answer once it has sent its pack.
		_, _ = in.Write(pktline.FlushPkt)
		var both errgroup.Group
		both.Go(func() error { _, err := io.Copy(io.Discard, s.stdin); return err })
		both.Go(func() error { _, err := s.stdout.Write(judged.rejection); return err })
		return both.Wait()
	}
	defer judged.finish()
	return join(in, request.Whole(), io.MultiWriter(&judged.answer, s.stdout), server)
}

// fetch implements push.Fetch.
func (s *relay) fetch(request []byte, read func(io.Reader)) {
	quiet, call := *s, s.Call
	quiet.stderr, call.Service = io.Discard, ssh.Fetch
	_ = quiet.connect(call, func(in io.WriteCloser, out io.Reader) error {
		server := bufio.NewReader(out)
		for refs := pktline.NewScanner(server); refs.Scan() && len(refs.Bytes()) > 0; {
		}
		if _, err := in.Write(request); err == nil {
			read(server)
		}
		return io.EOF // Ends ssh, for the rest of the pack is not needed.
	})
}

func (s *relay) askDefaultBranch() (branch string, err error) {
	call := s.Call
	call.Service = ssh.Fetch
	err = s.connect(call, func(in io.WriteCloser, out io.Reader) error {
		if branch, err = push.DefaultBranch(out); err != nil {
			return err
		}
		return join(in, bytes.NewReader(pktline.FlushPkt), io.Discard, out)
	})
	return branch, err
}
