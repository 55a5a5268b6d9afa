package layout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is the kernel's own limit on links in one path.
const maxLinks = 40

// A route is where a path leads, and the symbolic links that it takes.
type route struct {
	path   string
	links  []link
	absent bool
}

type link struct{ path, target string }

// A resolver follows paths and remembers each component, since a layout's
// paths share most of theirs.
type resolver map[string]component

type component struct {
	target string // set for a symbolic link
	absent bool
}

// follow resolves path as far as it exists, and keeps the rest as spelled.
func (r resolver) follow(path string) (route, error) {
	rt := route{path: "/"}
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(rt.path, name)
		if rt.absent || name == "" {
			rt.path = next
			continue
		}
		c, err := r.look(next)
		if err != nil {
			return rt, err
		}
		if c.target == "" {
			rt.path, rt.absent = next, c.absent
			continue
		}
		if rt.links = append(rt.links, link{next, c.target}); len(rt.links) > maxLinks {
			return rt, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if filepath.IsAbs(c.target) {
			rt.path = "/"
		}
		rest = c.target + "/" + rest
	}
	return rt, nil
}

func (r resolver) look(path string) (component, error) {
	if c, ok := r[path]; ok {
		return c, nil
	}
	target, err := os.Readlink(path)
	c := component{target: target}
	switch {
	case err == nil, errors.Is(err, syscall.EINVAL): // EINVAL: it exists, and is no link
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		c.absent = true
	default:
		return c, err
	}
	r[path] = c
	return c, nil
}

// Resolve follows the links in an absolute path as far as it exists, and keeps
// the rest as spelled.
func Resolve(path string) (string, error) { return Resolver()(path) }

// Resolver returns a [Resolve] that looks at each name only once.
func Resolver() func(path string) (string, error) {
	r := resolver{}
	return func(path string) (string, error) {
		rt, err := r.follow(path)
		if err == nil && rt.absent && strings.Contains(path, "..") {
			// Once the absent folder is made, ".." leads back to names that may be links.
			rt, err = r.follow(rt.path)
		}
		return rt.path, err
	}
}

// Route is [Resolve] that also returns the symbolic links on the way.
func Route(path string) (resolved string, links []string, err error) {
	rt, err := resolver{}.follow(path)
	for _, l := range rt.links {
		links = append(links, l.path)
	}
	return rt.path, links, err
}
