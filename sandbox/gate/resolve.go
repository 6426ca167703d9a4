package gate

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"time"

	"cplt/classify/host"
)

const (
	answerLife = 30 * time.Second
	maxAnswers = 1024
	// upstreamPatience bounds the wait for a name that the upstream proxy can
	// resolve itself. Behind such a proxy, local DNS often never answers.
	upstreamPatience = 300 * time.Millisecond
)

// resolver looks names up on the host, and remembers the answers briefly.
type resolver struct {
	dns     *net.Resolver // Nil means the system's.
	mu      sync.Mutex
	lookups map[string]*lookup
}

type lookup struct {
	started time.Time
	done    chan struct{}
	addrs   []netip.Addr
	err     error
}

// lookup with optional set gives up early, and then returns nothing.
func (r *resolver) lookup(ctx context.Context, t host.Target, optional bool) ([]netip.Addr, error) {
	if addr, literal := t.Addr(); literal {
		return []netip.Addr{addr}, nil
	}
	l := r.start(t.Name, optional)
	var patience <-chan time.Time
	if optional && !l.finished() {
		patience = time.After(time.Until(l.started.Add(upstreamPatience)))
	}
	select {
	case <-l.done:
		return l.addrs, l.err
	case <-patience:
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *resolver) start(name string, keepFailure bool) *lookup {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.lookups[name]; l != nil && time.Since(l.started) < answerLife &&
		(keepFailure || !l.finished() || l.err == nil) {
		return l
	}
	if r.lookups == nil || len(r.lookups) >= maxAnswers {
		r.lookups = map[string]*lookup{}
	}
	l := &lookup{started: time.Now(), done: make(chan struct{})}
	r.lookups[name] = l
	go func() {
		defer close(l.done)
		ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
		defer cancel()
		l.addrs, l.err = r.dns.LookupNetIP(ctx, "ip", name)
		for i, addr := range l.addrs {
			l.addrs[i] = addr.Unmap()
		}
	}()
	return l
}

func (l *lookup) finished() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}
