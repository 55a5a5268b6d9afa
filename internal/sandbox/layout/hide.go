package layout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/base/fspath"
)

// rootSecrets belong to uid 0, which reads them even without capabilities.
var rootSecrets = []string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private", "/etc/ssh/ssh_host_*_key"}

func (b builder) addHidden(req Request) error {
	hide := func(path, why string) error { return b.hide(req, path, why) }
	for _, dir := range req.Own {
		if err := hide(dir, whyOwn); err != nil {
			return err
		}
	}
	if os.Getuid() == 0 {
		for _, pattern := range rootSecrets {
			paths, _ := filepath.Glob(pattern) // The patterns are valid.
			for _, path := range paths {
				if err := hide(path, whySystem); err != nil {
					return err
				}
			}
		}
	}
	if err := b.addBans(req.Unreadable, Hidden, "hidden by a read rule", hide); err != nil {
		return err
	}
	return b.addPatterns(req.Hide, Hidden, "hidden by sandbox.hide", hide)
}

func (b builder) hide(req Request, path, why string) error {
	rt, err := b.Follow(path)
	if errors.Is(err, fs.ErrPermission) {
		return b.checkUnlocked(rt.Path) // Otherwise the command cannot reach it either.
	}
	if err != nil {
		return fmt.Errorf("cannot hide %s: %w", path, err)
	}
	if fspath.Within(b.Workspace, rt.Path) {
		return fmt.Errorf("the workspace lies in %s (%s): narrow that entry, or choose another --workspace", rt.Path, why)
	}
	if zone, ok := b.Zones[rt.Path]; reserved(rt.Path) || ok && zone.Access == Private && zone.Path != b.Home && zone.Cache == "" {
		return fmt.Errorf("cannot hide %s (%s): the sandbox has its own; remove the entry", rt.Path, why)
	}
	if b.enclosing(rt.Path).Access == Hidden {
		return nil
	}
	for beneath := range b.Zones {
		if fspath.Within(beneath, rt.Path) && (beneath != rt.Path || beneath != b.Home) {
			delete(b.Zones, beneath)
		}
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
	b.guard(rt, Zone{Access: Hidden, Why: why})
	return nil
}
