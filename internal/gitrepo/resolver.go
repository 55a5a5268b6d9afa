package gitrepo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const maxLinks = 40 // the kernel's limit

// A Resolver follows symbolic links but refuses any path that passes through
// an untrusted folder. It remembers what it saw, so keep it only briefly.
type Resolver struct {
	untrusted []string
	seen      map[string]node
}

type node struct {
	exists bool
	target string // of a symbolic link
}

// NewResolver returns a Resolver that keeps out of the given absolute paths.
func NewResolver(untrusted []string) *Resolver {
	r := &Resolver{seen: make(map[string]node)}
	var all []string
	for _, dir := range untrusted {
		all = append(all, filepath.Clean(dir))
		if resolved, ok := r.Resolve(dir); ok {
			all = append(all, resolved)
		}
	}
	r.untrusted = all
	return r
}

// Resolve returns an absolute path without its links, if it exists and no
// step on the way to it is untrusted.
func (r *Resolver) Resolve(path string) (resolved string, ok bool) {
	if !strings.HasPrefix(path, "/") {
		return "", false
	}
	resolved = "/"
	for links := 0; path != ""; {
		var name string
		name, path, _ = strings.Cut(path, "/")
		if name == "" {
			continue
		}
		next := filepath.Join(resolved, name)
		if slices.ContainsFunc(r.untrusted, func(dir string) bool { return within(next, dir) }) {
			return "", false
		}
		n := r.look(next)
		switch {
		case !n.exists || links > maxLinks:
			return "", false
		case n.target == "":
			resolved = next
			continue
		case n.target[0] == '/':
			resolved = "/"
		}
		links++
		path = n.target + "/" + path
	}
	return resolved, true
}

func (r *Resolver) look(path string) node {
	n, ok := r.seen[path]
	if !ok {
		// One call tells a link, another kind of file (EINVAL) and nothing apart.
		target, err := os.Readlink(path)
		n = node{exists: err == nil || errors.Is(err, syscall.EINVAL), target: target}
		r.seen[path] = n
	}
	return n
}
