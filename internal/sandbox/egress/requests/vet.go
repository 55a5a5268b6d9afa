package requests

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPath bounds a path, and with it the work of matching.
const maxPath = 8 << 10

// Vet returns the path of req, unless a server could take req for another
// request than its method and path say. Its errors never quote the request.
func Vet(req *http.Request) (Path, error) {
	switch method := strings.ToUpper(req.Method); {
	case NeverPasses(method):
		return Path{}, errors.New("CONNECT and TRACE never pass")
	case req.ProtoMajor != 1:
		return Path{}, errors.New("only HTTP/1 passes")
	case !strings.HasPrefix(req.RequestURI, "/"):
		return Path{}, errors.New("the request's target must be a path, not a URL")
	case req.ContentLength != 0 && (method == http.MethodGet || method == http.MethodHead):
		return Path{}, errors.New("a GET or HEAD may not have a body")
	case len(req.Header.Values("Upgrade")) > 0:
		return Path{}, errors.New("an upgrade to another protocol never passes")
	}
	for name := range req.Header {
		// Many servers read an underscore as a hyphen.
		if name = strings.ReplaceAll(strings.ToLower(name), "_", "-"); redirects(name) {
			return Path{}, fmt.Errorf("the header %s could change the method, path or host", name)
		}
	}
	path, query, _ := strings.Cut(req.RequestURI, "?")
	if len(path) > maxPath {
		return Path{}, fmt.Errorf("the path is longer than %d bytes", maxPath)
	}
	for field := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, _, _ := strings.Cut(field, "=")
		name, _ = url.QueryUnescape(name)
		if name = strings.TrimLeft(strings.ToLower(name), " $"); name == "_method" || name == ".method" || redirects(name) {
			return Path{}, errors.New("a parameter of the query could change the method, path or host")
		}
	}
	return readPath(path)
}

// NeverPasses reports whether a method names another host, or asks for an echo of the credentials.
func NeverPasses(method string) bool {
	method = strings.ToUpper(method)
	return method == http.MethodConnect || method == http.MethodTrace || method == "TRACK"
}

func redirects(header string) bool {
	switch header {
	case "x-http-method-override", "x-http-method", "x-method-override", "x-original-method", "x-forwarded-method",
		"x-original-url", "x-original-uri", "x-rewrite-url", "x-forwarded-uri", "x-forwarded-prefix",
		"forwarded", "x-forwarded-host", "x-forwarded-server", "x-original-host", "x-host", "x-http-host-override":
		return true
	}
	return false
}

// checkDecoded refuses what a server, or a proxy before it, may cut, fold or decode again.
func checkDecoded(path string) error {
	switch {
	case !utf8.ValidString(path), strings.ContainsFunc(path, unicode.IsControl), strings.ContainsAny(path, `\;?#%`):
		return errors.New(`the path holds one of \ ; ? # %, a control character or bad UTF-8, which servers read in different ways`)
	case strings.Contains(path, "//"):
		return errors.New("the path has an empty segment")
	}
	for segment := range strings.SplitSeq(path, "/") {
		if dots := strings.TrimSpace(segment); dots == "." || dots == ".." {
			return errors.New("the path has a . or .. segment")
		}
	}
	return nil
}
