package egress

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

// A recorded connection has said all that it will, and takes whatever is written.
type recorded struct {
	net.Conn
	said io.Reader
}

func (r recorded) Read(p []byte) (int, error)    { return r.said.Read(p) }
func (recorded) Write(p []byte) (int, error)     { return len(p), nil }
func (recorded) SetReadDeadline(time.Time) error { return nil }

// A reply fits a plain datagram, and its address leads back to the name that was asked for.
func FuzzDNS(f *testing.F) {
	for _, name := range []string{"A.example.test.", "a.localhost.", "0x7f.1.", strings.Repeat("a.", 127)} {
		query := dnsmessage.Message{Header: dnsmessage.Header{ID: 7}, Questions: []dnsmessage.Question{
			{Name: dnsmessage.MustNewName(name), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET},
		}}
		f.Add(must(query.Pack()))
	}
	f.Fuzz(func(t *testing.T, query []byte) {
		e := new(Egress)
		packed, ok := e.answer(query)
		if isQuery := len(query) >= 12 && query[2]&0x80 == 0; ok != isQuery {
			t.Fatalf("answered: %v, want %v", ok, isQuery)
		} else if !ok {
			return
		}
		var reply dnsmessage.Message
		if err := reply.Unpack(packed); err != nil || len(packed) > 512 || !reply.Response || reply.ID != binary.BigEndian.Uint16(query) {
			t.Fatalf("the reply of %d bytes is %v, %v", len(packed), reply, err)
		}
		for _, answer := range reply.Answers {
			to := e.target(netip.AddrPortFrom(netip.AddrFrom4(answer.Body.(*dnsmessage.AResource).A), 1))
			name := strings.ToLower(strings.TrimSuffix(reply.Questions[0].Name.String(), "."))
			if strings.HasSuffix("."+name, ".localhost") {
				name = "127.0.0.1"
			}
			equal(t, to.String(), name+":1")
			equal(t, to.pattern().String(), name+":1")
		}
	})
}

// A setting is refused in fixed words, or gives a proxy that can be dialled and that reads the same again.
func FuzzReadProxy(f *testing.F) {
	for _, seed := range []string{"p.test", "socks5://u:p%40@[::1]", "HTTPS://p.test:8/", "http://u:1/secret@p.test", "[fe80::1%25lo]:1", "::1", "]1"} {
		f.Add(seed)
	}
	read := func(value string) (*url.URL, error) { return readProxy(func(string) string { return value }, "X") }
	refusals := map[string]bool{}
	for _, bad := range []string{"://", "ftp://p.test", "p.test:0"} {
		_, err := read(bad)
		refusals[err.Error()] = true
	}
	f.Fuzz(func(t *testing.T, value string) {
		proxy, err := read(value)
		if err != nil || proxy == nil {
			equal(t, err != nil && refusals[err.Error()] || err == nil && strings.TrimSpace(value) == "", true)
			return
		}
		host, port, err := net.SplitHostPort(proxy.Host)
		if _, ok := parsePort(port); err != nil || !ok || host == "" || strings.ContainsAny(authorization(proxy), "\r\n") {
			t.Fatalf("%q gives %q: %v", value, proxy, err)
		}
		if again, err := read(proxy.String()); err != nil || again.String() != proxy.String() {
			t.Fatalf("%q gives %q, and that gives %q, %v", value, proxy, again, err)
		}
	})
}

// No other entry of NO_PROXY undoes an exemption, and only a host that is spelled gets one.
func FuzzNoProxy(f *testing.F) {
	for _, seed := range []string{"", "*", " .Example.test:80 ", "example.test:81,[::1,10.0.0.0/8,:80", "ample.test"} {
		f.Add(seed)
	}
	to, usual := target{name: "a.example.test", port: 80}, route{web: &url.URL{Host: "proxy.example.test:1"}}
	covering := regexp.MustCompile(`^\*$|^\[?(a\.example\.test|(\*?\.)?(example\.)?test)\]?(:(80)?)?$`)
	f.Fuzz(func(t *testing.T, noProxy string) {
		equal(t, proxies{usual, noProxy + ",a.example.test"}.route(to), route{})
		// Unicode has other spellings of these names.
		if (proxies{usual, noProxy}).route(to) == usual || strings.ContainsFunc(noProxy, func(r rune) bool { return r > '\x7f' }) {
			return
		}
		for entry := range strings.SplitSeq(strings.ToLower(noProxy), ",") {
			if covering.MatchString(strings.TrimSpace(entry)) {
				return
			}
		}
		t.Fatalf("%q exempts %s", noProxy, to)
	})
}

// Only a status of 2xx opens a tunnel, in which the server's first bytes are still to be read.
func FuzzConnectReply(f *testing.F) {
	for _, seed := range []string{"HTTP/1.1 200 OK\r\nVia: x\r\n\r\nhello\n\n", "HTTP/1.0 204\n\n", "HTTP/1.1 407 secret\r\n\r\n", "HTTP/1.1\n200\n\n", "HTTP/1.1 +200\n\n"} {
		f.Add(seed)
	}
	success := regexp.MustCompile(`^HTTP/1\.[01] +2\d\d( [^\n]*|\r?)\n(?s:(.*?\n)??\r?\n(.*))$`)
	f.Fuzz(func(t *testing.T, reply string) {
		reply = reply[:min(len(reply), maxConnectReply)]
		conn := recorded{said: strings.NewReader(reply)}
		err := askConnect(conn, target{name: "example.test", port: 443}, &url.URL{})
		match := success.FindStringSubmatch(reply)
		if (err == nil) != (match != nil) || err != nil && strings.Contains(err.Error(), "secret") {
			t.Fatalf("%q gives %v", reply, err)
		}
		if err == nil {
			equal(t, string(must(io.ReadAll(conn))), match[3])
		}
	})
}

// The verdict does not depend on how the bytes arrive, and none is lost.
func FuzzSpeaksHTTP(f *testing.F) {
	for _, seed := range []string{"GET / HTTP/1.1\r\n\r\n", "M-SEARCH * HTTP/1.0\n", "GET key\r\n", "\x16\x03", "GET /" + strings.Repeat("a", 5000)} {
		f.Add([]byte(seed))
	}
	line := regexp.MustCompile(`^[A-Z-]+( [^\n]*)? HTTP/1\.[01]\r?\n`)
	f.Fuzz(func(t *testing.T, said []byte) {
		whole, trickle := bufio.NewReader(bytes.NewReader(said)), bufio.NewReader(iotest.OneByteReader(bytes.NewReader(said)))
		got := speaksHTTP(recorded{}, whole, 8080)
		equal(t, speaksHTTP(recorded{}, trickle, 80), got)
		equal(t, string(must(io.ReadAll(whole))), string(said))
		if len(said) < whole.Size() {
			equal(t, got, line.Match(said))
		}
	})
}

// A listener is found in the kernel's table, whatever follows it, and on its own port alone.
func FuzzTableListens(f *testing.F) {
	f.Add([]byte{127, 0, 0, 1}, uint16(80), "")
	f.Add(netip.IPv6Loopback().AsSlice(), uint16(0xabc), "1: 0G:0ABC 0:0 0A\nshort\n")
	f.Fuzz(func(t *testing.T, b []byte, port uint16, more string) {
		addr, ok := netip.AddrFromSlice(b)
		if !ok {
			return
		}
		table := "heading\n 0: "
		for ; len(b) > 0; b = b[4:] {
			table += fmt.Sprintf("%08X", binary.NativeEndian.Uint32(b))
		}
		table += fmt.Sprintf(":%04X 00000000:0000 0A\n", port)
		equal(t, tableListens(strings.NewReader(table+more), netip.AddrPortFrom(addr.Unmap(), port)), true)
		equal(t, tableListens(strings.NewReader(table), netip.AddrPortFrom(addr.Unmap(), port+1)), false)
	})
}
