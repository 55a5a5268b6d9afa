package gate

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox"
)

const (
	editTool = "Edit"
	// editPause is how long after the last new path a record of edits ends.
	editPause = 500 * time.Millisecond
)

// edits turns the changes that a guest's own process makes into actions with
// records. One record for its whole run would overlap each of its commands,
// and none of them could then be undone.
type edits struct {
	gate     *Gate
	asking   Asking
	recorded func(*record.Record)

	mu   sync.Mutex
	open *editRecord
	// drafts holds, for a file, the new one that is to replace it.
	drafts map[string]string
	// deciding counts the paths that wait for an answer.
	deciding int
	stopped  bool
	err      error
}

// An editRecord is one that is being written.
type editRecord struct {
	*record.Record
	files *runFiles
	init  sandbox.EditRecorder
	pause *time.Timer
	// permitted spares a path a second question, as init asks again once a record has begun.
	permitted map[string]bool
}

func (e *edits) start(g *Gate, asking Asking, recorded func(*record.Record)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.gate, e.asking, e.recorded, e.drafts = g, asking, recorded, map[string]string{}
}

func (e *edits) action(path string) action.Action {
	return action.Action{Argv: []string{editTool}, Tool: &action.Tool{Name: editTool, Kind: "edit", Subject: path}, Cwd: e.gate.Workspace}
}

// permit is [sandbox.Host.MayEdit].
func (e *edits) permit(ctx context.Context, path string, init sandbox.EditRecorder) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.open != nil && e.open.permitted[path] {
		return true
	}
	var asked *record.Record
	var err error
	if !e.takeDraft(path) {
		asking := e.asking
		asking.Input = e.draftDiff(path)
		e.deciding++
		e.mu.Unlock()
		asked, err = e.gate.Permit(ctx, e.action(path), Streams{Asking: asking})
		e.mu.Lock()
		e.deciding--
	}
	if asked != nil && asked.Outcome != record.Succeeded {
		e.recorded(asked)
		return false
	}
	if err == nil && e.open == nil && !e.stopped {
		err = e.begin(path, init)
	}
	if err != nil || e.stopped {
		e.err = cmp.Or(e.err, err)
		return false
	}
	if asked != nil {
		e.open.Decision, e.open.Approval = asked.Decision, asked.Approval
	}
	e.open.permitted[path] = true
	e.open.pause.Reset(editPause)
	return true
}

func (e *edits) begin(path string, init sandbox.EditRecorder) error {
	rec, err := e.gate.begin(e.action(path), Setup{})
	if err != nil {
		return err
	}
	rec.Isolation.Level = record.Full
	files, err := createRunFiles(e.gate.dirs, rec, false)
	if err != nil {
		return err
	}
	if err := init.BeginEdits(files.notes, files.folder); err != nil {
		files.remove(false)
		return err
	}
	e.open = &editRecord{rec, files, init, time.AfterFunc(editPause, func() { e.end(false) }), map[string]bool{}}
	return nil
}

// end saves the open record, if there is one. Without force, it waits until the edits are over.
func (e *edits) end(force bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.open == nil:
	case (force || e.deciding == 0) && e.open.init.EndEdits(force):
		e.save()
	default:
		e.open.pause.Reset(editPause)
	}
}

// stop saves the last record, which init has ended, and returns the first failure to keep one.
func (e *edits) stop() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stopped = true
	if e.open != nil {
		e.save()
	}
	return e.err
}

func (e *edits) save() {
	rec, files := e.open.Record, e.open.files
	e.open.pause.Stop()
	e.open = nil
	rec.Outcome, rec.Duration = record.Succeeded, time.Since(rec.Started).Milliseconds()
	_, err := files.readInto(rec, time.Now())
	if err == nil && len(rec.Changes) == 0 {
		files.remove(false)
		return
	}
	if len(rec.Changes) > 0 {
		// The first path that was asked about is often a temporary file.
		path := rec.Changes[len(rec.Changes)-1].Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(rec.Workspace, path)
		}
		rec.Action = e.gate.place(e.action(path))
	}
	e.err = cmp.Or(e.err, errors.Join(err, files.finish(rec)))
	e.recorded(rec)
}
