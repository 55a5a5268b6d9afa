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
	"time"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/changeset"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/undo"
)

// maxOutputs bounds a task's output files together, in bytes.
const maxOutputs = 16 << 20

// measured is a task's work as its folder shows it now.
type measured struct {
	work     api.Work
	diff     changeset.Diff
	baseline *changeset.Baseline
	outputs  map[string][]byte
	snapshot *snapshot
	// drifted is set if it replaces the work of the same attempt.
	drifted bool
}

// measure returns the work after an attempt.
func (r *run) measure(g *gate.Gate, report *agent.Report, since time.Time) (*measured, error) {
	m := &measured{baseline: r.past.baseline, outputs: map[string][]byte{}, work: api.Work{
		Attempt: r.task.Attempts, FollowUps: len(r.input.FollowUps), Result: report.Result, Output: report.Output, Outputs: []api.Output{},
		Verification: report.Verification, Gaps: append([]string{}, report.Gaps...),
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
	stateDir, afterCrash := r.d.dirs.State, !r.task.Unmeasured.Equal(r.began)
	if afterCrash {
		since = r.task.Unmeasured
		if err := cmp.Or(gate.Recover(r.d.dirs), m.baseline.Recover(stateDir, g.Workspace, since)); err != nil {
			return nil, err
		}
	}
	if err := m.baseline.Absorb(stateDir, g.Workspace, allRecords(report)); err != nil {
		return nil, err
	}
	// Records can miss a change, and a reviewer must not.
	if wrote := r.task.Writes || r.task.Workspace == ""; wrote && (afterCrash || r.author.Reviewer != "") {
		if err := m.baseline.Sweep(g.Workspace, since); err != nil {
			return nil, err
		}
	}
	return m, m.look(g)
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

// look takes the diff of a folder.
func (m *measured) look(g *gate.Gate) (err error) {
	if m.diff, err = m.baseline.Measure(g.Workspace, g.Hides()); err != nil {
		return err
	}
	return m.setDigest()
}

// setDigest gives the work its digest.
func (m *measured) setDigest() error {
	w := &m.work
	covered, err := json.Marshal([]any{m.diff.Digest, w.Result, w.Output, w.Outputs})
	w.Digest, w.FilesChanged = digest(covered), len(m.diff.Files)+m.diff.Omitted
	return err
}

// save does nothing if nothing was measured.
func (m *measured) save(tx *store.Tx, t *store.Task) error {
	if m == nil {
		return nil
	}
	t.Unmeasured = time.Time{}
	for name, data := range m.outputs {
		if err := tx.Attach(t.ID, outputPrefix+name, data); err != nil {
			return err
		}
	}
	if m.work.FilesChanged > 0 || t.Runs > 1 || m.drifted {
		baseline, err := m.baseline.Marshal()
		if err != nil {
			return err
		}
		diff := api.Diff{Files: append([]undo.FileDiff{}, m.diff.Files...), Omitted: m.diff.Omitted}
		if err := cmp.Or(tx.Attach(t.ID, baselineFile, baseline), tx.AttachJSON(t.ID, diffFile, diff)); err != nil {
			return err
		}
	}
	return cmp.Or(m.snapshot.save(tx, t), tx.AttachJSON(t.ID, workFile, m.work))
}

// drift returns the work anew if its files have changed since it was measured, and else nil.
func (d *Dispatcher) drift(t *store.Task, p *past, g *gate.Gate) (*measured, error) {
	if t.Workspace == "" && t.Machine != d.machine {
		return nil, nil // Its own folder is on another machine, where no other task can write.
	}
	m := &measured{work: *p.work, baseline: p.baseline, drifted: true}
	if !t.Unmeasured.IsZero() {
		err := cmp.Or(gate.Recover(d.dirs), m.baseline.Recover(d.dirs.State, g.Workspace, t.Unmeasured), m.baseline.Sweep(g.Workspace, t.Unmeasured))
		if err != nil {
			return nil, err
		}
	}
	if err := m.look(g); err != nil || m.work.Digest == p.work.Digest {
		return nil, err
	}
	m.work.Verification = agent.Verification{Status: agent.NotRun, Reason: "the files have changed since"}
	return m, nil
}

// remeasure brings a task's work up to date before a person's word on it counts.
func (d *Dispatcher) remeasure(ctx context.Context, c Caller, id string) error {
	v := d.db.Read(ctx)
	t, err := c.task(v, id, api.Operator)
	if err != nil || c.run != nil || t.Project != "" || t.State == api.Done || !t.State.AtRest() && t.State != api.InReview {
		return err
	}
	r := &run{d: d, task: t}
	if err := r.past.load(v, t); err != nil || r.past.work == nil {
		return err
	}
	if r.author, err = loadAgent(v, t.Agent); err != nil {
		return err
	}
	var m *measured
	g, err := r.openGate(r.author.Policy, "")
	if err == nil {
		m, err = d.drift(t, &r.past, g)
	}
	if err != nil {
		return conflict("cannot tell whether the files are still as they were: %v", err)
	} else if m == nil {
		return nil
	}
	return d.db.Write(ctx, func(tx *store.Tx) error {
		latest, err := tx.Task(t.ID)
		if err != nil || latest.Runs != t.Runs {
			return cmp.Or(err, conflict("the task %s has moved on: look at it again", t.ID))
		}
		return cmp.Or(m.save(tx, latest), publish(tx, latest))
	})
}
