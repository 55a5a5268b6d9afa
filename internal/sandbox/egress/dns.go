package egress

import (
	"context"
	"fmt"
	"hash/fnv"
	"net"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/wire"
)

// Resolver is the name server's address inside the sandbox. The made-up
// addresses come from the rest of 198.18.0.0/15.
const Resolver = wire.Resolver

const (
	maxNames   = 16384
	maxQuery   = 4096
	ttlSeconds = 600
)

// ServeDNS answers the sandbox's queries until conn or e is closed, and closes
// conn. It asks no other server, so a query carries nothing out.
func (e *Egress) ServeDNS(conn net.PacketConn) {
	defer conn.Close()
	defer context.AfterFunc(e.lifetime, func() { conn.Close() })()
	query := make([]byte, maxQuery)
	for {
		n, from, err := conn.ReadFrom(query)
		if err != nil {
			return
		}
		if reply, ok := e.answer(query[:n]); ok {
			_, _ = conn.WriteTo(reply, from) // A client asks again for a lost reply.
		}
	}
}

func (e *Egress) answer(query []byte) (packed []byte, ok bool) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil, false
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, OpCode: header.OpCode, RecursionDesired: header.RecursionDesired,
		Response: true, Authoritative: true, RecursionAvailable: true,
	}}
	question, err := parser.Question()
	switch {
	case header.OpCode != 0:
		reply.RCode = dnsmessage.RCodeNotImplemented
	case err != nil:
		reply.RCode = dnsmessage.RCodeFormatError
	default:
		reply.Questions = []dnsmessage.Question{question}
		reply.Answers, reply.RCode = e.resolve(question)
	}
	packed, err = reply.Pack()
	return packed, err == nil
}

func (e *Egress) resolve(q dnsmessage.Question) ([]dnsmessage.Resource, dnsmessage.RCode) {
	name := strings.ToLower(strings.TrimSuffix(q.Name.String(), "."))
	// RFC 6761 promises that no name under .invalid exists.
	if !hosts.ValidName(q.Name.String()) || strings.HasSuffix("."+name, ".invalid") {
		return nil, dnsmessage.RCodeNameError
	}
	if q.Type != dnsmessage.TypeA || q.Class != dnsmessage.ClassINET {
		return nil, dnsmessage.RCodeSuccess
	}
	addr, ok := loopback4(), true
	if !strings.HasSuffix("."+name, ".localhost") {
		addr, ok = e.names.addr(name)
	}
	if !ok {
		e.report(record.Block{
			Kind:        record.Limit,
			Target:      "host names",
			Restriction: fmt.Sprintf("one command may look up %d different names", maxNames),
		})
		return nil, dnsmessage.RCodeServerFailure
	}
	return []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class, TTL: ttlSeconds},
		Body:   &dnsmessage.AResource{A: addr.As4()},
	}}, dnsmessage.RCodeSuccess
}

// A nameTable pairs names with made-up addresses. It never reuses an address,
// which a program may hold on to for as long as it runs.
type nameTable struct {
	mu    sync.Mutex
	names map[netip.Addr]string
}

// addr returns name's address, unless name is new and the table is full.
// Starting from a hash gives a name the same address in most runs.
func (t *nameTable) addr(name string) (netip.Addr, bool) {
	hash := fnv.New32a()
	hash.Write([]byte(name))
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.names == nil {
		t.names = map[netip.Addr]string{}
	}
	for n := hash.Sum32(); ; n++ {
		last := byte(n)
		if last <= 1 || last == 255 {
			continue // These look like a network, a broadcast or the Resolver.
		}
		addr := netip.AddrFrom4([4]byte{198, 18 | byte(n>>16)&1, byte(n >> 8), last})
		switch holder, taken := t.names[addr]; {
		case holder == name:
			return addr, true
		case taken:
			continue
		case len(t.names) >= maxNames:
			return netip.Addr{}, false
		}
		t.names[addr] = name
		return addr, true
	}
}

func (t *nameTable) name(addr netip.Addr) (string, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name, ok := t.names[addr]
	return name, ok
}
