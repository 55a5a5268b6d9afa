package journal

import (
	"os"
	"slices"

	"github.com/remit/remit/internal/base/record"
)

// Blocks is where a run met the sandbox.
type Blocks struct {
	// List holds the first 1,000 targets, in order of first occurrence, and Omitted counts the attempts on others.
	List    []record.Block
	Omitted int
	// Unlinked holds the files that became copies before a change, as they had a name that the command may not change.
	Unlinked []string
}

// ReadBlocks adds up what all writers have written to notes.
func ReadBlocks(notes *os.File) (Blocks, error) {
	var (
		found Blocks
		order []*record.Block
	)
	byKey := map[blockKey]*record.Block{}
	err := eachEntry(notes, func(line string) {
		var b record.Block
		switch {
		case scan(line, blockFormat, &b.Kind, &b.Target, &b.Restriction, &b.Need, &b.Count):
			key := blockKey{b.Kind, b.Target}
			if byKey[key] == nil {
				byKey[key], order = &b, append(order, &b)
			} else {
				byKey[key].Count += b.Count
			}
		case scan(line, retractFormat, &b.Kind, &b.Target):
			key := blockKey{b.Kind, b.Target}
			order = slices.DeleteFunc(order, func(known *record.Block) bool { return known == byKey[key] })
			delete(byKey, key)
		case scan(line, omittedFormat, &b.Count):
			found.Omitted += b.Count
		case scan(line, unlinkedFormat, &b.Target) && len(found.Unlinked) < maxTargets:
			found.Unlinked = append(found.Unlinked, b.Target)
		}
	})
	for _, b := range order {
		if len(found.List) < maxTargets {
			found.List = append(found.List, *b)
		} else {
			found.Omitted += b.Count
		}
	}
	return found, err
}
