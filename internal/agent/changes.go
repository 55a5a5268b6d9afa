package agent

import (
	"maps"
	"path"
	"slices"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/undo"
)

// netChanges returns what differs after all the actions of the conversation, earlier runs' included, and
// the records that made it so. Where undo no longer has what a run found, it lists too much rather than too little.
func (s *session) netChanges() (changes []record.Change, ids []string) {
	earlier := s.folder.earlier
	ids = slices.Clone(earlier.ChangedBy)
	steps := [][]record.Change{earlier.Changes}
	for _, rec := range s.changing {
		ids, steps = append(ids, rec.ID), append(steps, rec.Changes)
	}
	if len(earlier.ChangedBy) == 0 && len(earlier.Changes) > 0 {
		return foldChanges(steps), nil
	}
	if len(s.changing) == 0 {
		return earlier.Changes, ids
	}
	stateDir := s.gate.Dirs().State
	var records []*record.Record
	for _, id := range earlier.ChangedBy {
		rec, err := record.OpenLog(stateDir).Get(id)
		if err != nil {
			return foldChanges(steps), ids
		}
		records = append(records, rec)
	}
	run, err := undo.Open(stateDir, append(records, s.changing...)...)
	if err != nil {
		return foldChanges(steps), ids
	}
	defer run.Close()
	return run.Changes(), ids
}

// foldChanges knows only the kinds of change, so a file that was changed back stays listed.
func foldChanges(steps [][]record.Change) []record.Change {
	net := map[string]record.ChangeKind{}
	for _, step := range steps {
		for _, c := range step {
			switch earlier := net[c.Path]; {
			case earlier == record.Created && c.Change == record.Deleted:
				delete(net, c.Path)
			case earlier == record.Deleted && c.Change == record.Created:
				net[c.Path] = record.Modified
			case earlier != record.Created:
				net[c.Path] = c.Change
			}
			// A new folder was listed only while it was empty.
			for dir := path.Dir(c.Path); dir != path.Dir(dir); dir = path.Dir(dir) {
				if net[dir] == record.Created {
					delete(net, dir)
				}
			}
		}
	}
	var changes []record.Change
	for _, name := range slices.Sorted(maps.Keys(net)) {
		changes = append(changes, record.Change{Path: name, Change: net[name]})
	}
	return changes
}
