package undo

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/sandbox/journal"
)

// A Status is what an undo or a redo made of one path.
type Status string

// The statuses of a path.
const (
	// Pending is a path that can be put back, and has not been.
	Pending  Status = "pending"
	Restored Status = "restored"
	// Already is a path that was found in the wanted state.
	Already Status = "already"
	// Kept is a folder that stays for the sake of what it holds, or an object of git's.
	Kept Status = "kept"
	// Changed is a path that something else has changed, during the run or since.
	Changed Status = "changed"
	// Unsaved is a path whose wanted state cannot be made again.
	Unsaved Status = "unsaved"
	// Held is the new name of a file whose old name is not put back.
	Held   Status = "held"
	Failed Status = "failed"
)

// Left reports whether a path with this status makes the undo incomplete.
func (s Status) Left() bool { return s == Changed || s == Unsaved || s == Held || s == Failed }

// A step takes a path from one state to another.
type step struct {
	journal.Delta
	from, to, now journal.State
	status        Status
	reason        string
}

// setID goes on a copy only if that has the owner of the original.
const setID = fs.ModeSetuid | fs.ModeSetgid

// tempName is what a file is called in its folder until it is whole.
const tempName = ".remit-undo.tmp"

// inTwoSteps reports whether a folder and something else trade places, which
// leaves the path absent for a moment.
func (s *step) inTwoSteps() bool {
	return s.from.Exists && s.to.Exists && s.from.Mode.IsDir() != s.to.Mode.IsDir()
}

// refreshed reports whether the run did no more to git's index than git status does.
func (s *step) refreshed() bool { return s.from.Staged != "" && s.from.Staged == s.to.Staged }

// A plan is the steps of an undo or a redo, in order of path.
type plan struct {
	*Run
	steps  []*step
	byPath map[string]*step
	// holders maps a slot to a step whose path has that file now.
	holders map[string]*step
	// gitDirs says, for each folder that was looked at, whether it is a git folder.
	gitDirs map[string]bool
}

// plan decides on every delta, and changes nothing. stateOf examines a path.
func (r *Run) plan(deltas []journal.Delta, forward bool, stateOf func(path string) (journal.State, error)) *plan {
	defer r.present.Close()
	p := &plan{Run: r, byPath: map[string]*step{}, holders: map[string]*step{}, gitDirs: map[string]bool{}}
	overlaps := r.overlaps()
	for _, d := range deltas {
		s := &step{Delta: d, from: d.After, to: d.Before, status: Pending}
		if forward {
			s.from, s.to = d.Before, d.After
		}
		p.steps, p.byPath[d.Path] = append(p.steps, s), s
		var err error
		if s.now, err = stateOf(d.Path); err != nil {
			s.status, s.reason = Changed, "it cannot be examined: "+err.Error()
			continue
		}
		p.judge(s, overlaps[d.Path], forward)
	}
	for _, s := range p.steps {
		if s.status == Pending && s.to.IsFile() && s.to.Size > 0 && p.holders[s.to.Slot] == nil && !isSaved(s.to) {
			s.status, s.reason = Unsaved, unsaved(s.to)
		}
		if !forward {
			p.judgeInGitDir(s)
		}
	}
	p.keepObjects()
	// Leaving one path can be the reason to leave another.
	for again := true; again; {
		again = p.needParents()
		again = p.holdNewNames() || again
		again = p.keepFullFolders() || again
	}
	return p
}

func (p *plan) judge(s *step, overlapping string, forward bool) {
	isFrom := p.holds(s.Path, s.now, s.from)
	if s.refreshed() && (!s.now.Untouched(s.from) || s.Shared || overlapping != "") {
		s.status = Already // Whatever it holds now is none of this run's doing.
		return
	}
	switch {
	case isFrom && s.from.IsFile():
		p.holders[s.from.Slot] = s
	case !isFrom && p.holds(s.Path, s.now, s.to):
		if s.status = Already; s.to.IsFile() {
			p.holders[s.to.Slot] = s
		}
		return
	}
	switch {
	case s.Unknown:
		s.status, s.reason = Changed, unknownEnd
	case !isFrom && (s.now.Exists || !s.inTwoSteps()):
		s.status, s.reason = Changed, "it has changed since the run"
		if forward {
			s.reason = "it has changed since"
		}
	case overlapping != "" && !s.OnlyFolder() && !forward:
		s.status, s.reason = Changed, "run "+overlapping+" changed it too, at the same time"
	case s.Shared && !forward:
		s.status, s.reason = Changed, sharedPath
	}
}

func (p *plan) leavesAny() bool {
	return slices.ContainsFunc(p.steps, func(s *step) bool { return s.status.Left() })
}

// needParents leaves the paths that have no folder to go back into.
func (p *plan) needParents() (more bool) {
	defer p.present.Close()
	for _, s := range p.steps {
		if s.status != Pending || s.now.Exists {
			continue
		}
		dir := filepath.Dir(s.Path)
		if parent := p.byPath[dir]; parent != nil && parent.status == Pending && parent.to.Mode.IsDir() {
			continue
		}
		if now, err := p.present.State(dir); err != nil || !now.Mode.IsDir() {
			s.status, s.reason, more = Changed, journal.Relative(p.workspace, dir)+" is no longer a folder", true
		}
	}
	return more
}

// holdNewNames leaves the new name of a file whose old name is not put back.
func (p *plan) holdNewNames() (more bool) {
	origins := map[string]*step{}
	for _, s := range p.steps {
		if s.status.Left() && s.to.IsFile() && s.to.Size > 0 {
			origins[s.to.Slot] = s
		}
	}
	for _, s := range p.steps {
		if origin := origins[s.from.Slot]; origin != nil && s.status == Pending && s.from.IsFile() && s.to.Slot != s.from.Slot {
			s.status, s.reason, more = Held, "it may be the last copy of "+journal.Relative(p.workspace, origin.Path), true
		}
	}
	return more
}

// keepFullFolders leaves the folders that would not be emptied.
func (p *plan) keepFullFolders() (more bool) {
	for _, s := range slices.Backward(p.steps) {
		if s.status != Pending || !s.now.Mode.IsDir() || s.to.Mode.IsDir() {
			continue
		}
		entries, _ := journal.Names(s.Path) // A folder that cannot be listed is found out when its removal fails.
		for _, entry := range entries {
			child := p.byPath[filepath.Join(s.Path, entry.Name())]
			if entry.Name() == tempName || child != nil && child.status == Pending {
				continue
			}
			s.status, s.reason, more = Kept, "the folder still holds "+entry.Name(), true
			if s.to.Exists {
				s.status = Changed
			}
			break
		}
	}
	return more
}
