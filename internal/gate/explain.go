package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/layout"
)

// maxDifferences bounds the differences of one kind in a record.
const maxDifferences = 3

// An explanation finds the ways in which one run met something other than the
// real machine. The sandbox does not see a stat or a getenv, so it goes by what
// the command names, and by the files that it read.
type explanation struct {
	*Gate
	rec    *record.Record
	spec   sandbox.Spec
	result sandbox.Result
	shared *sharing
	// named holds the command's words that are paths, free of the host's symbolic links.
	named []string
}

// explain adds the differences to a concluded record, and works out which advice would work.
func (g *Gate) explain(rec *record.Record, spec sandbox.Spec, result sandbox.Result, setup Setup) {
	if rec.Outcome == record.Error || setup.Bare {
		return
	}
	e := &explanation{Gate: g, rec: rec, spec: spec, result: result, shared: setup.sharing}
	failed := rec.ExitCode != 0 && rec.Outcome != record.Interrupted
	if failed || len(result.HomeFiles) > 0 {
		e.findNamedPaths()
	}
	e.add(e.discarded()...)
	if rec.Action.Tool == nil && setup.Own == "" {
		e.add(e.withheld(failed)...)
	}
	if failed {
		e.add(e.missedFromEarlier()...)
		e.add(e.masked(e.named)...)
		e.add(result.Unanswered...)
	}
	e.add(e.maskedForGit(failed)...)
	if failed && result.ScratchFull {
		e.add(record.Difference{Kind: record.ScratchFull, Detail: "the private home and /dev/shm, which lie in memory, ran out of space"})
	}
	if rec.LeftBehind && e.shared.listened {
		e.add(record.Difference{Kind: record.NoServer, Detail: "the processes that the command left running, with any server, were ended with it"})
	}
	e.shared.explain(rec)
	e.shared.rememberHomeFiles(rec.ID, result.HomeFiles)
	e.checkAdvice()
}

func (e *explanation) add(found ...record.Difference) {
	counts := map[record.DifferenceKind]int{}
	for _, d := range found {
		counts[d.Kind]++
		if counts[d.Kind] <= maxDifferences {
			e.rec.Differences = append(e.rec.Differences, d)
		}
	}
}

func (e *explanation) findNamedPaths() {
	words := record.Words(e.rec)
	if tool := e.rec.Action.Tool; tool != nil {
		words = []string{tool.Subject}
	}
	for _, word := range words {
		for _, home := range []string{"~", "$HOME", "${HOME}"} {
			if rest, ok := strings.CutPrefix(word, home+"/"); ok {
				word = e.Home() + "/" + rest
			}
		}
		if !strings.Contains(word, "/") {
			continue
		}
		if !filepath.IsAbs(word) {
			word = e.rec.Action.Cwd + "/" + word
		}
		if path, err := fspath.Resolve(word); err == nil && !slices.Contains(e.named, path) {
			e.named = append(e.named, path)
		}
	}
}

// masked returns those of paths that only the host has, and that no block or difference speaks of.
func (e *explanation) masked(paths []string) (found []record.Difference) {
	files := e.spec.Layout
	for _, path := range paths {
		related := func(other string) bool { return fspath.Within(other, path) || fspath.Within(path, other) }
		zone := files.At(path)
		inHostsTmp := zone.Path == "/tmp" && zone.Access == layout.Private && path != "/tmp" && e.spec.Tmp != "" && !e.shared.holds(path)
		switch {
		case !inHostsTmp && !files.Withholds(path, false), !fspath.Exists(path):
		case slices.ContainsFunc(e.rec.Blocked, func(b record.Block) bool { return related(b.Target) }):
		case slices.ContainsFunc(e.result.HomeFiles, related):
		case inHostsTmp:
			found = append(found, record.Difference{Kind: record.Masked, Target: path, Detail: "is in the host's /tmp, and the session has its own", Need: path})
		default:
			found = append(found, record.Difference{Kind: record.Masked, Target: path, Detail: "exists, but not in the sandbox: " + zone.Why, Need: path})
		}
	}
	return found
}

// discarded returns the files in the private home that were meant to last.
// Most of what programs write there are logs and the like.
func (e *explanation) discarded() (found []record.Difference) {
	files := e.spec.Layout
	for _, path := range e.result.HomeFiles {
		name := strings.TrimPrefix(path, files.Home)
		installed := strings.Contains(name, "/bin/") || strings.Contains(name, "/site-packages/")
		ownFile := filepath.Dir(name) == "/" && !strings.HasPrefix(name, "/.")
		if installed || ownFile || e.names(path) || files.Placed[path] {
			found = append(found, e.homeFile(path, "is not kept: the sandbox's home is new for each command"))
		}
	}
	return found
}

// names reports whether the command names path, or a folder of the home that holds it.
func (e *explanation) names(path string) bool {
	home := e.spec.Layout.Home
	return slices.ContainsFunc(e.named, func(dir string) bool {
		return dir != home && fspath.Within(dir, home) && fspath.Within(path, dir)
	})
}

// missedFromEarlier returns the files that an earlier run wrote to its home, and that this one looked for.
func (e *explanation) missedFromEarlier() (found []record.Difference) {
	for path, run := range e.shared.earlierHomeFiles() {
		sought := e.names(path) || slices.Contains(e.result.Opened, path)
		if sought && !slices.Contains(e.result.HomeFiles, path) && e.spec.Layout.At(path).Access == layout.Private {
			d := e.homeFile(path, "was written by run "+run+", and is gone: the sandbox's home is new for each command")
			d.Run = run
			found = append(found, d)
		}
	}
	slices.SortFunc(found, func(a, b record.Difference) int { return strings.Compare(a.Target, b.Target) })
	return found
}

// homeFile offers the file's folder for writing. It offers no start-up file or
// folder of programs, whose contents run outside the sandbox.
func (e *explanation) homeFile(path, detail string) record.Difference {
	d := record.Difference{Kind: record.Discarded, Target: path, Detail: detail}
	// A repository is made whole, in a folder that must be empty.
	tree, _, inGit := strings.Cut(path, "/.git/")
	home, dir := e.spec.Layout.Home, filepath.Dir(path)
	if inGit {
		dir = tree
	}
	create := []string{"mkdir", "-p", dir}
	switch {
	case dir == home && (inGit || strings.HasPrefix(filepath.Base(path), ".")), strings.Contains(path[len(home):], "/bin/"), e.spec.Layout.Placed[path]:
		return d
	case dir == home:
		d.Need, create = path, []string{"touch", path}
	case slices.Contains(layout.SharedFolders, strings.TrimPrefix(dir, home+"/")):
		return d
	default:
		d.Need = dir
	}
	if _, err := os.Stat(d.Need); err != nil {
		d.Create = create
	}
	return d
}

// checkAdvice drops the needs that the policy would deny, and says whether remit allow may be offered for the rest.
func (e *explanation) checkAdvice() {
	if len(e.rec.Blocked)+len(e.rec.Differences) == 0 {
		return
	}
	allowable := func(access action.Access) bool {
		return e.Policy.CheckGrant(policy.AccessGrant{Access: access, Scope: string(approval.Session)}) == nil
	}
	e.rec.Allowable = allowable(action.Access{})
	check := func(need *string, kind record.Kind) {
		var access action.Access
		list := map[record.Kind]*[]string{record.Network: &access.Hosts, record.Read: &access.Read, record.Write: &access.Write}[kind]
		if list == nil || *need == "" {
			return
		}
		*list = []string{*need}
		if e.Policy.Denies(access) {
			*need = ""
		} else if !allowable(access) || kind != record.Network && e.spec.Layout.MayHoldSecrets(*need) {
			e.rec.Allowable = false // A key is worth a question, for one command.
		}
	}
	for i := range e.rec.Blocked {
		check(&e.rec.Blocked[i].Need, e.rec.Blocked[i].Kind)
	}
	for i, d := range e.rec.Differences {
		check(&e.rec.Differences[i].Need, map[record.DifferenceKind]record.Kind{record.Masked: record.Read, record.Discarded: record.Write}[d.Kind])
	}
}
