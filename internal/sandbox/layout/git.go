package layout

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// GitFacts are what a change to git's control files is judged by, beside the zones.
type GitFacts struct {
	// Common is the workspace's git folder, and UserHooks are the user's values of core.hooksPath.
	Common    string
	UserHooks []string
	// Hosts are the policy's entries.
	Hosts []string
	// Unguarded holds the beginnings of the host's paths at which some command can write anything, such as its caches.
	Unguarded []string
}

// Judge returns the judge of git's control files. open is [gitrepo.Judge.Open].
func (l *Layout) Judge(open func(path string) bool) *gitrepo.Judge {
	return &gitrepo.Judge{Place: l.place, Listed: l.isListed, Open: open, Common: l.Git.Common, UserHooks: l.Git.UserHooks}
}

func (l *Layout) place(path string) gitrepo.Place {
	zone := l.At(path)
	switch {
	case zone.Access == Writable || zone.Access == Protected:
		return gitrepo.Guarded
	case zone.Access == System || slices.ContainsFunc(l.Git.Unguarded, func(start string) bool { return strings.HasPrefix(path, start) }):
		return gitrepo.Unguarded
	case zone.Access == ReadOnly:
		return gitrepo.Shown
	}
	return gitrepo.Unseen
}

func (l *Layout) isListed(name string) bool {
	list, listErr := hosts.ParseList(l.Git.Hosts)
	host, err := hosts.Parse(name)
	return listErr == nil && err == nil && !strings.ContainsAny(name, "*/") && list.Opens(host)
}

// gitControl returns the control file that path is or lies in, unless a write entry names it.
func (l *Layout) gitControl(path string, judge *gitrepo.Judge) (gitrepo.Control, bool) {
	if l.Unprotected {
		return gitrepo.Control{}, false
	}
	l.mu.RLock()
	root := l.writableAbove(path)
	l.mu.RUnlock()
	control, ok := judge.Classify(root, path)
	lifts := func(named string) bool {
		return fspath.Within(path, named) && fspath.Within(named, control.Dir) && named != control.Dir && control.Kind != gitrepo.Pointer
	}
	return control, ok && root != "" && !slices.ContainsFunc(l.Named, lifts)
}
