package taskdiff

import (
	"bytes"
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/gate"
)

// stoppedSigns maps what a git folder holds while an operation waits to that operation.
var stoppedSigns = map[string]string{
	"rebase-merge": "rebase", "rebase-apply": "rebase", "MERGE_HEAD": "merge",
	"CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert", "BISECT_START": "bisect",
}

// Stopped names an operation of git's that the task began and that is still unfinished, or returns "".
func (c *Changes) Stopped() string {
	for _, sign := range c.Began {
		if fspath.Exists(sign) {
			return stoppedSigns[filepath.Base(sign)]
		}
	}
	return ""
}

// gitDirOf returns "" for a folder that is in no repository.
func gitDirOf(folder string) string {
	if root, ok := gitrepo.WorkTree(folder); ok {
		if repo, _ := gitrepo.Open(root); repo != nil { // One that cannot be read has no work under way.
			return repo.GitDir
		}
	}
	return ""
}

// classify notes which paths git tracks, and which it ignores. Where git cannot tell, a path is neither, and is shown.
func classify(ctx context.Context, g *gate.Gate, edits []*edit) {
	var paths []string
	for _, e := range edits {
		paths = append(paths, filepath.Join(g.Workspace, string(e.Path)))
	}
	inIndex, candidates := gitrepo.Tracked(paths), map[string]bool{}
	for i, e := range edits {
		_, e.Tracked = inIndex[paths[i]]
		if !e.Tracked {
			for _, name := range e.names() {
				candidates[name] = true
			}
		}
	}
	isIgnored := isDependencies
	if _, inRepo := gitrepo.WorkTree(g.Workspace); inRepo && len(candidates) > 0 {
		isIgnored = askGit(ctx, g, slices.Sorted(maps.Keys(candidates)))
	}
	for _, e := range edits {
		names := e.names()
		if i := slices.IndexFunc(names, isIgnored); i >= 0 && !e.Tracked {
			e.IgnoredAs = names[i]
		}
	}
}

// names returns the folders above the path, the topmost first, and then the path. A folder's ends in a slash.
func (e *edit) names() (names []string) {
	for i, c := range e.Path {
		if c == '/' {
			names = append(names, string(e.Path[:i+1]))
		}
	}
	if e.Before.Mode.IsDir() && !e.After.Exists || e.After.Mode.IsDir() {
		return append(names, string(e.Path)+"/")
	}
	return append(names, string(e.Path))
}

// isDependencies stands in for git's rules outside a repository.
func isDependencies(name string) bool {
	return strings.HasSuffix(name, "/") && slices.Contains([]string{"node_modules", ".venv", "__pycache__"}, path.Base(name))
}

// askGit runs git in a sandbox, as the agent has shaped the repository. check-ignore stops at a
// name beyond a link, and the names that it has not reached then count as not ignored.
func askGit(ctx context.Context, g *gate.Gate, names []string) (isIgnored func(string) bool) {
	var stdout bytes.Buffer
	a := action.Action{Argv: []string{"git", "-c", "core.fsmonitor=false", "check-ignore", "--no-index", "-z", "--stdin"}, Cwd: g.Workspace}
	setup := gate.Setup{Own: "a task's diff", Bare: true, ReadOnly: true, Timeout: time.Minute}
	// The leading dot keeps a name from being read as a pattern.
	_, _ = g.Run(ctx, a, gate.Streams{Stdin: strings.NewReader("./" + strings.Join(names, "\x00./") + "\x00"), Stdout: &stdout, Setup: setup})
	found := map[string]bool{}
	for name := range strings.SplitSeq(stdout.String(), "\x00") {
		found[name] = true
	}
	return func(name string) bool { return found["./"+name] }
}
