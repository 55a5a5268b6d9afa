package egress

import (
	"bufio"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

const credentials = "Proxy-Authorization: Basic dTpzZWNyZXQ=\r\n"

func behindProxy(t *testing.T) *fixture {
	const proxy = "u:secret@proxy.example.test:3128"
	return newFixture(t, map[string]string{"HTTP_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": ".near.example.test"}, "*.example.test")
}

func TestUnusableProxyIsRefusedOnlyWhenNeeded(t *testing.T) {
	for _, value := range []string{"ftp://u:secret@p.test", "http://u:secret@", "http://u:1/secret@p.test", "u:secret%@p.test", "p.test:0"} {
		config := Config{Getenv: func(string) string { return value }}
		must(New(config)).Close()
		config.Hosts = must(hosts.ParseList([]string{"*"}))
		if _, err := New(config); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", value, err)
		}
	}
}

func TestTunnel(t *testing.T) {
	for name, first := range map[string]string{"server speaks first": "", "TLS": "\x16\x03\x01", "like HTTP": "GET key\r\n"} {
		t.Run(name, func(t *testing.T) {
			f := behindProxy(t)
			accept := f.listenAsServer()
			command := f.connect("a.example.test", 25)
			send(command, first)
			proxy := accept()
			expect(t, proxy, "CONNECT a.example.test:25 HTTP/1.1\r\nHost: a.example.test:25\r\n"+credentials+"\r\n")
			send(proxy, "HTTP/1.1 200 OK\r\n\r\ngreeting")
			expect(t, command, "greeting")
			send(command, "bye")
			expect(t, proxy, first+"bye")
			equal(t, <-f.dialled, "proxy.example.test:3128")
			equal(t, len(f.lookups), 0)
		})
	}
}

func TestNoProxyDialsDirectly(t *testing.T) {
	f := behindProxy(t)
	f.listenAsServer()
	f.connect("a.near.example.test", 80)
	equal(t, <-f.dialled, "203.0.113.9:80")
}

func TestSOCKS(t *testing.T) {
	f := newFixture(t, map[string]string{"ALL_PROXY": "socks5://u:secret@proxy.example.test"}, "*")
	accept := f.listenAsServer()
	go func() {
		proxy := accept()
		for _, step := range [][2]string{
			{"\x05\x02\x00\x02", "\x05\x02"},
			{"\x01\x01u\x06secret", "\x01\x00"},
			{"\x05\x01\x00\x03\x0cexample.test\x00\x50", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00hello"},
		} {
			equal(t, string(must(io.ReadAll(io.LimitReader(proxy, int64(len(step[0])))))), step[0])
			send(proxy, step[1])
		}
	}()
	expect(t, f.connect("example.test", 80), "hello")
	equal(t, <-f.dialled, "proxy.example.test:1080")
}

func TestHTTPSProxyIsVerified(t *testing.T) {
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	f := newFixture(t, map[string]string{"HTTPS_PROXY": proxy.URL}, "*")
	f.server, f.proxyRoots = proxy.Listener.Addr().String(), x509.NewCertPool()
	_, err := f.Open(t.Context(), f.dest("example.test", 443))
	equal(t, errors.As(err, new(x509.UnknownAuthorityError)), true)
	f.proxyRoots.AddCert(proxy.Certificate())
	_, err = f.Open(t.Context(), f.dest("example.test", 443))
	equal(t, errors.Is(err, syscall.ECONNREFUSED) && strings.Contains(err.Error(), "403"), true)
}

func TestEveryRequestGoesToTheCheckedHost(t *testing.T) {
	f := behindProxy(t)
	accept := f.listenAsServer()
	command := f.connect("a.example.test", 8080)
	for _, c := range [][2]string{{"/a|b?q", "/a|b?q"}, {"http://other.test/x", "/x"}, {"//other.test/", "//other.test/"}} {
		send(command, "GET "+c[0]+" HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: mine\r\n\r\n")
		proxy := accept()
		expect(t, proxy, "GET http://a.example.test:8080"+c[1]+" HTTP/1.1\r\nHost: a.example.test:8080\r\n"+credentials+"\r\n")
		const response = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
		send(proxy, response)
		expect(t, command, response)
	}
}

func TestBodiesStream(t *testing.T) {
	f := behindProxy(t)
	accept := f.listenAsServer()
	command := f.connect("a.example.test", 80)
	send(command, "PUT / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n")
	proxy := accept()
	req := must(http.ReadRequest(bufio.NewReader(proxy)))
	send(proxy, "HTTP/1.1 100 Continue\r\n\r\n")
	expect(t, command, "HTTP/1.1 100 Continue\r\n\r\n")
	for _, part := range []string{"ab", "cd"} {
		send(command, part)
		expect(t, req.Body, part)
	}
	for _, part := range []string{"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "1\r\na\r\n", "0\r\n\r\n"} {
		send(proxy, part)
		expect(t, command, part)
	}
}

func TestUpgrade(t *testing.T) {
	f := behindProxy(t)
	accept := f.listenAsServer()
	command := f.connect("a.example.test", 80)
	const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
	send(command, "GET / HTTP/1.1\r\n"+upgrade+"early")
	proxy := accept()
	equal(t, strings.Contains(must(readHead(proxy)), "Upgrade: websocket"), true)
	send(proxy, "HTTP/1.1 101 Switching Protocols\r\n"+upgrade+"frame")
	expect(t, command, "HTTP/1.1 101 Switching Protocols\r\n"+upgrade+"frame")
	expect(t, proxy, "early")
}

func TestCredentialsStayOutside(t *testing.T) {
	for _, c := range []struct{ method, proxySays, want string }{
		{"TRACE", "", "400"},
		{"TRACK", "", "400"},
		{"CONNECT", "", "400"},
		{"GET", "407 No", "502"},
		{"GET", "403 No\r\nX-Squid-Error: ERR_ACCESS_DENIED 0", "403"},
	} {
		f := behindProxy(t)
		accept := f.listenAsServer()
		command := f.connect("a.example.test", 80)
		send(command, c.method+" / HTTP/1.1\r\n\r\n")
		if c.proxySays != "" {
			proxy := accept()
			echo := must(readHead(proxy))
			send(proxy, fmt.Sprintf("HTTP/1.1 %s\r\nContent-Length: %d\r\n\r\n%s", c.proxySays, len(echo), echo))
		}
		got := string(must(io.ReadAll(command)))
		if !strings.HasPrefix(got, "HTTP/1.1 "+c.want) || strings.Contains(got, credentials) {
			t.Errorf("%+v: the command read %q", c, got)
		}
	}
}
