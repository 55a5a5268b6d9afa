package gate

import (
	"errors"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate/undo"
)

// PruneRecords removes the records from before a time, with what was kept to undo them, and counts them.
func PruneRecords(dirs state.Dirs, before time.Time, dryRun bool) (int, error) {
	ids, err := record.OpenLog(dirs.State).Prune(before, dryRun)
	for i := 0; i < len(ids) && !dryRun; i++ {
		err = errors.Join(err, safefile.RemoveAll(undo.Folder(dirs.State, ids[i])))
	}
	return len(ids), err
}
