package undo

import (
	"cmp"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/sandbox/journal"
)

// A Status is what an undo made of one path.
type Status string

// The statuses of a path.
const (
	// Pending is a path that can be put back, and has not been.
	Pending  Status = "pending"
	Restored Status = "restored"
	// Already is a path that was found in its earlier state.
	Already Status = "already"
	// Kept is a created folder that stays for the sake of what it holds.
	Kept Status = "kept"
	// Changed is a path that is not as the run left it.
	Changed Status = "changed"
	// Unsaved is a path whose earlier state cannot be made again.
	Unsaved Status = "unsaved"
	// Held is a file that may be the last copy of one that cannot be put back.
	Held   Status = "held"
	Failed Status = "failed"
)

// Left reports whether a path with this status makes the undo incomplete.
func (s Status) Left() bool { return s == Changed || s == Unsaved || s == Held || s == Failed }

// A step is an entry, and what is to become of it.
type step struct {
	entry
	now    journal.State
	status Status
	reason string
}

// setID is never put on a file that undo writes, whose owner may be a new one.
const setID = fs.ModeSetuid | fs.ModeSetgid

// earlier returns the saved contents of a regular file.
func (r *Run) earlier(s journal.State) io.Reader {
	if s.Size == 0 {
		return io.MultiReader()
	}
	return io.NewSectionReader(r.pack, s.Offset, s.Size)
}

func (r *Run) isEarlier(e entry, now journal.State) bool {
	b := e.Before
	switch {
	case !isFile(b) || !isFile(now):
		return b.Exists == now.Exists && b.Mode == now.Mode && b.Link == now.Link
	case now.Size != b.Size || now.Mode != b.Mode && now.Mode != b.Mode&^setID:
		return false
	case !saved(b):
		return sameFile(b, now)
	case b.Size == 0:
		return true
	}
	same, _ := r.present.Holds(e.Path, now, r.earlier(b)) // What cannot be read is not known to be the same.
	return same
}

func (r *Run) isAsLeft(e entry, now journal.State) bool {
	a := e.After
	switch {
	case e.Unknown || a.Exists != now.Exists || a.Mode != now.Mode || a.Link != now.Link:
		return false
	case !isFile(a):
		return true
	case a.Size != now.Size:
		return false
	case sameFile(a, now) && a.Ctime == now.Ctime:
		return true
	}
	return e.Sum != "" && e.Sum == r.present.Sum(e.Path, now)
}

// inTwoSteps reports whether a folder and something else trade places, which
// leaves the path absent for a moment.
func (e entry) inTwoSteps() bool {
	return e.Before.Exists && e.After.Exists && e.Before.Mode.IsDir() != e.After.Mode.IsDir()
}

// plan decides on every path, and changes nothing.
func (r *Run) plan() []*step {
	defer r.present.Close()
	steps, byPath := make([]*step, len(r.entries)), map[string]*step{}
	for i, e := range r.entries {
		s := &step{entry: e, status: Pending}
		steps[i], byPath[e.Path] = s, s
		var err error
		switch s.now, err = r.present.State(e.Path); {
		case err != nil:
			s.status, s.reason = Changed, "it cannot be examined: "+err.Error()
		case r.isEarlier(e, s.now):
			s.status = Already
		case e.Unknown:
			s.status, s.reason = Changed, unknownEnd
		case !r.isAsLeft(e, s.now) && (s.now.Exists || !e.inTwoSteps()):
			s.status, s.reason = Changed, "it has changed since the run"
		case e.unsaved() != "":
			s.status, s.reason = Unsaved, e.unsaved()
		}
	}
	// Leaving one path can be the reason to leave another.
	for again := true; again; {
		again = r.needParents(steps, byPath)
		again = r.holdLastCopies(steps) || again
		again = keepFullFolders(steps, byPath) || again
	}
	return steps
}

// needParents leaves the paths that have no folder to go back into.
func (r *Run) needParents(steps []*step, byPath map[string]*step) (more bool) {
	for _, s := range steps {
		if s.status != Pending || s.now.Exists {
			continue
		}
		dir := filepath.Dir(s.Path)
		if p := byPath[dir]; p != nil && p.status == Pending && p.Before.Mode.IsDir() {
			continue
		}
		if now, err := r.present.State(dir); err != nil || !now.Mode.IsDir() {
			s.status, s.reason, more = Changed, relative(r.workspace, dir)+" is no longer a folder", true
		}
	}
	return more
}

// holdLastCopies leaves the new name of a file whose old name is not put back.
// A move across file systems is known by its contents, or failing those its size.
func (r *Run) holdLastCopies(steps []*step) (more bool) {
	type contents struct {
		size int64
		sum  string // empty for any contents of that size
	}
	byInode, byContents, bySize := map[uint64]*step{}, map[contents]*step{}, map[int64]*step{}
	for _, s := range steps {
		if b := s.Before; s.status.Left() && isFile(b) && b.Size > 0 {
			key := contents{size: b.Size}
			if saved(b) {
				key.sum = r.present.SumOf(r.earlier(b), b.Size)
			}
			byInode[b.Inode], byContents[key], bySize[b.Size] = s, s, s
		}
	}
	for _, s := range steps {
		if s.status != Pending || !isFile(s.now) || sameFile(s.Before, s.now) {
			continue
		}
		origin := cmp.Or(byInode[s.After.Inode], byContents[contents{s.After.Size, s.Sum}], byContents[contents{size: s.After.Size}])
		if origin == nil && s.Sum == "" {
			origin = bySize[s.After.Size]
		}
		if origin != nil {
			s.status, s.reason, more = Held, "it may be the last copy of "+relative(r.workspace, origin.Path), true
		}
	}
	return more
}

// keepFullFolders leaves the folders that the undo would not empty.
func keepFullFolders(steps []*step, byPath map[string]*step) (more bool) {
	for _, s := range slices.Backward(steps) {
		if s.status != Pending || !s.now.Mode.IsDir() || s.Before.Mode.IsDir() {
			continue
		}
		// A folder that cannot be listed is found out when its removal fails.
		for _, name := range names(s.Path) {
			if child := byPath[filepath.Join(s.Path, name)]; child == nil || child.status != Pending {
				s.status, s.reason, more = Kept, "the folder still holds "+name, true
				if s.Before.Exists {
					s.status = Changed
				}
				break
			}
		}
	}
	return more
}
