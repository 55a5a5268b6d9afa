package changeset

import (
	"fmt"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/undo"
)

// Text joins files into one patch in git's format. What a patch cannot tell is
// in a line of the form "# path: note", which git passes over.
func Text(files []undo.FileDiff) string {
	var text strings.Builder
	for _, d := range files {
		if d.Note != "" {
			fmt.Fprintf(&text, "# %s: %s\n", undo.Quote(d.Path), d.Note)
		}
		text.WriteString(d.Patch)
	}
	return text.String()
}

// describe gives a patch of at most room bytes.
func (c change) describe(hidden bool, room int) undo.FileDiff {
	d := undo.FileDiff{Path: c.name, Change: c.Kind()}
	if c.origin.Unknown {
		d.Change = record.Modified
		if !c.After.Exists {
			d.Change = record.Deleted
		}
	}
	switch {
	case hidden:
		d.Note = string(d.Change) + "; the policy hides its contents"
	case c.Unknown:
		d.Note = "it cannot be examined"
	case !c.origin.Unknown:
		return c.compare(room)
	case !c.After.Exists:
		d.Note = "absent; its earlier state is not known"
	case c.After.Mode.IsDir():
		d.Note = "this folder changed unseen, and may have lost entries"
	default:
		whole := c.compare(room)
		d.Patch, d.Added = whole.Patch, whole.Added
		d.Note = "its earlier state is not known, so it is shown as new"
		if whole.Note != "" {
			d.Note += ": " + whole.Note
		}
	}
	return d
}

func (c change) compare(room int) undo.FileDiff {
	before, after, obstacle := c.texts()
	d := undo.Describe(c.name, c.Delta, before, after, obstacle)
	if len(d.Patch) > room {
		return undo.Describe(c.name, c.Delta, nil, nil, fmt.Sprintf("past the diff's %d MiB", MaxPatches>>20))
	}
	return d
}

// texts returns both sides, or why they cannot be shown.
func (c change) texts() (before, after []byte, obstacle string) {
	before, after = c.origin.Link, []byte(c.After.Link)
	if isFile(c.Before) {
		switch before = c.origin.Text; {
		case c.origin.Binary:
			return nil, nil, "binary"
		case int64(len(before)) != c.Before.Size:
			return nil, nil, "the earlier contents were not kept"
		}
	}
	if isFile(c.After) {
		if c.After.Size > MaxPatches {
			return nil, nil, fmt.Sprintf("over %d MiB", MaxPatches>>20)
		}
		var ok bool
		if after, ok = c.contents(); !ok {
			return nil, nil, "it cannot be read, or is being written"
		}
	}
	return before, after, ""
}
