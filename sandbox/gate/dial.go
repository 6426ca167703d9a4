package gate

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"time"

	"cplt/classify"
	"cplt/classify/host"
	"cplt/policy"
)

const (
	dialTimeout = 10 * time.Second
	// headStart is how long one address has before the next is tried as well.
	headStart = 250 * time.Millisecond
	// responseTimeout is generous, since a model may think for minutes before its first byte.
	responseTimeout = 10 * time.Minute
)

// Refusal is the error for a connection that the policy forbids.
type Refusal struct{ classify.Verdict }

func (r *Refusal) Error() string { return r.Explain() }

// route is an admitted target, and the way there: to addresses, through the upstream proxy, or back into the sandbox.
type route struct {
	target        host.Target
	addrs         []netip.Addr
	upstream, own bool
}

// Judge gives the verdict on a target's name, without resolving it.
func (g *Gate) Judge(t host.Target) classify.Verdict { return g.JudgeUnder(g.rules.Now(), t) }

// JudgeUnder is Judge by a given policy.
func (g *Gate) JudgeUnder(p *policy.Policy, t host.Target) classify.Verdict {
	return host.Name(p, g.lists(), t)
}

// servesItself reports whether t is a server of the agent's. No credential may be sent there.
func (g *Gate) servesItself(t host.Target) bool {
	return g.own != nil && g.lists().Local(t) && !g.claimed(t) && g.own.Listens(t.Port)
}

// Admit judges a target's name and addresses. Its error is a *Refusal, or says why the name has no address.
func (g *Gate) Admit(ctx context.Context, t host.Target) error {
	_, err := g.admit(ctx, t)
	return err
}

// admit spends any grant for one use that the connection needs.
func (g *Gate) admit(ctx context.Context, t host.Target) (r route, err error) {
	verdict := g.rules.Judge(func(p *policy.Policy) (verdict classify.Verdict) {
		r, verdict, err = g.findRoute(ctx, p, t)
		return verdict
	})
	if !verdict.Passes() {
		return route{}, &Refusal{verdict}
	}
	return r, err
}

// preview is admit for a connection whose requests will each be admitted as they are sent on.
func (g *Gate) preview(ctx context.Context, t host.Target) error {
	_, verdict, err := g.findRoute(ctx, g.rules.Widest(), t)
	if !verdict.Passes() {
		return &Refusal{g.rules.Number(verdict)}
	}
	return err
}

func (g *Gate) findRoute(ctx context.Context, p *policy.Policy, t host.Target) (route, classify.Verdict, error) {
	if g.servesItself(t) {
		return route{target: t, own: true}, classify.Allow(t.String()), nil
	}
	verdict := host.Name(p, g.lists(), t)
	if !verdict.Passes() || host.OnLocalhost(p, g.lists(), t) {
		return route{target: t, addrs: loopback(t)}, verdict, nil
	}
	upstream := g.viaUpstream(t)
	addrs, err := g.resolver.lookup(ctx, t, upstream)
	if verdict = host.Resolved(p, t, addrs); upstream {
		return route{target: t, upstream: true}, verdict, nil
	}
	return route{target: t, addrs: addrs}, verdict, err
}

func loopback(t host.Target) []netip.Addr {
	if addr, literal := t.Addr(); literal {
		return []netip.Addr{addr}
	}
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// Check gives the verdict that a connection would get. With connect it makes one, and says how that went.
func (g *Gate) Check(ctx context.Context, t host.Target, connect bool) classify.Verdict {
	verdict := g.Judge(t)
	if g.servesItself(t) {
		return classify.Verdict{
			Decision: classify.Allowed, Subject: t.String(), Reason: "It is a server in the sandbox.",
		}
	} else if !verdict.Passes() {
		return verdict
	}
	verdict.Reason = "No rule refuses this name and port."
	if !connect {
		return verdict
	}
	conn, err := g.dial(ctx, t)
	g.log.outcome(http.MethodConnect, t, err)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Verdict
	} else if err != nil {
		verdict.Reason = "No rule refuses it, but the connection failed: " + err.Error() + "."
		return verdict
	}
	conn.Close()
	verdict.Reason = "No rule refuses it, and it answers."
	return verdict
}

func (g *Gate) dial(ctx context.Context, t host.Target) (net.Conn, error) {
	route, err := g.admit(ctx, t)
	if err != nil {
		return nil, err
	}
	return g.connect(ctx, route)
}

func (g *Gate) connect(ctx context.Context, r route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	switch {
	case r.own:
		return g.own.Connect(r.target.Port)
	case r.upstream:
		return g.connectUpstream(ctx, r.target)
	}
	return dialFirst(ctx, r.addrs, r.target.Port)
}

// dialFirst returns the first address that answers, so that a broken IPv6 route costs little.
func dialFirst(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	dial := func() (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(addrs[0], port).String())
	}
	if len(addrs) == 1 {
		return dial()
	}
	type result struct {
		conn net.Conn
		err  error
	}
	results, failed := make(chan result, 2), make(chan struct{})
	go func() {
		conn, err := dial()
		if err != nil {
			close(failed)
		}
		results <- result{conn, err}
	}()
	go func() {
		select {
		case <-failed:
		case <-time.After(headStart):
		case <-ctx.Done():
			results <- result{nil, ctx.Err()}
			return
		}
		conn, err := dialFirst(ctx, addrs[1:], port)
		results <- result{conn, err}
	}()
	first := <-results
	if first.err == nil {
		go func() {
			if loser := <-results; loser.err == nil {
				loser.conn.Close()
			}
		}()
		return first.conn, nil
	}
	if second := <-results; second.err == nil {
		return second.conn, nil
	}
	return nil, first.err
}
