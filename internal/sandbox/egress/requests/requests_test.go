package requests

import (
	"bufio"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestLimit(t *testing.T) {
	var limit Limit
	for _, text := range []string{"get /pub/**", "GET /@scope%2f*", "POST /team/*/git-upload-pack", "* /any", "GET /star%2A"} {
		p, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		limit = append(limit, p)
	}
	for request, want := range map[string]bool{
		"GET /pub": true, "HEAD /pub/a/b?c=/../d": true, "GET /%70ub/a%20b": true, "GET /pub/@scope%2fname": true,
		"GET /@scope%2Fname": true, "POST /team/a.git/git-upload-pack": true, "DELETE /any": true, "GET /star*": true,

		"PUT /pub/a": false, "get /pub/a": false, "GET /public": false, "GET /start": false, "GET /PUB/a": false, "GET /pub%2fa": false,
		"POST /team/a.git/git-receive-pack": false, "POST /team/a/b/git-upload-pack": false, "POST /team/a%2fb/git-upload-pack": false,
		"GET /pub/../x": false, "GET /pub/%2e%2E/x": false, "GET /pub/..%2fx": false, "GET /pub/%252e%252e/x": false,
		"GET /pub/..;/x": false, `GET /pub/..\x`: false, "GET /pub//x": false, "GET /pub/%c0%ae": false, "GET /pub/a%00": false,
		"POST /team/a%3f/git-upload-pack": false, "POST /team/a#/git-upload-pack": false,
		"GET /pub?_method=PUT": false, "GET /pub?a&%5fMethod=PUT": false, "GET https://example.test/pub": false,
		"TRACE /any": false, "trace /any": false, "CONNECT /any": false, "OPTIONS *": false,
		"GET /pub\nX-HTTP-Method-Override: PUT": false, "GET /pub\nX_Http_Method: PUT": false, "GET /pub\nX-Original-URL: /x": false,
		"GET /pub\nX-Forwarded-Host: other.example.test": false, "GET /pub\nUpgrade: websocket": false,
		"GET /pub\nContent-Length: 1": false, "GET /pub\nTransfer-Encoding: chunked": false,
	} {
		line, header, _ := strings.Cut(request, "\n")
		req, err := http.ReadRequest(bufio.NewReader(strings.NewReader(line + " HTTP/1.1\n" + header + "\n\n")))
		if err != nil {
			t.Fatal(request, err)
		}
		vetted, err := Vet(req)
		if got := err == nil && limit.Permits(req.Method, vetted); got != want {
			t.Errorf("%q: got %v, %v", request, got, err)
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for _, text := range []string{"GET", "/a", "GET a", "GET,PUT /a", "GET /a?b=c", "GET /{a,b}", "GET /a/../b", "TRACE /a", "GET /%"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

// What a pattern permits still fits it after a server has decoded and cleaned the path.
func FuzzPermits(f *testing.F) {
	f.Add("/pub/**", "/pub/a%2fb/%2e%2e/../x")
	f.Add("/team/*/pack", "/team/a.git/pack?x")
	f.Add("/a/**/b*c", "/a/x/y/b%20c")
	f.Add("/a%2a", "/ab")
	f.Fuzz(func(t *testing.T, glob, target string) {
		p, err := Parse("GET " + glob)
		if err != nil {
			return
		}
		if again, err := Parse(p.String()); err != nil || again != p {
			t.Fatalf("%q prints as %q, which reads differently: %v", glob, p, err)
		}
		vetted, err := Vet(&http.Request{Method: http.MethodGet, ProtoMajor: 1, RequestURI: target})
		if err != nil || !(Limit{p}).Permits(http.MethodGet, vetted) {
			return
		}
		raw, _, _ := strings.Cut(target, "?")
		decoded, err := url.PathUnescape(raw)
		served := strings.TrimSuffix(path.Clean(decoded), "/")
		if reference := globAsRegexp(strings.Fields(glob)[0]); err != nil || !reference.MatchString(served) && !reference.MatchString(served+"/") {
			t.Fatalf("%q permits %q, which is served as %q", glob, target, served)
		}
	})
}

func globAsRegexp(glob string) *regexp.Regexp {
	pieces := strings.Split(glob, "*")
	for i, piece := range pieces {
		decoded, _ := url.PathUnescape(piece)
		pieces[i] = regexp.QuoteMeta(decoded)
	}
	const star = "\x00"
	var expression string
	for _, segment := range strings.Split(strings.Join(pieces, star), "/")[1:] {
		if segment == star+star {
			expression += "(/.*)?"
		} else {
			expression += "/" + strings.ReplaceAll(segment, star, "[^/]*")
		}
	}
	return regexp.MustCompile("^" + expression + "$")
}
