// Package requests judges HTTP requests by method and path.
//
// Call [Parse] for each pattern of a policy. [Vet] a request, and then ask the
// [Limit] whether it permits it.
package requests

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Pattern matches a method and a path.
type Pattern struct {
	// Method is in capitals, or "*".
	Method string
	text   string
	path   Path
}

// Parse reads "METHOD /path". In the path, * matches within a segment and **
// any number of segments. An error continues a sentence that starts with text.
func Parse(text string) (Pattern, error) {
	words := strings.Fields(text)
	if len(words) != 2 || words[1][0] != '/' {
		return Pattern{}, errors.New(`is not a method and a path; write one such as "GET /packages/**"`)
	}
	method := strings.ToUpper(words[0])
	switch {
	case method != "*" && strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "":
		return Pattern{}, errors.New("has a bad method; write one method, such as GET, or * for all")
	case method == http.MethodConnect || method == http.MethodTrace:
		return Pattern{}, errors.New("has a method that never passes; remove it")
	case strings.Contains(words[1], "?"):
		return Pattern{}, errors.New("has a query, which is never matched; write only the path")
	}
	path, err := readPath(words[1])
	if err != nil {
		return Pattern{}, errors.New("can match nothing: " + err.Error())
	}
	if strings.ContainsAny(path.split, "[]{}") {
		return Pattern{}, errors.New("has a bracket or brace; use * and **, and write one entry for each path")
	}
	// An encoded star stands for itself.
	path = decodePath(strings.NewReplacer("%2a", `\*`, "%2A", `\*`).Replace(words[1]))
	return Pattern{Method: method, text: method + " " + words[1], path: path}, nil
}

func (p Pattern) String() string { return p.text }

// Everything reports whether p matches every request.
func (p Pattern) Everything() bool { return p.text == "* /**" }

func (p Pattern) matches(method string, path Path) bool {
	return (p.Method == "*" || p.Method == method || p.Method == http.MethodGet && method == http.MethodHead) &&
		doublestar.MatchUnvalidated(p.path.split, path.split) && doublestar.MatchUnvalidated(p.path.joined, path.joined)
}

// A Limit is a list of patterns, one of which a request must match.
type Limit []Pattern

// Permits reports whether a pattern matches.
func (l Limit) Permits(method string, path Path) bool {
	return slices.ContainsFunc(l, func(p Pattern) bool { return p.matches(method, path) })
}

// PermitsEveryGet reports whether one pattern matches a GET of any path.
func (l Limit) PermitsEveryGet() bool {
	return slices.ContainsFunc(l, func(p Pattern) bool { return p.Everything() || p.text == "GET /**" })
}

func (l Limit) String() string {
	if len(l) == 0 {
		return "nothing"
	}
	var texts []string
	for _, p := range l {
		texts = append(texts, p.text)
	}
	return strings.Join(texts, ", ")
}

// A Path is decoded in both of the ways that servers have: an encoded slash
// splits a segment, or is part of it. npm sends one in a scoped package's name.
type Path struct{ split, joined string }

func readPath(raw string) (Path, error) {
	if _, err := url.PathUnescape(raw); err != nil {
		return Path{}, errors.New("the path has a bad % escape")
	}
	path := decodePath(raw)
	return path, checkDecoded(path.split)
}

// decodePath takes a path whose escapes are sound.
func decodePath(raw string) Path {
	split, _ := url.PathUnescape(raw)
	joined, _ := url.PathUnescape(strings.NewReplacer("%2f", "%252f", "%2F", "%252f").Replace(raw))
	return Path{split, joined}
}
