package gate

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox"
)

// initProgram returns the path of the sandbox's init, or "" if there is none.
//
// The init beside remit is protected wherever it lies, as remit itself is. A
// search of [Options.InitDirs] passes over what commands can write, since one of them may have put an init there.
func (g *Gate) initProgram() string {
	if g.opts.InitDirs == nil {
		return sandbox.DefaultInit()
	}
	writable := append(policy.Values(g.Policy.Sandbox.Write), g.anchor, g.top().anchor, g.dirs.Cache)
	isWritable := func(path string) bool {
		return slices.ContainsFunc(writable, func(dir string) bool { return fspath.Within(resolve(path), resolve(dir)) })
	}
	for _, dir := range g.opts.InitDirs {
		path := filepath.Join(dir, sandbox.InitName)
		_, err := os.Stat(path)
		if err == nil && filepath.IsAbs(dir) && !isWritable(dir) && !isWritable(path) {
			return path
		}
	}
	return ""
}

// resolve returns path free of symbolic links, or unchanged if it does not exist.
func resolve(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return resolved
}
