package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"

	"github.com/remit/remit/internal/base/action"
)

// A territory is where an action is at home. Its paths are free of links.
type territory struct {
	links
	workspace          string
	writable, readable []string
	hosts              []string
	// home is the private one, if there is one. It stands in for realHome.
	home, realHome string
}

// territory returns that of an action without needs. It serves one decision.
func (p *Policy) territory(home string) territory {
	t := territory{links: newLinks(), home: home, realHome: p.base.home}
	t.workspace = t.resolve(p.base.workspace)
	t.writable = []string{t.workspace}
	return t.with(action.Needs{Hosts: Values(p.Sandbox.Hosts), Write: Values(p.Sandbox.Write), Read: Values(p.Sandbox.Read)})
}

func (t territory) with(needs action.Needs) territory {
	t.writable = slices.Concat(t.writable, t.resolveAll(needs.Write))
	t.readable = slices.Concat(t.readable, t.resolveAll(needs.Read))
	t.hosts = slices.Concat(t.hosts, needs.Hosts)
	return t
}

// mayChange reports whether a command could change what path leads to: the
// file at its end, or the name itself, if that is a link.
func (t territory) mayChange(path string) bool {
	dir, _ := filepath.Split(path)
	return t.holds(t.resolve(path)) || t.holds(t.resolve(dir))
}

// holds reports whether path, which is free of links, is inside.
func (t territory) holds(path string) bool {
	if fspath.WithinAny(path, t.writable) || t.home != "" && fspath.Within(path, t.home) {
		return true
	}
	// Beside a workspace in /tmp lie other checkouts, not scratch space.
	if rest, ok := strings.CutPrefix(t.workspace, "/tmp/"); ok {
		if top, _, _ := strings.Cut(rest, "/"); fspath.Within(path, "/tmp/"+top) {
			return false
		}
	}
	return fspath.WithinAny(path, []string{"/tmp", "/dev/shm"})
}

// isDevice spots the names that mean a stream of the command's own. Some are
// links, which here would lead to remit's streams.
func isDevice(path string) bool {
	if dir := strings.TrimRight(path, "0123456789"); dir == "/dev/fd/" || dir == "/proc/self/fd/" {
		return true
	}
	name, ok := strings.CutPrefix(path, "/dev/")
	return ok && slices.Contains([]string{"null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr"}, name)
}

// A location is a path as it was meant, and where it leads.
type location struct {
	links
	spelt, target string
}

// locate spells a path in the private home as a rule that starts with ~ does.
func (t territory) locate(path string) location {
	at := location{links: t.links, spelt: filepath.Clean(path), target: t.resolve(path)}
	if t.home != "" && fspath.Within(at.spelt, t.home) {
		at.spelt = t.realHome + strings.TrimPrefix(at.spelt, t.home)
	}
	return at
}
