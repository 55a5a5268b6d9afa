// Package taskdiff tells what a task changed in its folder, from the records of its own commands.
//
// Give [Changes.Add] the records of each attempt, and store [Changes.Marshal]: undo data stays
// on one machine and expires, and a task must outlast both. [Changes.Diff] is then the task's
// work, whatever else happens to the files, and [Changes.Since] says what did.
package taskdiff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"

	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox/journal"
)

const formatVersion = 1

// Changes holds a task's edits. Its zero value has none.
type Changes struct {
	Version int `json:"version"`
	// Edits are in order of path, and then of time.
	Edits []*edit `json:"edits,omitempty"`
	// Records holds the IDs of those that Edits were taken from.
	Records []string `json:"records,omitempty"`
	// Began holds the paths of the [stoppedSigns] that the task's commands left.
	Began []string `json:"began,omitempty"`
	// Earlier is the diff of the attempts that a release without this format measured.
	Earlier []undo.FileDiff `json:"earlier,omitempty"`
}

// An edit is what one command, or several in a row, did to a path.
type edit struct {
	// Path is relative to the folder, and need not be UTF-8.
	Path   []byte  `json:"path"`
	Before version `json:"before"`
	After  version `json:"after"`
	// Start and End are those of its commands, in Unix nanoseconds.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Check is set if the setup or the verification made it, and not the agent.
	Check bool `json:"check,omitempty"`
	// Shared is set if something else changed the path while the command ran.
	Shared bool `json:"shared,omitempty"`
	// Unknown is set if only the kind of change is known.
	Unknown bool `json:"unknown,omitempty"`
	// Attrs is set if the ACL or the attributes changed.
	Attrs bool `json:"attrs,omitempty"`
	// Tracked is set if git tracks the path. IgnoredAs is the topmost folder that git ignores it in, or else the path.
	Tracked   bool   `json:"tracked,omitempty"`
	IgnoredAs string `json:"ignored_as,omitempty"`
}

// A version is what a path held at one moment.
type version struct {
	Exists bool        `json:"exists,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	Size   int64       `json:"size,omitempty"`
	Mtime  int64       `json:"mtime,omitempty"`
	Ctime  int64       `json:"ctime,omitempty"`
	// Sum is a file's SHA-256, where it is known.
	Sum []byte `json:"sum,omitempty"`
	// Text is a link's target, or a file's contents unless Withheld says why not.
	Text     []byte `json:"text,omitempty"`
	Withheld string `json:"withheld,omitempty"`

	// read is set until the contents have been read.
	read func() ([]byte, bool)
}

func versionOf(s journal.State) version {
	v := version{Exists: s.Exists, Mode: s.Mode, Text: []byte(s.Link)}
	if s.IsFile() {
		v.Size, v.Mtime, v.Ctime, v.Sum = s.Size, s.Mtime, s.Ctime, []byte(s.Sum)
	}
	return v
}

func (v version) isFile() bool { return v.Exists && v.Mode.IsRegular() }

func (v version) state() journal.State {
	s := journal.State{Exists: v.Exists, Mode: v.Mode, Size: v.Size}
	if s.IsLink() {
		s.Link = string(v.Text)
	}
	return s
}

// same compares by time only the files whose contents are not known.
func (v version) same(other version) bool {
	switch {
	case v.state() != other.state():
		return false
	case v.Size == 0:
		return true
	case len(v.Sum) > 0 && len(other.Sum) > 0:
		return bytes.Equal(v.Sum, other.Sum)
	}
	return v.Mtime == other.Mtime
}

// Load reads what [Changes.Marshal] wrote. No data gives no changes.
func Load(data []byte) (*Changes, error) {
	c := &Changes{Version: formatVersion}
	if len(data) == 0 {
		return c, nil
	}
	err := json.Unmarshal(data, c)
	if c.Version != formatVersion {
		return nil, fmt.Errorf("the task's changes have version %d, and this remitd reads %d: upgrade it", c.Version, formatVersion)
	} else if err != nil || slices.Contains(c.Edits, nil) {
		return nil, fmt.Errorf("the task's changes are damaged: %w", cmp.Or(err, fs.ErrInvalid))
	}
	return c, nil
}

// Marshal returns the changes as JSON.
func (c *Changes) Marshal() ([]byte, error) {
	c.Version = formatVersion
	return json.Marshal(c)
}

// join sorts edits, and makes one of those that follow each other with nothing in between. Commands
// that ran at the same time cannot be told apart, so theirs become one too. What came to nothing is dropped.
func join(edits []*edit) []*edit {
	slices.SortStableFunc(edits, func(a, b *edit) int { return cmp.Or(bytes.Compare(a.Path, b.Path), cmp.Compare(a.Start, b.Start)) })
	var joined []*edit
	for _, next := range edits {
		last := new(edit)
		if len(joined) > 0 {
			last = joined[len(joined)-1]
		}
		continues, overlaps := last.After.same(next.Before), next.Start < last.End
		if !bytes.Equal(last.Path, next.Path) || last.Unknown || next.Unknown || !overlaps && (!continues || last.Check != next.Check) {
			joined = append(joined, next)
			continue
		}
		switch {
		case !continues && next.After.same(last.Before): // The command that started later wrote first.
			last.Before = next.Before
		case continues && !last.Shared || next.End >= last.End:
			last.After = next.After
		}
		last.End = max(last.End, next.End)
		last.Shared = !overlaps && (last.Shared || next.Shared)
		last.Check, last.Attrs = last.Check && next.Check, last.Attrs || next.Attrs
		last.Tracked, last.IgnoredAs = next.Tracked, next.IgnoredAs
	}
	return slices.DeleteFunc(joined, func(e *edit) bool { return !e.Unknown && !e.Attrs && e.Before.same(e.After) })
}

// splitChecks takes the agent's edits out of a setup's, whose record lasts as long as its services do.
func splitChecks(edits []*edit) []*edit {
	own := map[string][]*edit{}
	for _, e := range edits {
		if !e.Check && !e.Unknown {
			own[string(e.Path)] = append(own[string(e.Path)], e)
		}
	}
	for _, check := range edits {
		during := slices.DeleteFunc(slices.Clone(own[string(check.Path)]), func(e *edit) bool { return e.Start < check.Start || e.Start >= check.End })
		if !check.Check || check.Unknown || len(during) == 0 {
			continue
		}
		slices.SortFunc(during, func(a, b *edit) int { return cmp.Compare(a.Start, b.Start) })
		first, last := during[0], during[len(during)-1]
		check.Shared = false
		later := *check
		later.Before, later.Start = last.After, last.End
		if !slices.ContainsFunc(during, func(e *edit) bool { return e.Before.same(later.After) }) {
			edits = append(edits, &later)
		}
		check.After, check.End = first.Before, first.Start
		if slices.ContainsFunc(during, func(e *edit) bool { return e.After.same(check.Before) }) {
			check.Before = check.After // It wrote only after the agent.
		}
	}
	return edits
}

// byPath returns the edits of each path.
func byPath(edits []*edit) (groups [][]*edit) {
	for i, e := range edits {
		if i == 0 || !bytes.Equal(edits[i-1].Path, e.Path) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], e)
	}
	return groups
}
