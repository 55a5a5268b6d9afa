package gate

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/layout"
	"github.com/remit/remit/internal/sandbox/toolchain"
)

// spec turns the policy into the sandbox for one action, widened by needs.
func (g *Gate) spec(a action.Action, needs action.Needs, setup Setup) (sandbox.Spec, error) {
	rules := g.Policy.Sandbox
	rules.Read, rules.Write = withNeeds(rules.Read, needs.Read), withNeeds(rules.Write, needs.Write)
	spec := sandbox.Spec{
		Argv: a.Argv, Dir: a.Cwd,
		CacheDir:    g.cacheDir(),
		Limits:      sandbox.Limits{Timeout: rules.Limits.Timeout, Processes: rules.Limits.Processes, Memory: rules.Limits.Memory},
		WritesOnly:  rules.WatchWritesOnly,
		Reduced:     rules.Reduced != "",
		MaxLandlock: g.opts.MaxLandlock,
	}
	repo, err := gitrepo.Open(g.anchor)
	if err != nil {
		return spec, err
	}
	gitDirs, borrowed := repo.Writable(), repo.Borrowed()
	// Nothing in a project's clone ever runs on the host. As a command can write any pointer there, none leads out.
	isClone := fspath.Within(g.top().anchor, g.dirs.Clones())
	if isClone {
		gitDirs, borrowed = slices.DeleteFunc(gitDirs, func(dir string) bool { return !fspath.Within(dir, g.top().anchor) }), nil
	}
	var git *toolchain.Git
	spec.Home, git, err = toolchain.Prepare(toolchain.Options{
		Homes: g.homes, Environ: g.opts.Environ, Pass: policy.Values(rules.Env), Repo: repo, Bare: setup.Bare, Caches: policy.Values(rules.Caches),
		Writable: slices.Concat([]string{g.anchor}, gitDirs, policy.Values(rules.Write)),
	})
	if err != nil {
		return spec, err
	}
	self, err := os.Executable()
	if err != nil {
		return spec, err
	}
	req := layout.Request{
		Workspace: g.anchor, Within: g.Workspace, Homes: g.homes,
		Own:        []string{g.dirs.State, g.dirs.Cache},
		Toolchains: slices.Concat(spec.Home.Readable, borrowed), Program: a.Argv[0], GitDirs: gitDirs,
		Fixed: slices.Concat([]string{self, companion(self), cmp.Or(g.initProgram(), self)}, g.Policy.Files, g.approverFiles()),
		Read:  entries(rules.Read), Write: entries(rules.Write), Sockets: entries(rules.Sockets),
		Hide: g.Policy.Hidden(), Protect: entries(rules.Protect),
		Unreadable: g.Policy.Bans(policy.Read), Uneditable: g.Policy.Bans(policy.Edit),
		Dotenv:      layout.Dotenv{Roots: []string{g.anchor}, Except: policy.Values(rules.Shown), Thorough: spec.WritesOnly || setup.Bare},
		Getenv:      g.getenv,
		Unprotected: isClone,
		Git:         layout.GitFacts{Hosts: slices.Concat(policy.Values(rules.Hosts), needs.Hosts), Unguarded: []string{g.dirs.State, g.dirs.Cache}},
	}
	req.Git.Common = g.anchor + "/.git"
	if repo != nil {
		req.Git.Common, _ = fspath.Resolve(repo.CommonDir) // It has just been read.
	}
	if credentials, err := state.VertexCredentials(g.getenv); err != nil {
		return spec, err
	} else if credentials != "" {
		req.Own = append(req.Own, credentials)
	}
	for origin := g.origin; origin != nil; origin = origin.origin {
		req.Hide = append(req.Hide, origin.Policy.Hidden()...)
		req.Dotenv.Roots = append(req.Dotenv.Roots, origin.anchor)
		req.Unreadable = append(req.Unreadable, origin.Policy.Bans(policy.Read)...)
	}
	if setup.sharing != nil && setup.sharing.holds(req.Program) {
		req.Program = "" // The host's would cover the one that the session has built.
	}
	setup.widen(&req)
	if setup.Guest != nil {
		req.Sockets, req.Unreadable, spec.Reduced = nil, g.Policy.BansAndAsks(policy.Read), false
	}
	for name, value := range g.vars {
		setup.Env = append(slices.Clip(setup.Env), name+"="+value)
	}
	setup.applyTo(&spec)
	g.withholdSecrets(&spec.Home, setup.Bare)
	for _, secret := range setup.Withhold {
		withhold(&spec.Home, secret)
	}
	req.Home = spec.Home.Layout()
	if spec.Layout, err = layout.Build(req); err != nil {
		return spec, err
	}
	git.Fit(&spec.Home, spec.Layout)
	// Only a hiding pattern needs the watcher to see reads, and they are most of its work.
	hides := func(glob layout.Glob) bool { return glob.Access == layout.Hidden }
	spec.WritesOnly = spec.WritesOnly || setup.Bare && !slices.ContainsFunc(spec.Layout.Globs, hides)
	return spec, nil
}

func withNeeds(list []policy.Entry, needs []string) []policy.Entry {
	list = slices.Clone(list)
	for _, need := range needs {
		list = append(list, policy.Entry{Value: need, Source: "the action's needs"})
	}
	return list
}

func entries(list []policy.Entry) []layout.Entry {
	var entries []layout.Entry
	for _, entry := range list {
		entries = append(entries, layout.Entry{Path: entry.Value, Source: entry.Source})
	}
	return entries
}

// companion returns the other of remit and remitd. remit mcp runs both outside any sandbox.
func companion(self string) string {
	dir, name := filepath.Split(self)
	if name == "remitd" {
		return dir + "remit"
	}
	return dir + "remitd"
}
