package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
)

// rootSecrets belong to uid 0, which reads them even without capabilities.
var rootSecrets = []string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", "/etc/ssh/ssh_host_*_key"}

func (b builder) addHidden(req Request) error {
	hide := func(path, why string) error { return b.hide(req, path, Zone{Why: why}) }
	for _, dir := range req.Own {
		if err := b.hide(req, dir, Zone{Why: whyOwn, Cause: Secret}); err != nil {
			return err
		}
	}
	if os.Getuid() == 0 {
		for _, pattern := range rootSecrets {
			paths, _ := filepath.Glob(pattern) // The patterns are valid.
			for _, path := range paths {
				if err := b.hide(req, path, Zone{Why: whySystem, Cause: Secret}); err != nil {
					return err
				}
			}
		}
	}
	if err := b.addBans(req.Unreadable, Hidden, "hidden by a read rule", hide); err != nil {
		return err
	}
	if err := b.addBans(req.Hide, Hidden, "hidden by sandbox.hide", hide); err != nil {
		return err
	}
	b.noteTracked()
	b.dropHiddenCaches()
	return b.hideDotenv(req)
}

// dropHiddenCaches leaves out a cache of the host's that has something hidden and would show it at another path.
func (b builder) dropHiddenCaches() {
	for _, zone := range b.Zones {
		if zone.Beneath == "" || zone.Beneath == zone.Path {
			continue
		}
		if b.At(zone.Beneath).Access == Hidden || b.holds(zone.Beneath, func(z Zone) bool { return z.Access == Hidden }) {
			zone.Beneath = ""
			b.Zones[zone.Path] = zone
		}
	}
}

// noteTracked explains the hidden paths that git tracks, as git then fails without saying why.
func (b builder) noteTracked() {
	var paths []string
	for _, zone := range b.Zones {
		if zone.Access == Hidden && !zone.Absent && b.Parent(zone.Path).Access == Writable {
			paths = append(paths, zone.Path, zone.Path+"/")
		}
	}
	for path := range gitrepo.Tracked(paths) {
		zone := b.Zones[filepath.Clean(path)]
		zone.Why += "; it is tracked, so git show reveals it anyway, and git diff and commit stop at it: make an exception for it"
		b.Zones[zone.Path] = zone
	}
}

func (b builder) hide(req Request, path string, hidden Zone) error {
	rt, err := b.Follow(path)
	if errors.Is(err, fs.ErrPermission) {
		return b.checkUnlocked(rt.Path) // Otherwise the command cannot reach it either.
	}
	if err != nil {
		return fmt.Errorf("cannot hide %s: %w", path, err)
	}
	if fspath.Within(b.Workspace, rt.Path) {
		return fmt.Errorf("the workspace lies in %s (%s): narrow that entry, or choose another --workspace", rt.Path, hidden.Why)
	}
	if zone, ok := b.Zones[rt.Path]; reserved(rt.Path) || ok && zone.Access == Private && zone.Path != b.Home && zone.Cache == "" {
		return fmt.Errorf("cannot hide %s (%s): the sandbox has its own; remove the entry", rt.Path, hidden.Why)
	}
	if b.enclosing(rt.Path).Access == Hidden {
		return nil
	}
	// A file has no zones beneath it, and there may be thousands of files.
	if info, err := os.Stat(rt.Path); err != nil || info.IsDir() {
		maps.DeleteFunc(b.Zones, func(beneath string, _ Zone) bool {
			return fspath.Within(beneath, rt.Path) && (beneath != rt.Path || beneath != b.Home)
		})
	} else {
		delete(b.Zones, rt.Path)
	}
	// Nothing of the host is left there, and the copies of settings hold no secret.
	if b.enclosing(rt.Path).Path == b.Home && (rt.Path == b.Home || b.filled(req, rt.Path)) {
		return nil
	}
	for _, link := range rt.Links {
		// In the private home, a link would lead the command's own files to the host's.
		if b.enclosing(link.Path).Access == Masked {
			b.Links[link.Path] = link.Target
		}
	}
	hidden.Access = Hidden
	b.guard(rt, hidden)
	return nil
}
