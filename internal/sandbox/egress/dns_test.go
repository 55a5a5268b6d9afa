package egress

import (
	"fmt"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

func TestServeDNS(t *testing.T) {
	f := newFixture(t, nil)
	server := must(net.ListenPacket("udp", "127.0.0.1:0"))
	go f.ServeDNS(server)
	client := must(net.Dial("udp", server.LocalAddr().String()))
	defer client.Close()
	send(client, "junk")

	madeUp := f.dest("a_b.example.test", 0).Addr().String()
	for _, c := range []struct {
		name string
		kind dnsmessage.Type
		code dnsmessage.RCode
		want string
	}{
		{"a_b.example.test.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, madeUp},
		{"A_B.Example.test.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, madeUp},
		{"a_b.example.test.", dnsmessage.TypeAAAA, dnsmessage.RCodeSuccess, ""},
		{"app.localhost.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, "127.0.0.1"},
		{"a b.example.test.", dnsmessage.TypeA, dnsmessage.RCodeNameError, ""},
	} {
		m := dnsmessage.Message{Questions: []dnsmessage.Question{
			{Name: dnsmessage.MustNewName(c.name), Type: c.kind, Class: dnsmessage.ClassINET},
		}}
		must(client.Write(must(m.Pack())))
		reply := make([]byte, 512)
		equal(t, m.Unpack(reply[:must(client.Read(reply))]), nil)
		got := ""
		for _, answer := range m.Answers {
			got += netip.AddrFrom4(answer.Body.(*dnsmessage.AResource).A).String()
		}
		equal(t, m.RCode, c.code)
		equal(t, got, c.want)
	}
	equal(t, len(f.lookups)+len(f.blocks), 0)
}

func TestNameTableIsBoundedAndKeepsItsNames(t *testing.T) {
	var table nameTable
	pool := netip.MustParsePrefix("198.18.0.0/15")
	for i := range maxNames {
		name := fmt.Sprintf("n%d.example.test", i)
		addr, _ := table.addr(name)
		if back, _ := table.name(addr); back != name || !pool.Contains(addr) || addr.String() == Resolver {
			t.Fatalf("%s has address %s, which leads to %q", name, addr, back)
		}
	}
	_, ok := table.addr("more.example.test")
	equal(t, ok, false)
	_, ok = table.addr("n0.example.test")
	equal(t, ok, true)
}
