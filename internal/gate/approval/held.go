package approval

import (
	"fmt"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/undo"
)

// maxDiff is the most of a diff that a request holds, in bytes.
const maxDiff = 256 << 10

// Held is the changes that a run made to protected paths. Approving the request makes them, and runs nothing.
type Held struct {
	// Run is the ID of its record.
	Run     string          `json:"run"`
	Changes []record.Change `json:"changes"`
	// Diff holds the lines of the patch.
	Diff []string `json:"diff"`
	// Whole is set if the rest of the run is put back until the request is approved.
	Whole bool `json:"whole,omitempty"`
}

// HeldIn returns what was held in rec's run.
func HeldIn(stateDir string, rec *record.Record, whole bool) (*Held, error) {
	run, err := undo.OpenHeld(stateDir, rec)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	held, room := &Held{Run: rec.ID, Changes: rec.Held, Whole: whole}, maxDiff
	for d := range run.Diff() {
		if room -= len(d.Patch) + len(d.Path); room < 0 {
			held.Diff = append(held.Diff, fmt.Sprintf("# The rest is over %d KiB. Before you approve, read it with: remit diff --held %s", maxDiff>>10, rec.ID))
			break
		}
		if d.Note != "" {
			held.Diff = append(held.Diff, fmt.Sprintf("# %s %s: %s", d.Change, undo.Quote(d.Path), d.Note))
		}
		for line := range strings.Lines(d.Patch) {
			held.Diff = append(held.Diff, strings.TrimSuffix(line, "\n"))
		}
	}
	return held, nil
}

// ApplyHeld makes the changes of a request for held ones that has just been granted, which spends it.
// It does nothing for any other. After an error the answer must not be stored.
func (r *Request) ApplyHeld(stateDir string) error {
	if r.Held == nil || r.State != Granted {
		return nil
	}
	// The record is not in the log while its run waits for the answer.
	log := record.OpenLog(stateDir)
	rec, notLogged := log.Get(r.Held.Run)
	if notLogged != nil {
		rec = &record.Record{ID: r.Held.Run, Workspace: r.Workspace, Started: r.Created, Held: r.Held.Changes}
	}
	if err := undo.Approve(stateDir, rec, r.Held.Whole); err != nil {
		return err
	}
	r.State = Used
	if notLogged == nil {
		rec.Approval, rec.Next = r.Summary(), nil
		NoteApplied(stateDir, rec)
		_ = log.Save(rec) // The request says what became of it.
	}
	return nil
}

// NoteApplied adds to rec's changes those that were held and have been made.
func NoteApplied(stateDir string, rec *record.Record) {
	rec.PutBack, rec.Changes = false, append(rec.Changes, rec.Held...)
	if rec.Undo == nil {
		rec.Undo = &record.Undo{Status: "full"}
	}
	if run, err := undo.Open(stateDir, rec); err == nil {
		defer run.Close()
		rec.Changes = run.Changes()
	}
}
