package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox/journal"
)

// settleHeld asks a person about the changes that were held in a run that has
// ended. Without a yes, it puts the run back if git would be left half-way.
func (g *Gate) settleHeld(ctx context.Context, rec *record.Record, streams Streams) {
	stale := staleForGit(g.dirs.State, rec)
	if len(rec.Held) == 0 {
		g.putBack(rec, stale)
		return
	}
	store := streams.Store
	if store == nil {
		store = g.Approvals()
	}
	req, err := g.heldRequest(rec, streams.Why, stale != "")
	if err == nil {
		req, err = store.Claim(*req)
	}
	if err != nil {
		rec.Outcome, rec.ExitCode = record.Error, record.ExitError
		rec.Error = "the changes to protected paths were not made, and cannot be put to a person: " + oneLine(err)
		g.putBack(rec, stale)
		return
	}
	ended := rec.Outcome == record.Succeeded || rec.Outcome == record.Failed || rec.Outcome == record.Blocked
	if ended {
		err = g.awaitHeld(ctx, store, req, streams)
	}
	refresh := func() bool {
		if now, err := store.Get(req.ID); err == nil {
			req = now
		}
		return req.Scope != ""
	}
	approved := refresh()
	if !approved {
		g.putBack(rec, stale)
		// A yes may have come while the run was being put back.
		approved = refresh() && undo.Approve(g.dirs.State, rec, true) == nil
	}
	rec.Approval = req.Summary()
	if approved {
		approval.NoteApplied(g.dirs.State, rec)
		return
	}
	if err != nil && !errors.Is(err, approval.ErrUnanswered) && rec.Approval.Note == "" {
		rec.Approval.Note = oneLine(err)
	}
	if ended {
		rec.Outcome, rec.ExitCode = record.Held, record.ExitNotPermitted
	}
}

func (g *Gate) awaitHeld(ctx context.Context, store ApprovalStore, req *approval.Request, streams Streams) error {
	approver, err := g.approver(streams.Approver)
	if err != nil {
		return err
	}
	if streams.Waiting != nil {
		streams.Waiting(req)
	}
	waiting, stop := untilSignal(ctx, streams.Signals)
	defer stop()
	return store.Await(waiting, req, approver, time.Now().Add(streams.Wait))
}

func (g *Gate) heldRequest(rec *record.Record, why string, whole bool) (*approval.Request, error) {
	held, err := approval.HeldIn(g.dirs.State, rec, whole)
	if err != nil {
		return nil, err
	}
	req := &approval.Request{
		Session: rec.Session, Workspace: rec.Workspace, Action: rec.Action, Why: why, Held: held, Scopes: []approval.Scope{approval.Once},
		Decision: record.Decision{Effect: record.Ask, Rule: "protected", Source: "built-in", Reason: "these files can make code run outside the sandbox"},
	}
	req.AdminOnly = g.Policy.ReservesAll()
	req.Decision.AdminOnly = req.AdminOnly
	// No other run's answer stands for this one.
	req.Key = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("held "+rec.ID)))
	req.Action.Digest = req.Key
	return req, nil
}

// staleForGit returns a path that was held or blocked although git counts on its change, or "".
func staleForGit(stateDir string, rec *record.Record) string {
	var paths []string
	for _, c := range rec.Held {
		path := filepath.Join(rec.Workspace, c.Path)
		if control, ok := new(gitrepo.Judge).Classify("", path); ok && control.Kind.Sequences() {
			return path
		}
		paths = append(paths, path)
	}
	for _, b := range rec.Blocked {
		if b.Kind == record.Write && fspath.Within(b.Target, rec.Workspace) {
			paths = append(paths, b.Target)
		}
	}
	if len(paths) == 0 || len(rec.Changes) == 0 {
		return ""
	}
	run, err := undo.Open(stateDir, rec)
	if err != nil {
		return "" // The record says why nothing can be put back.
	}
	defer run.Close()
	// git branch -m and git remote rename move refs and their settings together.
	for _, path := range paths {
		if control, _ := new(gitrepo.Judge).Classify("", path); control.Kind == gitrepo.Config && removesRef(run.Deltas(), control.Dir) {
			return path
		}
	}
	// git worktree remove forgets a worktree even if it could not delete it.
	for _, tree := range forgottenWorktrees(run.Deltas()) {
		if i := slices.IndexFunc(paths, func(path string) bool { return fspath.Within(path, tree) }); i >= 0 {
			return paths[i]
		}
	}
	groups := gitrepo.ByWorkTree(paths)
	for _, root := range slices.Sorted(maps.Keys(groups)) {
		if name := changedInIndex(run.Deltas(), root, groups[root]); name != "" {
			return filepath.Join(root, name)
		}
	}
	return ""
}

func forgottenWorktrees(deltas []journal.Delta) (trees []string) {
	for _, d := range deltas {
		if filepath.Base(d.Path) != "gitdir" || !d.Before.IsFile() || d.After.Exists {
			continue
		}
		if dotGit, _ := gitrepo.ReadFile(d.Before.Slot); len(dotGit) > 0 { // What was not saved cannot be put back.
			trees = append(trees, filepath.Dir(string(dotGit)))
		}
	}
	return trees
}

func removesRef(deltas []journal.Delta, gitDir string) bool {
	return slices.ContainsFunc(deltas, func(d journal.Delta) bool {
		return fspath.Within(d.Path, gitDir+"/logs/refs") && d.Before.IsFile() && !d.After.Exists // The log shows a packed ref too.
	})
}

// changedInIndex returns one of names whose entry the deltas changed in the index of the work tree root, or "".
// After a change to the stash, any that git tracks counts.
func changedInIndex(deltas []journal.Delta, root string, names []string) string {
	repo, _ := gitrepo.Open(root)
	if repo == nil {
		return ""
	}
	index, _ := fspath.Resolve(filepath.Join(repo.GitDir, "index"))
	i := slices.IndexFunc(deltas, func(d journal.Delta) bool { return d.Path == index })
	stash, _ := fspath.Resolve(filepath.Join(repo.CommonDir, "logs/refs/stash"))
	stashed := slices.ContainsFunc(deltas, func(d journal.Delta) bool { return d.Path == stash })
	if i < 0 && !stashed {
		return ""
	}
	slices.Sort(names)
	entries := func(file string) map[string]string {
		ids := map[string]string{}
		for entry := range repo.IndexIn(file) {
			if _, wanted := slices.BinarySearch(names, entry.Name); wanted {
				ids[entry.Name] += string(entry.ID)
			}
		}
		return ids
	}
	before, after := entries(index), entries(index)
	if i >= 0 {
		before = entries(deltas[i].Before.Slot)
	}
	for _, name := range names {
		if before[name] != after[name] || stashed && after[name] != "" {
			return name
		}
	}
	return ""
}

// putBack undoes rec's run for the sake of the stale path, if there is one.
func (g *Gate) putBack(rec *record.Record, stale string) {
	if stale == "" {
		return
	}
	var results []undo.Result
	run, err := undo.Open(g.dirs.State, rec)
	if err == nil {
		defer run.Close()
		results, err = run.Undo(undo.Options{})
	}
	if err = errors.Join(err, undo.FirstLeft(results)); err != nil {
		detail := "is stale for git, and the run could not be put back (" + oneLine(err) + "): do not commit it as it is"
		rec.Differences = append(rec.Differences, record.Difference{Kind: record.Stale, Target: stale, Detail: detail})
	} else {
		// Only git's objects stay.
		rec.PutBack = true
		kept := map[string]bool{}
		for _, r := range results {
			kept[r.Path] = r.Status == undo.Kept
		}
		rec.Changes = slices.DeleteFunc(rec.Changes, func(c record.Change) bool { return !kept[c.Path] })
	}
	if rec.Outcome == record.Succeeded && len(rec.Held) == 0 {
		rec.Outcome, rec.ExitCode = record.Blocked, record.ExitNotPermitted // git does not always fail for a file that it could not write.
	}
}
