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
	for _, dir := range req.Own {
		if err := b.hide(dir, whyOwn); err != nil {
			return err
		}
	}
	if os.Getuid() == 0 {
		for _, pattern := range rootSecrets {
			paths, _ := filepath.Glob(pattern) // The patterns are valid.
			for _, path := range paths {
				if err := b.hide(path, whySystem); err != nil {
					return err
				}
			}
		}
	}
	if err := b.addBans(req.Unreadable, Hidden, "hidden by a read rule", b.hide); err != nil {
		return err
	}
	return b.addPatterns(req.Hide, Hidden, "hidden by sandbox.hide", b.hide)
}

func (b builder) hide(path, why string) error {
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
	if zone, ok := b.Zones[rt.Path]; reserved(rt.Path) || ok && zone.Access == Private {
		return fmt.Errorf("cannot hide %s (%s): the sandbox has its own; remove the entry", rt.Path, why)
	}
	if b.enclosing(rt.Path).Access == Hidden {
		return nil
	}
	for beneath := range b.Zones {
		if fspath.Within(beneath, rt.Path) {
			delete(b.Zones, beneath)
		}
	}
	b.keepLinks(rt)
	b.guard(rt, Zone{Access: Hidden, Why: why})
	return nil
}
