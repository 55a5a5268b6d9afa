package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/daemon/taskdiff"
	"github.com/remit/remit/internal/gate"
)

// maxOutputs bounds a task's output files together, in bytes.
const maxOutputs = 16 << 20

// measured is a task's work after an attempt.
type measured struct {
	work    api.Work
	diff    api.Diff
	outputs map[string][]byte
	// A task in a folder has changes, and a project a snapshot.
	changes  *taskdiff.Changes
	snapshot *snapshot
	// stopped names what the task left git in the middle of, such as a rebase.
	stopped string
}

// measure returns the work after an attempt.
func (r *run) measure(g *gate.Gate, report *agent.Report) (*measured, error) {
	m := &measured{outputs: map[string][]byte{}, work: api.Work{
		Attempt: r.task.Attempts, FollowUps: len(r.input.FollowUps), Result: report.Result, Output: report.Output, Outputs: []api.Output{},
		Verification: report.Verification, Gaps: gapsOf(report),
	}}
	if err := m.readOutputs(report, r.def.Outputs); err != nil {
		return nil, err
	}
	if r.task.Project != "" {
		if err := r.snapshot(m); err != nil {
			return nil, err // The task stays unmeasured, as its clone has work that is in no commit.
		}
		return m, nil
	}
	records := allRecords(report)
	// A command that outlived its daemon may have been logged only by now.
	if r.resumesUnmeasured() {
		recovered, err := r.d.recoverRecords(r.held, r.task, r.began)
		if err != nil {
			return nil, err
		}
		records = append(recovered, records...)
	}
	if err := r.measureFolder(r.held, m, g, records, report); err != nil {
		return nil, err
	}
	return m, nil
}

// gapsOf leaves out the advice to approve a request, which is withdrawn once the run has ended.
func gapsOf(report *agent.Report) []string {
	gaps := append([]string{}, report.Gaps...)
	for _, rec := range report.Records {
		for i := 0; i < len(gaps) && rec.Approval != nil; i++ {
			gaps[i] = strings.TrimSuffix(gaps[i], "; remit approve "+rec.Approval.Request)
		}
	}
	return gaps
}

// resumesUnmeasured reports whether an earlier run left changes in the folder that nothing has measured.
func (r *run) resumesUnmeasured() bool {
	return r.task.Project == "" && !r.task.Unmeasured.Equal(r.began)
}

// measureFolder adds records to the task's changes. Those of an interrupted run have no report to say which are the agent's.
func (r *run) measureFolder(ctx context.Context, m *measured, g *gate.Gate, records []*record.Record, report *agent.Report) (err error) {
	v := r.d.db.Read(ctx)
	err = r.d.retry(ctx, func() (err error) {
		m.changes, err = loadChanges(v, r.task)
		return err
	})
	if err != nil {
		return err
	}
	m.changes.Add(ctx, g, records, &r.texts, func(rec *record.Record) bool {
		if report != nil && !rec.Started.Before(r.began) {
			return slices.Contains(report.CheckRecords, rec.ID)
		}
		return rec.Action.Script != "" && (rec.Action.Script == r.def.Setup || rec.Action.Script == r.def.Verify)
	})
	m.diff, m.stopped = m.changes.Diff(), m.changes.Stopped()
	m.work.Partial = r.task.LostRun || m.changes.HasUnknown()
	if m.work.Partial {
		m.work.Gaps = append(m.work.Gaps, "the diff may lack changes: not all of an interrupted run's records could be read on this machine")
	}
	foreign := m.changes.Between()
	if r.author.Reviewer == "" { // Otherwise these are looked for at the verdict.
		foreign = append(foreign, m.changes.Since(g.Workspace)...)
	}
	err = r.d.retry(ctx, func() (err error) {
		m.work.Others, err = r.d.nameOthers(v, r.task, g.Workspace, foreign)
		return err
	})
	return cmp.Or(err, m.setDigest(m.changes.Digest()))
}

// loadChanges returns what a task's measured attempts changed in its folder.
func loadChanges(v store.View, t *store.Task) (*taskdiff.Changes, error) {
	data, err := v.AttachmentOrNil(t.ID, changesFile)
	if err != nil {
		return nil, err
	}
	changes, err := taskdiff.Load(data)
	if err != nil {
		return nil, invalid("%v", err)
	}
	var earlier api.Diff
	if data == nil {
		err = v.LoadJSON(t.ID, diffFile, &earlier)
		changes.Earlier = earlier.Files
	}
	return changes, err
}

func allRecords(report *agent.Report) []*record.Record {
	records := slices.Clone(report.Records)
	for _, sub := range report.Subagents {
		records = append(records, allRecords(sub)...)
	}
	return records
}

// readOutputs reads the files that the report vouches for. No command runs any more, but one may have left a link.
func (m *measured) readOutputs(report *agent.Report, names []string) error {
	if len(report.Outputs) == 0 {
		return nil
	}
	root, err := os.OpenRoot(report.OutputDir())
	if err != nil {
		return err
	}
	defer root.Close()
	room := int64(maxOutputs)
	for _, name := range names {
		if !slices.Contains(report.Outputs, filepath.Join(root.Name(), name)) {
			continue
		}
		file, err := safefile.OpenIn(root, name)
		if err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(file, room+1))
		file.Close()
		if err != nil {
			return err
		}
		room -= int64(len(data))
		if room < 0 {
			return fmt.Errorf("the outputs are over %d MiB: keep large results in the workspace", maxOutputs>>20)
		}
		m.outputs[name] = data
		m.work.Outputs = append(m.work.Outputs, api.Output{Name: name, Size: len(data), Digest: digest(data)})
	}
	return nil
}

// setDigest gives the work its digest, from that of its files.
func (m *measured) setDigest(files string) error {
	w := &m.work
	covered, err := json.Marshal([]any{files, w.Result, w.Output, w.Outputs})
	w.Digest, w.FilesChanged = digest(covered), m.diff.Count()
	return err
}

// save does nothing if nothing was measured.
func (m *measured) save(tx *store.Tx, t *store.Task) error {
	if m == nil {
		return nil
	}
	t.Unmeasured, t.Interrupted = time.Time{}, false
	for name, data := range m.outputs {
		if err := tx.Attach(t.ID, outputPrefix+name, data); err != nil {
			return err
		}
	}
	if m.diff.Count()+m.diff.Checks.Count() > 0 || m.stopped != "" || t.Runs > 1 {
		if err := m.saveFiles(tx, t); err != nil {
			return err
		}
	}
	return cmp.Or(m.snapshot.save(tx, t), tx.AttachJSON(t.ID, workFile, m.work))
}

func (m *measured) saveFiles(tx *store.Tx, t *store.Task) error {
	if err := tx.AttachJSON(t.ID, diffFile, m.diff); err != nil || m.changes == nil {
		return err
	}
	changes, err := m.changes.Marshal()
	if err != nil {
		return err
	}
	return tx.Attach(t.ID, changesFile, changes)
}
