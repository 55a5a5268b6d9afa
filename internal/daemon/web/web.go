// Package web is the page on which people supervise remitd: plain ES modules
// and CSS, embedded as they are written. [Serve] answers a request for one.
//
// The files hold no data. The page gets that from the API, with a person's token.
package web

import (
	"embed"
	"net/http"
	"path"
	"strings"
)

//go:embed page
var files embed.FS

// The routes of the page, as patterns of an [http.ServeMux].
const (
	IndexRoute = "GET /{$}"
	FileRoute  = "GET /page/{file...}"
)

// ContentPolicy lets the page load and call its own origin alone, and forbids turning text into markup.
const ContentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Serve sends the file that r names. If there is none, it writes nothing and returns false.
func Serve(w http.ResponseWriter, r *http.Request) bool {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "page/index.html"
	} else if path.Ext(name) == ".html" {
		return false // Its links are relative to the root.
	}
	data, err := files.ReadFile(name)
	if err != nil {
		return false
	}
	w.Header().Set("Content-Type", mediaType(name))
	_, _ = w.Write(data) // The client is gone.
	return true
}

// mediaType does not ask package mime, whose answers depend on the machine.
func mediaType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "text/javascript; charset=utf-8"
}
