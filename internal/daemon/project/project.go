// Package project is the git side of sandbox projects.
//
// Call [Manager.Resolve] on a new project's source and [Manager.Fetch] to pin its
// base. Around each attempt, call [Manager.Checkout] and [Manager.Snapshot], and
// store the [Commits]: with the seed, they make the clone again on any machine.
// [Manager.Diff] and [Manager.Export] hand the work out.
//
// A project has two repositories on a machine. Its store is bare, lies in
// remit's state, and alone talks to the source. Its clone belongs to the agent:
// once that is in place, git touches it only through the gate, with a git
// folder of remit's making, and the store checks whatever comes back.
//
// Files are checked out and committed byte for byte, with no conversion of line
// endings and no filter but that of LFS. [Manager.Update] takes in a base that has moved.
package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
)

// The size limits.
const (
	MaxSeed   = 32 << 20
	MaxBundle = 64 << 20
	MaxPatch  = 64 << 20
)

// A Source is a repository, and the branch of it that a project starts from.
type Source struct{ Repo, Branch string }

// Commits is a project's work. An empty Head stands for Base.
type Commits struct {
	Base, Head string
	// NewBase and Pushed, if set, are what [Manager.Update] last merged: of the source's branch, and of the project's own.
	NewBase, Pushed string
	// LFS holds the blob with the contents of each new LFS file, by its ID in LFS.
	LFS map[string]string
	// Bundle is a git bundle of all those since Base, and empty if there are none.
	Bundle []byte
	// Side is the work that Head does not hold, and SideBundle has its commits.
	Side       []SideWork
	SideBundle []byte
	// Stopped is set by a snapshot that found git in the middle of a rebase, merge, cherry-pick, revert or bisect.
	Stopped string
	// Gaps is set by a snapshot, and says what the clone lacks, or the commits lack of the clone.
	Gaps []string
}

// A Manager holds this machine's clones. Calls for one project take turns, also
// between processes, and each may be killed and made again.
type Manager struct {
	Dirs state.Dirs
	// Environ is the user's environment, in which [state.Find] finds Dirs.
	Environ []string
	// PolicyFile is the coding agent's own policy, if it has one. Set it on a
	// copy of the Manager for Checkout and Snapshot: a file that this policy, the
	// user's or the repository's hides is never committed as changed or deleted.
	PolicyFile string
	// Author, if set, is the "Name <email>" of every commit that Snapshot makes or Export hands out.
	Author string
	// Origin, if set, is the local source, whose remit.yaml the user trusts.
	Origin string
	// Token, if set, takes the place of the user's credentials for the URLs below Site.
	Site, Token string
}

// OwnBranch returns the branch on which a project works.
func OwnBranch(id string) string { return "remit/" + id }

// Dir returns the folder of a project's clone.
func (m Manager) Dir(id string) string { return filepath.Join(m.Dirs.Clones(), id) }

// scratch returns the folder for what one call needs and the next may delete.
func (m Manager) scratch(id string) string { return filepath.Join(m.Dirs.Clones(), "."+id) }

// freshDir returns the folder of [Manager.CheckoutFresh].
func (m Manager) freshDir(id string) string { return filepath.Join(m.Dirs.Clones(), id+".verify") }

func (m Manager) stores() string { return filepath.Join(m.Dirs.State, "projects") }

// Remove deletes all that this machine holds of a project, if anything.
func (m Manager) Remove(id string) error {
	return m.RemoveIf(id, func() (bool, error) { return true, nil })
}

// RemoveIf is [Manager.Remove] if needless, which is asked while no other call can use the clone.
func (m Manager) RemoveIf(id string, needless func() (bool, error)) error {
	s, err := m.lock(context.Background(), id)
	if err != nil {
		return err
	}
	defer s.close()
	if is, err := needless(); err != nil || !is {
		return err
	}
	clones, err := filepath.EvalSymlinks(m.Dirs.Clones())
	if err != nil {
		return err
	}
	if err := gate.DropCachesOf(m.Dirs, filepath.Join(clones, id)); err != nil {
		return fmt.Errorf("cannot remove project %s: %w", id, err)
	}
	// Without its notes, what a kill leaves of the rest is never used.
	for _, path := range []string{s.notesFile(), m.Dir(id), m.freshDir(id), m.scratch(id), s.dir, s.held.Name()} {
		if err := safefile.RemoveAll(path); err != nil {
			return fmt.Errorf("cannot remove project %s: %w", id, err)
		}
	}
	return nil
}

// List returns the projects of which this machine holds anything, in order.
func (m Manager) List() ([]string, error) {
	var ids []string
	for _, dir := range []string{m.stores(), m.Dirs.Clones()} {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if id := strings.TrimSuffix(entry.Name(), lockSuffix); checkID(id) == nil {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

func checkID(id string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if id == "" || len(id) > 100 || strings.Trim(id, allowed) != "" {
		return fmt.Errorf("%.100q is not a project's ID", id)
	}
	return nil
}

func isObjectID(s string) bool { return len(s) == 40 && strings.Trim(s, "0123456789abcdef") == "" }

// checked fills in Head, and keeps anything but a commit's ID from reaching git.
func (c Commits) checked() (Commits, error) {
	if c.Head == "" {
		c.Head = c.Base
	}
	if !isObjectID(c.Base) || !isObjectID(c.Head) {
		return c, fmt.Errorf("%.64q and %.64q are not both IDs of commits", c.Base, c.Head)
	}
	for _, object := range c.beside() {
		if !isObjectID(object) {
			return c, fmt.Errorf("%.64q is no object's ID", object)
		}
	}
	return c, nil
}

// beside returns the objects that a bundle holds beside its commits.
func (c Commits) beside() []string { return slices.AppendSeq(c.foreign()[1:], maps.Values(c.LFS)) }
