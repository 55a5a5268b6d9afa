package server_test

import (
	"strings"
	"testing"
)

func TestOnlyThePageNeedsNoToken(t *testing.T) {
	f := newFixture(t)
	f.token = ""
	for path, want := range map[string]string{"/": "text/html", "/page/main.js": "text/javascript", "/page/views/inbox.js": "text/javascript", "/page/base.css": "text/css"} {
		if got := f.call(200, "GET "+path, "").header.Get("Content-Type"); !strings.HasPrefix(got, want) {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	for _, path := range []string{"/page/", "/page/views", "/page/none.js", "/page/index.html", "/page/%2e%2e/web.go"} {
		f.call(404, "GET "+path, "")
	}
	for _, route := range []string{"POST /", "GET /elsewhere", "GET /page/../v1/tasks"} {
		f.call(401, route, "")
	}
}

func TestEveryAnswerRestrainsBrowsers(t *testing.T) {
	f := newFixture(t)
	for route, status := range map[string]int{"GET /": 200, "GET /v1/tasks": 200, "GET /none": 404} {
		header := f.call(status, route, "", "Origin: https://other.example.test").header
		policy := header.Get("Content-Security-Policy")
		for _, want := range []string{"default-src 'none'", "frame-ancestors 'none'", "form-action 'none'", "require-trusted-types-for 'script'"} {
			if !strings.Contains(policy, want) || strings.Contains(policy, "unsafe") {
				t.Errorf("%s: the policy %q lacks %s, or is unsafe", route, policy, want)
			}
		}
		for name, want := range map[string]string{
			"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store",
			"Set-Cookie": "", "Access-Control-Allow-Origin": "",
		} {
			if got := header.Get(name); got != want {
				t.Errorf("%s: %s is %q, want %q", route, name, got, want)
			}
		}
	}
}

func TestForeignHostsAreRefused(t *testing.T) {
	f := newFixture(t)
	for host, status := range map[string]int{
		"localhost": 200, "LOCALHOST.:7420": 200, "127.0.0.1:1": 200, "[::1]:7420": 200, "[::1]": 200, "192.0.2.1": 200, "Remit.example.test:443": 200,
		"other.example.test": 421, "localhost.example.test": 421, "127.0.0.1.example.test:7420": 421, "a.remit.example.test": 421, ":7420": 421,
	} {
		for _, route := range []string{"GET /", "GET /v1/me"} {
			r := f.request(route, nil)
			r.Host = host // Only the header: the connection goes to the fixture.
			if got := f.send(status, r); status != 200 {
				got.has("--allow-host")
			}
		}
	}
}

func TestCrossSiteRequestsAreRefused(t *testing.T) {
	f := newFixture(t)
	for _, header := range []string{"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Origin: https://other.example.test", "Origin: null"} {
		f.call(403, "POST /v1/tasks", newTask, header).has("another origin")
		f.call(403, "GET /mcp", "", header).has("another origin")
		f.call(403, "POST /mcp", "{}", header).has("another origin")
	}
	f.call(200, "GET /v1/tasks", "").has(`"tasks":[]`)
	f.call(201, "POST /v1/tasks", newTask, "Sec-Fetch-Site: same-origin")
	f.call(201, "POST /v1/tasks", newTask, "Origin: "+f.web.URL)
}
