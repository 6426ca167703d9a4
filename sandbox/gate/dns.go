package gate

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"cplt/classify/host"
	"cplt/report/event"
)

const (
	maxQueries = 64 // At once.
	// maxDatagram is what every resolver can take. A longer reply has it ask again over TCP.
	maxDatagram = 512
)

// ServeDNS is the sandbox's resolver, until the gate closes. It gives each name an address that
// ServeDirect turns back into the name, and sends on only the queries that host.Records allows.
func (g *Gate) ServeDNS(pc net.PacketConn) {
	defer context.AfterFunc(g.open, func() { pc.Close() })()
	running := make(chan struct{}, maxQueries)
	for {
		query := make([]byte, 1500)
		n, from, err := pc.ReadFrom(query)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryAfter)
			continue
		}
		running <- struct{}{}
		go func() {
			defer func() { <-running }()
			if reply, err := g.reply(query[:n], maxDatagram); err == nil {
				_, _ = pc.WriteTo(reply, from) // The client asks again.
			}
		}()
	}
}

// ServeDNSStream is ServeDNS for a TCP connection.
func (g *Gate) ServeDNSStream(conn net.Conn) {
	defer conn.Close()
	for {
		_ = conn.SetDeadline(time.Now().Add(2 * dialTimeout))
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply, err := g.reply(query, 1<<16-1)
		if err != nil {
			return
		}
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
	}
}

func (g *Gate) reply(query []byte, limit int) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
		},
		Questions: []dnsmessage.Question{question},
	}
	var bodies []dnsmessage.ResourceBody
	bodies, reply.RCode = g.records(question)
	for _, body := range bodies {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 60}
		reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: body})
	}
	packed, err := reply.Pack()
	if len(packed) > limit {
		reply.Truncated, reply.Answers = true, nil
		return reply.Pack()
	}
	return packed, err
}

func (g *Gate) records(question dnsmessage.Question) ([]dnsmessage.ResourceBody, dnsmessage.RCode) {
	t, err := host.Parse(question.Name.String(), 443)
	_, literal := t.Addr()
	if err != nil || literal || host.Matches(t.Name, []string{"invalid", "in-addr.arpa", "ip6.arpa"}) {
		return nil, dnsmessage.RCodeNameError
	}
	switch question.Type {
	case dnsmessage.TypeA:
		a := [4]byte{127, 0, 0, 1}
		if !t.Loopback() && (!host.PlainAlias(g.rules.Now(), g.lists(), t.Name) || g.claimed(t)) {
			a = g.stub.addr(t.Name).As4()
		}
		return []dnsmessage.ResourceBody{&dnsmessage.AResource{A: a}}, dnsmessage.RCodeSuccess
	case dnsmessage.TypeSRV:
		return g.lookUpRecords(t.Name, "SRV", g.resolver.srv)
	case dnsmessage.TypeTXT:
		return g.lookUpRecords(t.Name, "TXT", g.resolver.txt)
	}
	return nil, dnsmessage.RCodeSuccess
}

// probes begin the names that gRPC and apt try for every host. Nothing is lost without an answer.
var probes = []string{"_grpc_config.", "_grpclb.", "_http._tcp.", "_https._tcp."}

type recordLookup func(ctx context.Context, name string) ([]dnsmessage.ResourceBody, error)

func (g *Gate) lookUpRecords(name, kind string, lookUp recordLookup) ([]dnsmessage.ResourceBody, dnsmessage.RCode) {
	if verdict := host.Records(g.rules.Now(), g.lists(), name, kind); !verdict.Passes() {
		if !slices.ContainsFunc(probes, func(probe string) bool { return strings.HasPrefix(name, probe) }) {
			g.log.record(event.Event{Kind: event.Connection, Verdict: verdict})
		}
		return nil, dnsmessage.RCodeSuccess
	}
	ctx, cancel := context.WithTimeout(g.open, dialTimeout)
	defer cancel()
	bodies, err := lookUp(ctx, name+".") // The dot keeps the host's search domains off.
	if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound && len(bodies) == 0 {
		return nil, dnsmessage.RCodeServerFailure
	}
	return bodies, dnsmessage.RCodeSuccess
}

func (r *resolver) srv(ctx context.Context, name string) (bodies []dnsmessage.ResourceBody, err error) {
	_, found, err := r.dns.LookupSRV(ctx, "", "", name)
	for _, srv := range found {
		if target, err := dnsmessage.NewName(srv.Target); err == nil {
			bodies = append(bodies, &dnsmessage.SRVResource{
				Priority: srv.Priority, Weight: srv.Weight, Port: srv.Port, Target: target,
			})
		}
	}
	return bodies, err
}

func (r *resolver) txt(ctx context.Context, name string) (bodies []dnsmessage.ResourceBody, err error) {
	found, err := r.dns.LookupTXT(ctx, name)
	for _, text := range found {
		var parts []string
		for ; len(text) > 255; text = text[255:] {
			parts = append(parts, text[:255])
		}
		bodies = append(bodies, &dnsmessage.TXTResource{TXT: append(parts, text)})
	}
	return bodies, err
}
