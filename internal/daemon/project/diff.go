package project

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/daemon/taskdiff"
	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox/layout"
)

// A Diff is how a project's head differs from its base.
type Diff struct {
	// Files has every changed path, in order, and patches within [taskdiff.MaxPatches].
	Files []undo.FileDiff
	// Tree is the ID of the head's tree.
	Tree string
	// Patch holds every change, binary ones too, for git apply.
	Patch []byte
}

// Diff compares c.Head with its latest base. This machine must have c.Base from
// [Manager.Fetch] or [Manager.Checkout]. A patch over [MaxPatch] is an error.
func (m Manager) Diff(ctx context.Context, id string, c Commits) (Diff, error) {
	s, c, err := m.openAt(ctx, id, c, nil)
	if err != nil {
		return Diff{}, err
	}
	defer s.close()
	var d Diff
	if d.Tree, err = s.git(ctx, "rev-parse", "--verify", c.Head+"^{tree}"); err != nil {
		return Diff{}, err
	}
	d.Patch, err = s.run(ctx, command{limit: MaxPatch, args: []string{"diff-tree", "-r", "--no-renames", "--patch", "--binary", "--no-ext-diff", "--no-textconv", c.start(), c.Head}})
	if errors.Is(err, errTooLarge) {
		return Diff{}, fmt.Errorf("the project's diff is over %d MiB: take the large files out of its work", MaxPatch>>20)
	} else if err != nil {
		return Diff{}, err
	}
	out, err := s.run(ctx, command{args: []string{"diff-tree", "-r", "--no-renames", "-z", "--name-status", c.start(), c.Head}})
	if err != nil {
		return Diff{}, err
	}
	d.describe(fields(out))
	return d, nil
}

// describe shares Patch out among changes, which holds each one's status and then its path.
func (d *Diff) describe(changes []string) {
	rest := d.Patch
	for i := range len(changes) / 2 {
		file := undo.FileDiff{Path: changes[2*i+1], Change: record.Modified}
		end := sectionLength(rest)
		switch changes[2*i] {
		case "A":
			file.Change = record.Created
		case "D":
			file.Change = record.Deleted
		case "T": // git tells a change of type as a deletion and a creation.
			end += sectionLength(rest[end:])
		}
		patch := rest[:end]
		rest = rest[end:]
		if layout.IsSettings(file.Path) {
			file.AddNote("a protected path: once merged, it can make code run outside a sandbox")
		}
		if bytes.Contains(patch, []byte("\nGIT binary patch\n")) || undo.IsBinary(patch) {
			file.AddNote("binary; " + string(file.Change))
		} else {
			file.Append(string(patch))
		}
		d.Files = append(d.Files, file)
	}
	taskdiff.Fit(d.Files, taskdiff.MaxPatches, "past the diff's size limit")
}

// sectionLength finds the next file's header, which no line of a hunk can pass for.
func sectionLength(patch []byte) int {
	if i := bytes.Index(patch, []byte("\ndiff --git ")); i >= 0 {
		return i + 1
	}
	return len(patch)
}
