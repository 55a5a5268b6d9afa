package toolchain

import (
	"cmp"
	"path/filepath"
	"slices"
)

const (
	pnpmSettings = "$XDG_CONFIG_HOME/pnpm/rc"
	pnpmStore    = "pnpm-store"
)

// placePnpmStore returns the place of the store that pnpm uses on the host, and
// tells pnpm of it. pnpm refuses a node_modules that was made with another, and
// left to itself would choose one on the workspace's mount.
func (p *planner) placePnpmStore(inside, host string) (string, string) {
	// For a project on another disk than the home, pnpm keeps a store above it.
	for dir := filepath.Dir(p.Writable[0]); dir != "/" && dir != p.plan.Home; dir = filepath.Dir(dir) {
		if store, ok := p.vet(filepath.Join(dir, ".pnpm-store")); ok {
			host = store
		}
	}
	if named := cmp.Or(p.getenv("npm_config_store_dir"), p.getenv("NPM_CONFIG_STORE_DIR")); filepath.IsAbs(named) {
		host = named
	}
	if _, exists := p.vet(host); exists {
		inside = host
	}
	file := p.inside(pnpmSettings)
	p.addFile(file, slices.Concat([]byte("store-dir="+inside+"\n"), p.fileAt(file)))
	return inside, host
}
