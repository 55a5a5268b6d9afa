package journal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/wire"
)

// ChangesFile is the name of the list of changes in a run's folder. It is a version
// line and then the deltas, sorted by path, in CBOR, which keeps names that are not UTF-8.
const ChangesFile = "changes"

const changesHeader = "remit changes %d\n"

// EncodeChanges returns the contents of a [ChangesFile].
func EncodeChanges(deltas []Delta) ([]byte, error) {
	list := fmt.Appendf(nil, changesHeader, version)
	if len(deltas) == 0 {
		return list, nil // Most runs are spared the encoder's start.
	}
	encoded, err := wire.Marshal(deltas)
	return append(list, encoded...), err
}

// ReadChanges returns the changes that are listed in a run's folder.
func ReadChanges(folder string) ([]Delta, error) {
	path := filepath.Join(folder, ChangesFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	list := bytes.NewBuffer(data)
	var found int
	if _, err := fmt.Fscanf(list, changesHeader, &found); err != nil {
		return nil, fmt.Errorf("%s is damaged: it has no version line", path)
	}
	if found > version {
		return nil, newerError(path, found)
	}
	if list.Len() == 0 {
		return nil, nil
	}
	var deltas []Delta
	if err := wire.Unmarshal(list.Bytes(), &deltas); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return deltas, nil
}

// Changes tells sorted deltas as a record does, relative to workspace. A folder
// is listed only if nothing beneath it is, unless its type or mode changed.
func Changes(deltas []Delta, workspace string) []record.Change {
	var changes []record.Change
	holdsChange := map[string]bool{}
	// In reverse order, what is beneath a folder comes before it.
	for _, d := range slices.Backward(deltas) {
		if d.OnlyFolder() && d.Kind() != record.Modified && holdsChange[d.Path] {
			continue
		}
		for dir := filepath.Dir(d.Path); !holdsChange[dir]; dir = filepath.Dir(dir) {
			holdsChange[dir] = true
		}
		changes = append(changes, record.Change{Path: Relative(workspace, d.Path), Change: d.Kind()})
	}
	slices.Reverse(changes)
	slices.SortFunc(changes, func(a, b record.Change) int { return strings.Compare(a.Path, b.Path) })
	return changes
}

// Relative returns the absolute path as seen from workspace.
func Relative(workspace, path string) string {
	if relative, inside := strings.CutPrefix(path, workspace+"/"); inside {
		return relative
	}
	if relative, err := filepath.Rel(workspace, path); err == nil {
		return relative
	}
	return path
}
