package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A scope is the paths and hosts that an action may use. Its paths are free of links.
type scope struct {
	links
	workspace          string
	writable, readable []string
	hosts              []string
	// home is the private one, if there is one.
	home string
}

// scope returns the scope of an action without needs. It serves one decision.
func (p *Policy) scope(home string) scope {
	s := scope{links: newLinks()}
	if home != "" {
		s.home = s.resolve(home)
	}
	s.workspace = s.resolve(p.base.workspace)
	s.writable = []string{s.workspace}
	return s.with(action.Needs{Hosts: Values(p.Sandbox.Hosts), Write: Values(p.Sandbox.Write), Read: Values(p.Sandbox.Read)})
}

func (s scope) with(needs action.Needs) scope {
	s.writable = slices.Concat(s.writable, s.resolveAll(needs.Write))
	s.readable = slices.Concat(s.readable, s.resolveAll(needs.Read))
	s.hosts = slices.Concat(s.hosts, needs.Hosts)
	return s
}

// mayChange reports whether a command could change what path leads to: the
// file at its end, or the name itself, if that is a link.
func (s scope) mayChange(path string) bool {
	dir, _ := filepath.Split(path)
	return s.contains(s.resolve(path)) || s.contains(s.resolve(dir))
}

// contains reports whether path, which is free of links, is inside.
func (s scope) contains(path string) bool {
	if fspath.WithinAny(path, s.writable) || fspath.Within(path, layout.OwnDir) {
		return true
	}
	// In the home, a new name is scratch space. The others mean the user's own files.
	if rest, ok := strings.CutPrefix(path, s.home+"/"); ok && s.home != "" {
		top, _, _ := strings.Cut(rest, "/")
		return top == ".cache" || !fspath.Exists(filepath.Join(s.home, top))
	}
	// The siblings of a workspace in /tmp are other checkouts, not scratch space.
	if rest, ok := strings.CutPrefix(s.workspace, "/tmp/"); ok {
		top, _, _ := strings.Cut(rest, "/")
		if fspath.Within(path, "/tmp/"+top) {
			return false
		}
	}
	return fspath.WithinAny(path, []string{"/tmp", "/dev/shm"})
}

// isDevice spots the names that mean a stream of the command's own. Some are
// links, which here would lead to remit's streams.
func isDevice(path string) bool {
	dir := strings.TrimRight(path, "0123456789")
	if dir == "/dev/fd/" || dir == "/proc/self/fd/" {
		return true
	}
	name, ok := strings.CutPrefix(path, "/dev/")
	return ok && slices.Contains([]string{"null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr"}, name)
}

// A location is a path as it was written, and its target.
type location struct {
	links
	written, target string
}

func (s scope) locate(path string) location {
	return location{links: s.links, written: filepath.Clean(path), target: s.resolve(path)}
}
