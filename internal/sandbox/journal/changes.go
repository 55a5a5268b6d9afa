package journal

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
)

// ChangesFile is the name of the list of changes in a run's folder. It is a
// version line and then the deltas, sorted by path, in Go's gob encoding, which
// keeps names that are not UTF-8.
const ChangesFile = "changes"

const changesHeader = "remit changes %d\n"

// EncodeChanges returns the contents of a [ChangesFile].
func EncodeChanges(deltas []Delta) ([]byte, error) {
	list := bytes.NewBuffer(fmt.Appendf(nil, changesHeader, version))
	if len(deltas) == 0 {
		return list.Bytes(), nil // Most runs are spared the encoder's start.
	}
	err := gob.NewEncoder(list).Encode(deltas)
	return list.Bytes(), err
}

// ReadChanges returns the changes that are listed in a run's folder.
func ReadChanges(folder string) ([]Delta, error) {
	f, err := os.Open(filepath.Join(folder, ChangesFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	list := bufio.NewReader(f)
	var found int
	if _, err := fmt.Fscanf(list, changesHeader, &found); err != nil {
		return nil, fmt.Errorf("%s is damaged: it has no version line", f.Name())
	}
	if found > version {
		return nil, newerError(f.Name(), found)
	}
	if _, err := list.Peek(1); err != nil {
		return nil, nil
	}
	var deltas []Delta
	if err := gob.NewDecoder(list).Decode(&deltas); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", f.Name(), err)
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
