package server

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/web"
)

func (s *server) addPage() {
	serve := func(w http.ResponseWriter, r *http.Request) {
		if !web.Serve(w, r) {
			s.refuse(w, r, api.Problemf(http.StatusNotFound, "the page has no file %.100q: open /", r.URL.Path))
		}
	}
	s.mux.HandleFunc(web.IndexRoute, serve)
	s.mux.HandleFunc(web.FileRoute, serve)
}

// isPage reports whether a route serves the page's own files, which need no token.
func isPage(pattern string) bool { return pattern == web.IndexRoute || pattern == web.FileRoute }

// restrainBrowsers goes on every answer, since any of them can hold what an agent wrote.
func restrainBrowsers(h http.Header) {
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Security-Policy", web.ContentPolicy)
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Content-Type-Options", "nosniff")
}

// checkSite refuses what another site makes a browser send.
func (s *server) checkSite(r *http.Request) error {
	if host := (&url.URL{Host: r.Host}).Hostname(); !answersTo(host, s.Hosts) {
		return api.Problemf(http.StatusMisdirectedRequest, "remitd does not answer to the name %.100q: use its address, or start it with --allow-host for that name", host)
	}
	if r.URL.Path == mcpPath { // MCP wants the origin checked for every method.
		r = r.Clone(r.Context())
		r.Method = http.MethodPost
	}
	if s.crossOrigin.Check(r) != nil {
		return api.Problemf(http.StatusForbidden, "a page of another origin sent this request: use remitd's own page, or a client that is no browser")
	}
	return nil
}

// answersTo admits any address: only a name can be pointed at this machine by a stranger.
func answersTo(host string, names []string) bool {
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	same := func(name string) bool {
		return strings.EqualFold(strings.TrimSuffix(host, "."), strings.TrimSuffix(name, "."))
	}
	return host != "" && (same("localhost") || slices.ContainsFunc(names, same))
}
