package layout

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/fspath"
)

func (b builder) addWritable(req Request) error {
	b.set(req.Workspace, Writable, "")
	entries := slices.Clone(req.Write)
	for _, dir := range req.GitDirs {
		entries = append(entries, Entry{dir, "the workspace's .git"})
	}
	routes, err := b.followEntries(entries, "write")
	if err != nil {
		return err
	}
	for _, rt := range routes {
		if reserved(rt.Path) {
			return fmt.Errorf("%s: %s cannot be made writable: name the folders beneath it", rt.source, rt.Path)
		}
		b.Named = append(b.Named, rt.Path)
	}
	slices.Sort(b.Named)
	for _, path := range b.Named {
		// A second mount inside a writable zone would only break renames.
		if b.enclosing(path).Access != Writable {
			b.set(path, Writable, "")
		}
	}
	for _, rt := range routes {
		if err := b.checkLinks(rt, req.Workspace); err != nil {
			return err
		}
	}
	return nil
}

func (b builder) addReadable(req Request) error {
	routes, err := b.followEntries(slices.Concat(req.Read, req.Sockets), "read")
	if err != nil {
		return err
	}
	var paths []string
	for _, rt := range routes {
		if err := b.checkLinks(rt, req.Workspace); err != nil {
			return err
		}
		if rt.Path != "/" && reserved(rt.Path) {
			return fmt.Errorf("%s: the host's %s cannot be shown: name a path beneath /run or /dev", rt.source, rt.Path)
		}
		paths = append(paths, rt.Path)
	}
	for _, entry := range req.Sockets {
		if rt, err := b.Follow(entry.Path); err == nil && !rt.Absent {
			b.Sockets = append(b.Sockets, rt.Path)
		}
	}
	// An entry shows all that it holds.
	masked := map[string]bool{}
	for _, path := range req.Home.Masked {
		path, err := b.Resolve(path)
		if err == nil && !fspath.WithinAny(path, paths) {
			masked[path] = true
		}
	}
	for _, path := range slices.Concat(req.Toolchains, b.programInTmp(req.Program)) {
		rt, err := b.Follow(path)
		if _, isZone := b.Zones[rt.Path]; err != nil || rt.Absent || isZone || reserved(rt.Path) || b.plantedLink(rt) != "" {
			continue
		}
		b.keepLinks(rt)
		paths = append(paths, rt.Path)
	}
	paths = slices.AppendSeq(paths, maps.Keys(masked))
	slices.Sort(paths)
	for _, path := range paths {
		switch zone := b.enclosing(path); {
		case !masked[path]:
			b.show(path)
		case zone.Access == ReadOnly, zone.Beneath != "" && zone.Path != path:
			b.set(path, Masked, whyAmongTools)
		}
	}
	return nil
}

func (b builder) programInTmp(program string) []string {
	if !fspath.Within(program, "/tmp") {
		return nil
	}
	rt, err := b.Follow(program)
	if err != nil || b.enclosing(rt.Path).Path != "/tmp" {
		return nil
	}
	if info, err := os.Stat(rt.Path); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return nil
	}
	return []string{program}
}

type entryRoute struct {
	fspath.Route
	source string
}

// followEntries leaves out the entries that do not exist: they grant nothing.
func (b builder) followEntries(entries []Entry, verb string) ([]entryRoute, error) {
	var routes []entryRoute
	for _, entry := range entries {
		rt, err := b.Follow(entry.Path)
		if err != nil {
			return nil, fmt.Errorf("%s: cannot %s %s: %w: mend the path or remove the entry", entry.Source, verb, entry.Path, errors.Unwrap(err))
		}
		if !rt.Absent {
			b.keepLinks(rt)
			routes = append(routes, entryRoute{rt, entry.Source})
		}
	}
	return routes, nil
}

func (b builder) keepLinks(rt fspath.Route) {
	for _, l := range rt.Links {
		b.Links[l.Path] = l.Target
	}
}

// plantedLink returns a link on the route that a command could have made.
func (b builder) plantedLink(rt fspath.Route) string {
	for _, l := range rt.Links {
		if b.enclosing(filepath.Dir(l.Path)).Access == Writable {
			return l.Path
		}
	}
	return ""
}

// checkLinks keeps one command from choosing what the next may reach.
func (b builder) checkLinks(rt entryRoute, workspace string) error {
	if l := b.plantedLink(rt.Route); l != "" {
		return fmt.Errorf("%s: the entry leads through %s, a link that commands in %s can change: name its target, %s, if you mean it", rt.source, l, workspace, rt.Path)
	}
	return nil
}
