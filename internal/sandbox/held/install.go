//go:build linux

package held

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/sandbox/journal"
	"github.com/remit/remit/internal/sandbox/layout"
)

// deltas compares a copy with what the host had. The Slot of each state after is its path in Dir.
func (s *Set) deltas(c *copied) ([]journal.Delta, error) {
	after := map[string]journal.State{}
	top := s.stored(c.name)
	err := filepath.WalkDir(top, func(stored string, _ fs.DirEntry, err error) error {
		rest := stored[len(top):]
		if err != nil || s.isHidden(c.path+rest) {
			return unlessAbsent(err)
		}
		state, err := journal.Lstat(stored)
		if state.Slot = stored; state.IsFile() {
			state.Sum, err = sumOf(state)
		}
		after[rest] = state
		return err
	})
	names := slices.Concat(slices.Collect(maps.Keys(after)), slices.Collect(maps.Keys(c.before)))
	var deltas []journal.Delta
	for _, rest := range slices.Compact(slices.Sorted(slices.Values(names))) {
		b, a := c.before[rest], after[rest]
		if b.Exists != a.Exists || b.Mode != a.Mode || b.Link != a.Link || b.Sum != a.Sum {
			b.Attrs, a.Attrs = journal.UnknownAttrs, journal.UnknownAttrs
			deltas = append(deltas, journal.Delta{Path: c.path + rest, Before: b, After: a, At: c.at, Held: true})
		}
	}
	return deltas, err
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func sumOf(state journal.State) (string, error) {
	f, err := os.Open(state.Slot)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return journal.SumOf(f, state.Size), nil
}

// install puts the changes in a copy on the host and removes the copy, if all are harmless.
func (s *Set) install(c *copied) bool {
	deltas, err := s.deltas(c)
	if err != nil {
		return false
	}
	s.unmount(c)
	if slices.ContainsFunc(deltas, func(d journal.Delta) bool { return !s.isHarmless(c, d) }) {
		if state, _ := journal.Lstat(s.stored(c.name)); !state.Exists && !c.before[""].Exists {
			s.uncover(c)
		}
		return false
	}
	// A file takes the place of its placeholder in one step.
	if len(deltas) != 1 || !deltas[0].After.IsFile() || s.Run != s.Changes {
		s.uncover(c)
	}
	for _, d := range slices.Backward(deltas) {
		if !d.After.Exists && s.apply(d) != nil {
			return false
		}
	}
	for _, d := range deltas {
		if d.After.Exists && s.apply(d) != nil {
			return false
		}
	}
	s.Layout.Changed(c.path)
	_ = safefile.RemoveAll(s.stored(c.name)) // It goes with the sandbox.
	return true
}

func (s *Set) isHarmless(c *copied, d journal.Delta) bool {
	var present journal.Examiner
	defer present.Close()
	now, err := present.State(d.Path)
	if now.FileID == c.placeholder && (now.Size == 0 || now.Mode.IsDir()) {
		now = journal.State{}
	}
	b, a := d.Before, d.After
	switch {
	case err != nil || now.Exists != b.Exists || now.FileID != b.FileID || now.IsFile() && present.Sum(d.Path, now) != b.Sum:
		return false // Somebody else has changed it meanwhile.
	case d.OnlyFolder():
		return b.Exists != a.Exists
	}
	zone, err := s.Layout.ForChange(d.Path)
	switch {
	case err == nil && !a.Exists && (zone.Access == layout.Writable || s.goesWithRepository(c, zone)):
		return true
	case b.Exists && !b.IsFile() || a.Exists && (!a.IsFile() || a.Mode&0o400 == 0 || b.Exists && a.Mode&^b.Mode&0o002 != 0):
		return false
	}
	before, beforeErr := contents(d.Path, b)
	after, afterErr := contents(a.Slot, a)
	if errors.Join(beforeErr, afterErr, err) != nil {
		return false
	}
	if zone.Control.Kind > gitrepo.Opaque {
		return s.Layout.Judge(s.Changes.MayWrite).Harmless(zone.Control, before, after)
	}
	// A new worktree or clone may have the very files that the workspace has, and may go again with them.
	rest, nested := strings.CutPrefix(d.Path, zone.Project)
	if !nested || zone.Project == "" || zone.Project == s.Layout.Workspace || b.Exists == a.Exists {
		return false
	}
	if other := s.copyOf(s.Layout.Workspace + rest); other != nil && other.mounted {
		return false
	}
	own, err := gitrepo.ReadFile(s.Layout.Workspace + rest)
	return err == nil && own != nil && bytes.Equal(own, append(before, after...))
}

// goesWithRepository reports whether a file is removed with all of a nested repository, which the command cannot then complete again.
func (s *Set) goesWithRepository(c *copied, zone layout.Zone) bool {
	folder := s.Layout.Abandoned(zone)
	return folder != "" && (s.ended || fspath.Within(folder, c.path))
}

// contents returns nil only for an absent file.
func contents(path string, state journal.State) ([]byte, error) {
	if !state.Exists {
		return nil, nil
	}
	text, err := gitrepo.ReadFile(path)
	return append([]byte{}, text...), err
}

func (s *Set) apply(d journal.Delta) error {
	var present journal.Examiner
	defer present.Close()
	now, err := present.State(d.Path)
	switch target := (journal.Target{Path: d.Path, State: now}); {
	case err != nil:
		return err
	case !d.After.Exists:
		return s.Changes.Delete(target)
	case d.After.Mode.IsDir():
		return s.Changes.Create(d.Path, func() (journal.State, error) { return journal.CreateEmpty(d.Path, true, d.After.Mode) })
	default:
		return s.Changes.Put(target, journal.Target{Path: d.After.Slot, State: d.After})
	}
}

// Finish installs what is harmless, once the command's processes are dead. It
// returns the rest, with the new contents saved in the run's folder.
func (s *Set) Finish(folder int) (held []journal.Delta, err error) {
	s.ended = true
	for _, c := range s.copies {
		s.unmount(c)
	}
	for _, c := range s.copies {
		if s.install(c) {
			continue
		}
		s.uncover(c)
		deltas, listErr := s.deltas(c)
		held, err = append(held, deltas...), errors.Join(err, listErr)
	}
	for i := range held {
		d, slot := &held[i], fmt.Sprint("held", i)
		stored := journal.Target{Path: d.After.Slot, State: d.After}
		if d.After.Slot = ""; d.Before.IsFile() {
			d.Before.Slot = slot
		}
		if d.After.IsFile() {
			d.After.Slot = slot + "w"
			err = errors.Join(err, journal.Duplicate(stored, folder, d.After.Slot), unix.Fchmodat(folder, d.After.Slot, 0o600, 0))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep the changes to protected paths, so none was made: %w", err)
	}
	return held, nil
}
