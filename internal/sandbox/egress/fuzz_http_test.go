package egress

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/remit/remit/internal/sandbox/egress/hosts"
	"github.com/remit/remit/internal/sandbox/egress/requests"
)

// loneInspector has no connections.
func loneInspector() *inspector {
	in := &inspector{secure: true, Link: &Link{egress: new(Egress), to: target{name: forge, port: 443}, guards: []Guard{{
		Host: must(hosts.Parse(forge)), Header: "Authorization", Value: secret,
		Allow: requests.Limit{must(requests.Parse("GET /pub/**")), must(requests.Parse("POST /query"))},
	}}}}
	in.egress.config.Inspect.Secrets.Add(secret)
	return in
}

func addRequests(f *testing.F) {
	const host = " HTTP/1.1\r\nHost: " + forge + "\r\n"
	for _, seed := range []string{
		"GET /pub/a%20b?c#d" + host + "Connection: Authorization, Host\r\nAuthorization: mine\r\nRange: bytes=1-\r\n\r\n",
		"POST /query" + host + "Transfer-Encoding: chunked\r\nContent-Length: 3\r\nTrailer: Host\r\n\r\n1\r\na\r\n0\r\nHost: other.test\r\n\r\n",
		"POST /query" + host + "Content-Length: 4\r\nTransfer-Encoding : chunked\r\nX-HTTP-Method : PUT\r\n\r\nbodyPUT / HTTP/1.1\r\n\r\n",
		"GET http://u@other.test//x" + host + "Proxy-Authorization: mine\r\nA: b\r\n c\r\n\r\n",
		"OPTIONS * HTTP/1.0\n\n",
	} {
		f.Add(seed)
	}
}

// asServer returns the one request that a server reads from what write writes, or nil if that is cut.
func asServer(t *testing.T, write func(io.Writer) error) *http.Request {
	var wire bytes.Buffer
	if write(&wire) != nil {
		return nil
	}
	sent, server := wire.String(), bufio.NewReader(&wire)
	req, err := http.ReadRequest(server)
	if err == nil {
		_, err = io.Copy(io.Discard, req.Body)
	}
	if err != nil || !atEnd(server) {
		t.Fatalf("%q is not one request: %v", sent, err)
	}
	for name := range req.Header {
		equal(t, strings.Contains(name, " "), false)
	}
	return req
}

// The server of a guarded host reads one request, which the limit permits.
func FuzzJudge(f *testing.F) {
	addRequests(f)
	in, permitted := loneInspector(), regexp.MustCompile(`^((GET|HEAD) /pub(/.*)?|POST /query)$`)
	f.Fuzz(func(t *testing.T, said string) {
		req, err := newHeadReader(recorded{said: strings.NewReader(said)}).request()
		if err != nil || in.judge(req) != "" {
			return
		}
		out, _ := in.rewrite(req)
		if got := asServer(t, out.Write); got != nil {
			equal(t, permitted.MatchString(got.Method+" "+path.Clean(got.URL.Path)), true)
			equal(t, got.Host, forge)
			equal(t, strings.Join(got.Header.Values("Authorization"), ","), secret)
			equal(t, got.Header.Get("Range")+got.Header.Get("Upgrade")+got.Header.Get("X-HTTP-Method"), "")
			equal(t, len(got.Trailer), 0)
		}
	})
}

// The upstream proxy reads one request, for the host that was checked.
func FuzzReaddress(f *testing.F) {
	addRequests(f)
	l := &Link{to: target{name: "a.example.test", port: 8080}, route: route{web: &url.URL{User: url.UserPassword("u", "secret")}}}
	f.Fuzz(func(t *testing.T, said string) {
		req, err := newHeadReader(recorded{said: strings.NewReader(said)}).request()
		if err != nil || l.readdress(req) != nil {
			return
		}
		if got := asServer(t, req.WriteProxy); got != nil {
			equal(t, got.URL.Scheme+"://"+got.URL.Host, "http://a.example.test:8080")
			equal(t, strings.Join(got.Header.Values("Proxy-Authorization"), ","), authorization(l.route.web))
		}
	})
}

// Whatever a server answers to a signed request, the command reads one response without the secret.
func FuzzReply(f *testing.F) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	send(packer, secret)
	must(0, packer.Close())
	for _, seed := range []string{
		"HTTP/1.1 103 @\r\nLink: @\r\n\r\nHTTP/1.1 200 @\r\nX-@: 1\r\nEcho: @\r\nContent-Length: 16\r\n\r\n@",
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nTrailer: @\r\n\r\n4;@\r\nopen\r\nc\r\n-sesame-0123\r\n0\r\nLater: @\r\n\r\n",
		"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + packed.String(),
		"HTTP/1.1 304 OK\r\nContent-Encoding: br\r\nContent-Length: 9\r\n\r\n",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	in := loneInspector()
	f.Fuzz(func(t *testing.T, said string, head bool) {
		req := &http.Request{Method: http.MethodGet, ProtoMajor: 1, ProtoMinor: 1}
		if head {
			req.Method = http.MethodHead
		}
		server := newHeadReader(recorded{said: strings.NewReader(strings.ReplaceAll(said, "@", secret))})
		resp, err := finalResponse(io.Discard, server, req) //nolint:bodyclose // It holds nothing.
		if err != nil || resp.StatusCode == http.StatusSwitchingProtocols {
			return
		}
		if resp, err = in.reply(resp, true); err != nil { //nolint:bodyclose // It holds nothing.
			return
		}
		var wire bytes.Buffer
		cut := writeResponse(&wire, req, resp) != nil
		sent, client := wire.String(), bufio.NewReader(&wire)
		var body []byte
		if resp, err = http.ReadResponse(client, req); err == nil { //nolint:bodyclose // It holds nothing.
			body, err = io.ReadAll(resp.Body)
		}
		if strings.Contains(sent+string(body), secret) || !cut && (err != nil || !atEnd(client)) {
			t.Fatalf("the command reads %q: %v", sent, err)
		}
	})
}

// A TLS server name or a Host header passes only if it spells the link's own host.
func FuzzIsOwn(f *testing.F) {
	for _, seed := range []string{forge, "FORGE.example.test.:443", forge + ":444", "*.example.test", "[" + forge + "]", "a@" + forge, forge + ".."} {
		f.Add(seed)
	}
	in, own := loneInspector(), regexp.MustCompile(`^forge\.example\.test\.?(:443)?$`)
	f.Fuzz(func(t *testing.T, name string) {
		equal(t, in.isOwn(name), len(name) == len([]rune(name)) && own.MatchString(strings.ToLower(name)))
	})
}
