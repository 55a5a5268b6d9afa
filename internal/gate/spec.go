package gate

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/gitrepo"
	"github.com/remit/remit/internal/home"
	"github.com/remit/remit/internal/layout"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/state"
)

// spec turns the policy into the sandbox for one action.
func (g *Gate) spec(a action.Action) (sandbox.Spec, error) {
	rules := g.Policy.Sandbox
	spec := sandbox.Spec{
		Argv: a.Argv, Dir: a.Cwd,
		CacheDir:    filepath.Join(g.dirs.Cache, "homes", state.WorkspaceKey(g.Workspace)),
		Limits:      sandbox.Limits{Timeout: rules.Limits.Timeout, Processes: rules.Limits.Processes, Memory: rules.Limits.Memory},
		WritesOnly:  rules.WatchWritesOnly,
		MaxLandlock: g.opts.MaxLandlock,
	}
	repo, err := gitrepo.Open(g.Workspace)
	if err != nil {
		return spec, err
	}
	gitDirs := repo.Writable()
	spec.Home, err = home.Prepare(home.Options{
		Homes: g.homes, Environ: g.opts.Environ, Pass: values(rules.Env), Repo: repo,
		Writable: slices.Concat([]string{g.Workspace}, gitDirs, values(rules.Write)),
	})
	if err != nil {
		return spec, err
	}
	self, err := os.Executable()
	if err != nil {
		return spec, err
	}
	spec.Layout, err = layout.Build(layout.Request{
		Workspace: g.Workspace, Homes: g.homes, PrivateHome: home.Dir,
		Own:        []string{g.dirs.State, g.dirs.Cache},
		Toolchains: spec.Home.Readable, Program: a.Argv[0], GitDirs: gitDirs,
		Fixed: append([]string{self}, g.Policy.Files...),
		Read:  entries(rules.Read), Write: entries(rules.Write), Sockets: entries(rules.Sockets),
		Hide: entries(rules.Hide), Protect: entries(rules.Protect),
		Getenv: g.getenv,
	})
	return spec, err
}

func values(list []policy.Entry) []string {
	var values []string
	for _, entry := range list {
		values = append(values, entry.Value)
	}
	return values
}

func entries(list []policy.Entry) []layout.Entry {
	var entries []layout.Entry
	for _, entry := range list {
		entries = append(entries, layout.Entry{Path: entry.Value, Source: entry.Source})
	}
	return entries
}
