package layout

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
)

// Home describes the private home, which lies at the real one's path.
type Home struct {
	// Path is HOME as the command gets it. It may lead through symbolic links.
	Path string
	// Caches are the folders that last between runs, and Files are written before the command starts.
	Caches []Cache
	Files  []string
	// Masked holds what is not shown of the toolchains and caches.
	Masked []string
}

// A Cache is a private folder that is kept under Name. Host, unless empty, is
// the host's own cache, free of symbolic links, which lies unchanged beneath it.
type Cache struct{ Name, Path, Host string }

// Programs such as ls and cp look before they open, and the watcher sees only
// opens. So a home keeps unreadable placeholders for its folders and its
// best-known secrets: the look passes, and the open fails and is named.
var (
	secretFolders = []string{".ssh", ".aws", ".gnupg", ".kube", ".docker", ".azure"}
	secretFiles   = []string{".netrc", ".git-credentials", ".pypirc", ".pgpass", ".bash_history", ".zsh_history"}
)

// MayHoldSecrets reports whether path is or holds one of the home's best-known secrets, or lies in one.
func (l *Layout) MayHoldSecrets(path string) bool {
	return slices.ContainsFunc(slices.Concat(secretFolders, secretFiles), func(name string) bool {
		secret := filepath.Join(l.Home, name)
		return fspath.Within(path, secret) || fspath.Within(secret, path)
	})
}

// maxPlaceholders bounds the placeholders in one folder.
const maxPlaceholders = 128

func (b builder) addHomes(req Request) error {
	for _, home := range req.Homes {
		b.set(home, Masked, whyHome)
	}
	if len(req.Homes) == 0 || req.Home.Path == "" {
		return nil
	}
	rt, err := b.Follow(req.Home.Path)
	if err == nil && rt.Path == req.Homes[0] {
		b.Home = rt.Path
		b.Zones[rt.Path] = Zone{Path: rt.Path, Access: Private, Why: whyHome, Cause: RealHome}
		b.keepLinks(rt)
	}
	return err
}

// addCaches leaves out a cache whose place the policy makes writable: the host's own is used then.
func (b builder) addCaches(req Request) error {
	for _, cache := range req.Home.Caches {
		rt, err := b.Follow(cache.Path)
		parent := b.enclosing(rt.Path)
		switch {
		case err != nil, reserved(rt.Path) && parent.Access != Private, b.plantedLink(rt) != "":
			continue
		case parent.Path == rt.Path, parent.Access == Writable, parent.Access == System:
			continue
		case rt.Absent && parent.Access == ReadOnly, cache.Host == "" && parent.Cache != "":
			continue
		}
		b.keepLinks(rt)
		b.Zones[rt.Path] = Zone{Path: rt.Path, Access: Private, Why: whyHome, Cause: RealHome, Cache: cache.Name, Beneath: cache.Host}
	}
	return nil
}

// show makes a path of the host readable. The home and its caches must stay
// writable, so a folder that holds one that the host lacks is shown entry by entry.
func (b builder) show(path string) {
	zone := b.enclosing(path)
	if zone.ShowsHost() {
		return
	}
	if path != b.Home && !b.holds(path, func(z Zone) bool { return z.isCache() && z.Beneath != z.Path }) {
		b.setUnlisted(path, ReadOnly)
		return
	}
	entries, _ := os.ReadDir(path) // What cannot be listed is not shown.
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		if target, err := os.Readlink(child); err == nil {
			b.Links[child] = target
		} else {
			b.show(child)
		}
	}
}

func (z Zone) isCache() bool { return z.Cache != "" }

// Layered reports whether zone is a cache that needs overlayfs: to show the
// host's beneath it, or to keep other runs from moving a mount point in it.
func (l *Layout) Layered(zone Zone) bool {
	return zone.Beneath != "" || zone.isCache() && builder{Layout: l}.holds(zone.Path, func(z Zone) bool { return z.Access == Writable })
}

// UpperLayer names the folder that takes what a command changes in a cache that is [Layout.Layered].
func UpperLayer(cache string) string { return "upper-" + cache }

// WorkLayer returns the name of the folder that overlayfs needs beside it.
func WorkLayer(cache string) string { return "work-" + cache }

// holds reports whether a zone at or beneath dir passes the test.
func (l *Layout) holds(dir string, test func(Zone) bool) bool {
	for _, zone := range l.Zones {
		if test(zone) && fspath.Within(zone.Path, dir) {
			return true
		}
	}
	return false
}

// maskFolders masks the user's own folders in the private home, which would
// otherwise swallow a write to one, such as to a project beside the workspace.
func (b builder) maskFolders(homes []string) {
	for dir := b.Home; dir != "" && dir != filepath.Dir(b.Workspace) && fspath.Within(b.Workspace, dir); {
		name, _, _ := strings.Cut(strings.TrimPrefix(b.Workspace, dir+"/"), "/")
		dir = filepath.Join(dir, name)
		if b.enclosing(dir).Access == Private && !isShared(dir, b.Home) && !b.holds(dir, Zone.isCache) {
			b.set(dir, Masked, whyHome)
		}
	}
	for _, home := range homes {
		for _, entry := range firstEntries(home) {
			name := entry.Name()
			path := filepath.Join(home, name)
			secret := slices.Contains(secretFolders, name) && entry.IsDir() || slices.Contains(secretFiles, name)
			// Tools search a project's parents for node_modules, and keep their own files under names with a dot.
			users := entry.IsDir() && name[0] != '.' && name != "node_modules"
			if !secret && !users || b.holds(path, Zone.isCache) || !b.mask(path, entry.IsDir()) || !secret || !entry.IsDir() {
				continue
			}
			for _, inner := range firstEntries(path) {
				b.mask(filepath.Join(path, inner.Name()), inner.IsDir())
			}
		}
	}
}

// SharedFolders are the folders, relative to the home, that mix many programs' files.
var SharedFolders = []string{".cache", ".config", ".local", ".local/share", ".local/state"}

func isShared(dir, home string) bool {
	return slices.Contains(SharedFolders, strings.TrimPrefix(dir, home+"/"))
}

// filled reports whether the private home has a cache or a file at or beneath path.
func (b builder) filled(req Request, path string) bool {
	return b.holds(path, Zone.isCache) ||
		slices.ContainsFunc(req.Home.Files, func(file string) bool { return fspath.Within(file, path) })
}

// mask puts a placeholder at path, unless something else shows there.
func (b builder) mask(path string, isDir bool) bool {
	zone := b.enclosing(path)
	if _, isLink := b.Links[path]; isLink || zone.Access != Masked && zone.Path != b.Home {
		return false
	}
	// A mask that holds nothing needs no mount.
	if !b.holds(path, func(z Zone) bool { return z.Access != Hidden }) {
		b.Placeholders[path] = isDir
	}
	if zone.Access == Private {
		b.set(path, Masked, whyHome)
	}
	return true
}

func firstEntries(dir string) []os.DirEntry {
	f, err := os.Open(dir + "/")
	if err != nil {
		return nil
	}
	defer f.Close()
	entries, _ := f.ReadDir(maxPlaceholders) // Without a placeholder a path is still hidden.
	return entries
}

// Inside returns where path leads in the sandbox, if the host's links that it repeats are all that it has.
func (l *Layout) Inside(path string) string {
	for range len(l.Links) {
		for dir := path; dir != "/"; dir = filepath.Dir(dir) {
			if target, ok := l.Links[dir]; ok {
				if !filepath.IsAbs(target) {
					target = filepath.Join(filepath.Dir(dir), target)
				}
				path = filepath.Join(target, strings.TrimPrefix(path, dir))
			}
		}
	}
	return path
}

// Shows reports whether a path that takes the route on the host leads to the same file in the sandbox.
func (l *Layout) Shows(route fspath.Route) bool {
	for _, link := range route.Links {
		if _, repeated := l.Links[link.Path]; !repeated && !l.At(link.Path).ShowsHost() {
			return false
		}
	}
	return l.At(route.Path).ShowsHost()
}

// probed holds, relative to the home, what shells and common programs read on
// their own and do well without. Naming it would only mislead.
var probed = []string{
	".profile", ".bash_profile", ".bash_login", ".bashrc", ".bash_logout", ".zshenv", ".zprofile", ".zshrc", ".config/fish",
	".inputrc", ".terminfo", ".editorconfig", ".ignore", ".gitignore", ".python_history", ".node_repl_history", ".lesshst", ".wget-hsts",
	".config/fontconfig", ".fonts", ".local/share/fonts", ".config/user-dirs.dirs", ".pki",
}

// Withholds reports whether a read of path misses what the host has there, if
// it has anything. exists says whether the sandbox has something at the path.
func (l *Layout) Withholds(path string, exists bool) bool {
	zone := l.At(path)
	if !zone.Withholds() || fspath.Within(l.Workspace, path) || l.Placed[path] {
		return false
	}
	// A miss in a cache only costs time.
	return zone.Access == Masked || !exists && !zone.isCache() && !fspath.WithinAny(strings.TrimPrefix(path, l.Home+"/"), probed)
}
