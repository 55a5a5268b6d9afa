//go:build linux

package sandbox

import (
	"bufio"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

// hostServer starts a server outside the sandbox, and returns its address.
func (f *fixture) hostServer(network, address string, serve func(net.Conn)) string {
	f.Helper()
	listener, err := net.Listen(network, address)
	f.Check(err)
	f.Cleanup(func() { listener.Close() })
	go e2e.AcceptEach(listener, serve)
	return listener.Addr().String()
}

func TestNoNetworkByDefault(t *testing.T) {
	f := newFixture(t)
	f.WantPrinted(`curl -s https://a.example.test || echo curl
		probe talk tcp b.example.test:22 1 || echo go
		node -e 'fetch("http://c.example.test:8080").catch(() => console.log("node"))'
		: </dev/tcp/d.example.test/25 || echo bash
		echo >/dev/udp/e.example.test/123 || echo udp
		node -e 's = require("dgram").createSocket("udp4"); s.send("x", 514, "f.example.test", e => { console.log(e.code); s.close() })'
		exit 1`, "curl\ngo\nnode\nbash\nudp\nENETUNREACH\n")
	f.WantLast("blocked 1", "network a.example.test:443", "network b.example.test:22", "network c.example.test:8080",
		"network d.example.test:25", "network e.example.test:123", "network f.example.test:514")
}

func TestListedHTTPAndTLS(t *testing.T) {
	f := newFixture(t)
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "got %s", body)
	})
	plain, secure := httptest.NewServer(echo), httptest.NewTLSServer(echo)
	defer plain.Close()
	defer secure.Close()
	f.Write(f.Workspace+"/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	f.Policy("version: 1\nsandbox: {hosts: [%q, %q]}", plain.Listener.Addr(), secure.Listener.Addr())
	f.WantPrinted(fmt.Sprintf(`curl -sS -d 1 %[1]s; curl -sS -d 2 --cacert ca.pem %[2]s; curl -sS -d 3 %[3]s
		node -e 'fetch("%[1]s", {method: "POST", body: "4"}).then(r => r.text()).then(console.log)'
		head -c 20000000 /dev/zero | curl -sS --data-binary @- %[1]s | wc -c`,
		plain.URL, secure.URL, strings.Replace(plain.URL, "127.0.0.1", "localhost", 1)), "got 1got 2got 3got 4\n20000004\n")
	f.WantLast("succeeded 0")
}

func TestListedTCP(t *testing.T) {
	f := newFixture(t)
	v4, v6 := f.hostServer("tcp", "127.0.0.1:0", e2e.EchoAtEnd), f.hostServer("tcp", "[::1]:0", e2e.EchoAtEnd)
	received := make(chan string, 1)
	sink := f.hostServer("tcp", "127.0.0.1:0", func(conn net.Conn) {
		text, _ := io.ReadAll(conn)
		received <- string(text)
	})
	f.Policy("version: 1\nsandbox: {hosts: [%q, %q, %q]}", v4, v6, sink)
	f.WantPrinted(fmt.Sprintf("probe talk tcp %s 200 && probe talk tcp %s 3 && head -1 <%s && echo last words >%s",
		v4, v6, e2e.BashTCP(v4), e2e.BashTCP(sink)), "greeting\n")
	f.WantLast("succeeded 0")
	if text := <-received; text != "last words\n" {
		t.Fatalf("the server got %q", text)
	}
}

func TestNamesThroughUpstreamProxy(t *testing.T) {
	f := newFixture(t)
	proxy := f.hostServer("tcp", "127.0.0.1:0", func(conn net.Conn) {
		req, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil {
			return
		}
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		if req.Method == http.MethodConnect {
			e2e.EchoAtEnd(conn)
		} else {
			fmt.Fprintln(conn, req.RequestURI)
		}
	})
	f.Env = append(f.Env, "HTTP_PROXY=http://"+proxy, "HTTPS_PROXY=http://"+proxy)
	f.Policy("version: 1\nsandbox: {hosts: ['*.web.example.test', 'db.example.test:5432']}")
	f.WantPrinted(`env | grep -i _proxy; curl -sS http://a.web.example.test/x
		probe talk tcp b.web.example.test:443 20 && probe talk tcp db.example.test:5432 2 && echo tunnelled
		probe talk tcp db.example.test:5433 1 || curl -s http://notweb.example.test`, "http://a.web.example.test/x\ntunnelled\n")
	f.WantLast("blocked 7", "network db.example.test:5433", "network notweb.example.test:80")
}

func TestHostLoopback(t *testing.T) {
	f := newFixture(t)
	server := f.hostServer("tcp", "127.0.0.1:0", func(net.Conn) { t.Error("the command reached the host") })
	f.WantPrinted("probe talk tcp "+server+" 1", "")
	f.WantLast("blocked 1", "network "+server)

	// The same port inside is the command's own, and so are the tries before it listens.
	f.WantPrinted(fmt.Sprintf("probe talk tcp %[1]s 1 || probe self tcp %[1]s", server), "")
	f.WantLast("succeeded 0")

	// A connected socket's own port is reserved, and nothing listens on it.
	conn, err := net.Dial("tcp", f.hostServer("tcp", "127.0.0.1:0", e2e.EchoAtEnd))
	f.Check(err)
	defer conn.Close()
	closed := conn.LocalAddr().String()
	f.WantPrinted(fmt.Sprintf("{ : <%s; probe talk tcp %s 1; } 2>&1 | grep -ci 'connect: connection refused'; exit 1", e2e.BashTCP(closed), closed), "2\n")
	f.WantLast("failed 1")
}

func TestPublish(t *testing.T) {
	f := newFixture(t)
	for _, inside := range []string{"127.0.0.1:3000", "[::1]:3000"} {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		f.Check(err)
		f.Check(free.Close())
		run := f.StartLive("run", "--publish", fmt.Sprint(free.Addr().(*net.TCPAddr).Port, ":3000"), "--", "probe", "echo-server", "tcp", inside)
		f.Check(e2e.TalkToEcho("tcp", free.Addr().String(), strings.Repeat("x", 1<<20)))
		f.Check(run.Stdin.Close())
		run.WantEnd(0)
		f.WantLast("succeeded 0")
	}
}
