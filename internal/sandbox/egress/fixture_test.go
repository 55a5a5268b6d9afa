package egress

import (
	"context"
	"io"
	"net"
	"net/netip"
	"syscall"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// A fixture is an Egress whose lookups are made up, and whose dials all end at
// the test's own server.
type fixture struct {
	*Egress
	t                *testing.T
	server           string
	resolves         []string
	lookups, dialled chan string
	blocks           chan record.Block
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newFixture(t *testing.T, env map[string]string, entries ...string) *fixture {
	f := &fixture{
		t: t, resolves: []string{"203.0.113.9"},
		lookups: make(chan string, 16), dialled: make(chan string, 16), blocks: make(chan record.Block, 16),
	}
	f.Egress = must(New(Config{
		Hosts:   must(hosts.ParseList(entries)),
		Getenv:  func(name string) string { return env[name] },
		Blocked: func(b record.Block) { f.blocks <- b },
		Lookup: func(_ context.Context, name string) (addrs []netip.Addr, _ error) {
			f.lookups <- name
			for _, addr := range f.resolves {
				addrs = append(addrs, netip.MustParseAddr(addr))
			}
			return addrs, nil
		},
		Dial: func(_ context.Context, network, address string) (net.Conn, error) {
			f.dialled <- address
			if f.server == "" {
				return nil, &net.OpError{Op: "dial", Err: syscall.ENETUNREACH}
			}
			return net.Dial(network, f.server)
		},
	}))
	f.ownAddrs = func() ([]net.Addr, error) { return []net.Addr{&net.IPNet{IP: net.ParseIP("198.51.100.7")}}, nil }
	t.Cleanup(f.Close)
	return f
}

// dest turns host into the address that a command in the sandbox would use.
func (f *fixture) dest(host string, port uint16) netip.AddrPort {
	addr, err := netip.ParseAddr(host)
	if err != nil {
		addr, _ = f.names.addr(host)
	}
	return netip.AddrPortFrom(addr, port)
}

// connect returns the command's end of a served link.
func (f *fixture) connect(host string, port uint16) *net.TCPConn {
	link := must(f.Open(f.t.Context(), f.dest(host, port)))
	l := listen(f.t)
	command := patient(f.t, must(net.Dial("tcp", l.Addr().String())))
	go link.Serve(must(l.Accept()))
	return command
}

// listenAsServer returns a function that accepts the Egress's next dial.
func (f *fixture) listenAsServer() func() *net.TCPConn {
	l := listen(f.t)
	f.server = l.Addr().String()
	return func() *net.TCPConn { return patient(f.t, must(l.Accept())) }
}

func listen(t *testing.T) net.Listener {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { l.Close() })
	return l
}

func portOf(l net.Listener) uint16 { return l.Addr().(*net.TCPAddr).AddrPort().Port() }

// patient turns a hang into a failure.
func patient(t *testing.T, conn net.Conn) *net.TCPConn {
	t.Cleanup(func() { conn.Close() })
	if err := conn.SetDeadline(time.Now().Add(20 * time.Second)); err != nil {
		t.Fatal(err)
	}
	return conn.(*net.TCPConn)
}

func send(conn io.Writer, text string) { must(io.WriteString(conn, text)) }

func expect(t *testing.T, conn io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if n, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got[:n], err, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
