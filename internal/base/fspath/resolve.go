package fspath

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

// A Route is where a path leads, and the symbolic links that it takes.
type Route struct {
	Path   string
	Links  []Link
	Absent bool
}

// A Link is a symbolic link at Path.
type Link struct{ Path, Target string }

// A Resolver follows paths and looks at each name only once, so keep it only
// briefly. The zero value is ready for use.
type Resolver struct {
	seen    map[string]component
	avoided []string
}

type component struct {
	target string // set for a symbolic link
	absent bool
}

// Avoiding returns a resolver that refuses every path that passes through one of dirs.
func Avoiding(dirs []string) *Resolver {
	r := new(Resolver)
	var avoided []string
	for _, dir := range dirs {
		avoided = append(avoided, filepath.Clean(dir))
		if resolved, ok := r.Existing(dir); ok {
			avoided = append(avoided, resolved)
		}
	}
	r.avoided = avoided
	return r
}

// Resolve is [Resolver.Resolve] for one path.
func Resolve(path string) (string, error) { return new(Resolver).Resolve(path) }

// Follow is [Resolver.Follow] for one path.
func Follow(path string) (Route, error) { return new(Resolver).Follow(path) }

// Resolve returns where an absolute path leads, or will once its folders are made.
func (r *Resolver) Resolve(path string) (string, error) {
	rt, err := r.Follow(path)
	if err == nil && rt.Absent && strings.Contains(path, "..") {
		// Once the absent folder is made, ".." leads back to names that may be links.
		rt, err = r.Follow(rt.Path)
	}
	return rt.Path, err
}

// Existing returns where path leads, if it is absolute and something is there.
func (r *Resolver) Existing(path string) (string, bool) {
	if !strings.HasPrefix(path, "/") {
		return "", false
	}
	rt, err := r.Follow(path)
	if err != nil || rt.Absent {
		return "", false
	}
	return rt.Path, true
}

// Follow resolves an absolute path as far as it exists, and keeps the rest as spelled.
func (r *Resolver) Follow(path string) (Route, error) {
	rt := Route{Path: "/"}
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := child(rt.Path, name)
		if rt.Absent || name == "" {
			rt.Path = next
			continue
		}
		c, err := r.look(next)
		if err != nil {
			return rt, err
		}
		if c.target == "" {
			rt.Path, rt.Absent = next, c.absent
			continue
		}
		rt.Links = append(rt.Links, Link{next, c.target})
		if len(rt.Links) > maxLinks {
			return rt, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if filepath.IsAbs(c.target) {
			rt.Path = "/"
		}
		rest = c.target + "/" + rest
	}
	return rt, nil
}

// child is filepath.Join for a clean dir. Cleaning each step of each path was much of a start's work.
func child(dir, name string) string {
	if dir == "/" || name == "" || name == "." || name == ".." {
		return filepath.Join(dir, name)
	}
	return dir + "/" + name
}

// Found reports whether the resolver has passed path, and it was there.
func (r *Resolver) Found(path string) bool {
	c, seen := r.seen[path]
	return seen && !c.absent
}

func (r *Resolver) look(path string) (component, error) {
	if WithinAny(path, r.avoided) {
		return component{}, &fs.PathError{Op: "resolve", Path: path, Err: fs.ErrPermission}
	}
	if c, ok := r.seen[path]; ok {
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
	if r.seen == nil {
		r.seen = map[string]component{}
	}
	r.seen[path] = c
	return c, nil
}
