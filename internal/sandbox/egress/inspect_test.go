package egress

import (
	"bufio"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/remit/remit/internal/sandbox/egress/authority"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/egress/requests"
)

const (
	forge  = "forge.example.test"
	secret = "open-sesame-0123"
)

// A guarded fixture adds a secret to requests for forge, which a handler serves.
type guarded struct {
	*fixture
	upstream *httptest.Server
	served   atomic.Int64
}

func poolOf(a *authority.Authority) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(a.PEM)
	return pool
}

func newGuarded(t *testing.T, handler http.HandlerFunc) *guarded {
	g, host := &guarded{fixture: newFixture(t, nil, "*")}, must(hosts.Parse(forge))
	public := must(authority.New(hosts.List{host}, time.Hour))
	g.upstream = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		g.served.Add(1)
		handler(w, req)
	}))
	g.upstream.TLS = &tls.Config{Certificates: []tls.Certificate{*public.Certificate(host)}}
	g.upstream.Config.ErrorLog = log.New(io.Discard, "", 0)
	g.upstream.StartTLS()
	t.Cleanup(g.upstream.Close)
	g.server = g.upstream.Listener.Addr().String()
	g.config.Inspect = Inspection{
		Guards: []Guard{{
			Host: host, Source: "policy:3", Trusted: true, Header: "Authorization", Value: "Bearer " + secret,
			Allow: requests.Limit{must(requests.Parse("GET /**")), must(requests.Parse("POST /query"))},
		}},
		Authority: must(authority.New(hosts.List{host}, time.Hour)),
		Roots:     func() (*x509.CertPool, error) { return poolOf(public), nil },
	}
	g.config.Inspect.Secrets.Add(secret)
	return g
}

func (g *guarded) secure(port uint16) net.Conn {
	return tls.Client(g.connect(forge, port), &tls.Config{ServerName: forge, RootCAs: poolOf(g.config.Inspect.Authority)})
}

// ask returns all that comes back for one request.
func ask(conn net.Conn, line, host string, header ...string) string {
	send(conn, strings.Join(append([]string{line + " HTTP/1.1", "Host: " + host, "Connection: close"}, header...), "\r\n")+"\r\n\r\n")
	return string(must(io.ReadAll(conn)))
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) || strings.Contains(strings.ToLower(text), secret) {
		t.Errorf("want %q and no secret in\n%s", want, text)
	}
}

func echo(w http.ResponseWriter, req *http.Request) {
	credentials := req.Header.Get("Authorization")
	w.Header().Set("Echo", credentials)
	w.Header().Set("X-"+strings.TrimPrefix(credentials, "Bearer "), "name")
	switch req.URL.Path {
	case "/gzip":
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		fmt.Fprintf(packed, "[%s]", credentials)
	case "/brotli":
		w.Header().Set("Content-Encoding", "br")
		fmt.Fprint(w, credentials)
	case "/trailer":
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "Later")
		fmt.Fprintf(w, "[%s]", credentials)
		w.Header().Set("Later", credentials)
	case "/garbled":
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintln(conn, credentials)
	default:
		http.ServeContent(w, req, "", time.Time{}, strings.NewReader("["+credentials+"]"))
	}
}

func TestEchoedSecretIsMasked(t *testing.T) {
	g, masked := newGuarded(t, echo), "[Bearer "+strings.Repeat("*", len(secret))+"]"
	for path, want := range map[string]string{"/": masked, "/gzip": masked, "/trailer": masked, "/brotli": " 502 ", "/garbled": " 502 "} {
		contains(t, ask(g.secure(443), "GET "+path, forge, "Authorization: dummy", "Range: bytes=8-12", "Accept-Encoding: br, gzip"), want)
	}
}

func TestSecretKeepsToItsPortAndToTLS(t *testing.T) {
	g := newGuarded(t, echo)
	contains(t, ask(g.secure(8443), "GET /", forge+":8443"), "[]")
	contains(t, ask(g.secure(8443), "PUT /", forge+":8443"), " 403 ")
	contains(t, ask(g.connect(forge, 443), "GET /", forge), "only over TLS")
	equal(t, g.served.Load(), 1)
}

func TestPlainHTTPGetsASecretBySetting(t *testing.T) {
	for plain, want := range map[bool]string{false: "[]", true: "[Bearer ***"} {
		g, server := newGuarded(t, echo), httptest.NewServer(http.HandlerFunc(echo))
		t.Cleanup(server.Close)
		g.server, g.config.Inspect.Guards[0].Plain = server.Listener.Addr().String(), plain
		contains(t, ask(g.connect(forge, 80), "GET /", forge), want)
	}
}

func TestRefusedRequests(t *testing.T) {
	g := newGuarded(t, echo)
	for _, c := range []struct{ line, host, target, why string }{
		{"PUT /a?token=x", forge, "PUT " + forge + ":443/a", "(policy:3) allows only GET /**, POST /query"},
		{"GET /a", "other.example.test", "GET " + forge + ":443/a", "the Host header"},
		{"GET /a", forge + ":444", "GET " + forge + ":443/a", "the Host header"},
		{"GET https://other.example.test/a", forge, "GET " + forge + ":443/a", "not a URL"},
		{"CONNECT other.example.test:443", forge, "CONNECT " + forge + ":443", "CONNECT"},
		{"SSH-2.0-client\r\n", forge, forge + ":443", "only well-formed HTTP/1"},
	} {
		answer, block := ask(g.secure(443), c.line, c.host), <-g.blocks
		contains(t, answer, "HTTP/1.1 403 ")
		contains(t, answer, c.why)
		contains(t, block.Restriction, c.why)
		equal(t, block.Target, c.target)
	}
	if tls.Client(g.connect(forge, 443), &tls.Config{ServerName: "other.example.test"}).Handshake() == nil {
		t.Error("another server name was accepted")
	}
	contains(t, (<-g.blocks).Restriction, "TLS server name")
	equal(t, len(g.dialled), 0)
}

func TestUntrustedServerGetsNothing(t *testing.T) {
	g := newGuarded(t, echo)
	g.config.Inspect.Roots = func() (*x509.CertPool, error) { return x509.NewCertPool(), nil }
	contains(t, ask(g.secure(443), "GET /", forge), "unknown authority")
	equal(t, g.served.Load(), 0)
}

func TestEveryRequestOfAConnectionIsJudged(t *testing.T) {
	g := newGuarded(t, echo)
	conn := g.secure(443)
	answers := bufio.NewReader(conn)
	status := func(method string) int {
		send(conn, method+" / HTTP/1.1\r\nHost: "+forge+"\r\n\r\n")
		resp := must(http.ReadResponse(answers, &http.Request{Method: method})) //nolint:bodyclose // It is closed below.
		defer resp.Body.Close()
		return resp.StatusCode
	}
	equal(t, status("HEAD"), 200)
	equal(t, status("GET"), 200)
	equal(t, len(g.dialled), 1)
	g.upstream.CloseClientConnections()
	equal(t, status("GET"), 200)
	equal(t, status("DELETE"), 403)
}

func TestGuardedBodiesStream(t *testing.T) {
	g := newGuarded(t, func(w http.ResponseWriter, req *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		for lines := bufio.NewScanner(req.Body); lines.Scan(); _ = control.Flush() {
			fmt.Fprintln(w, lines.Text())
		}
	})
	conn := g.secure(443)
	send(conn, "POST /query HTTP/1.1\r\nHost: "+forge+"\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n1\n\r\n")
	resp := must(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // It is closed below.
	defer resp.Body.Close()
	expect(t, resp.Body, "1\n")
	send(conn, "2\r\n2\n\r\n0\r\n\r\n")
	expect(t, resp.Body, "2\n")
}

func TestOtherWaysToALimitedServerAreBlocked(t *testing.T) {
	const alias = "alias.example.test"
	g := newGuarded(t, echo)
	g.config.Inspect.Guards = append(g.config.Inspect.Guards, Guard{Host: must(hosts.Parse(alias)), Allow: requests.Limit{}})
	for _, host := range []string{"203.0.113.9", "other.example.test", alias} {
		to := g.target(g.dest(host, 443))
		if _, err := g.dial(t.Context(), to, nil); err == nil {
			t.Fatalf("%s was dialled", host)
		}
		contains(t, (<-g.blocks).Restriction, "shares its address with "+forge)
	}
	equal(t, g.checkAlias(t.Context(), target{name: "far.example.test", port: 443}, netip.MustParseAddr("203.0.113.10")), nil)
	g.config.Inspect.Guards[1].Trusted = true
	equal(t, g.checkAlias(t.Context(), target{name: alias, port: 443}, netip.MustParseAddr(g.resolves[0])), nil)
}
