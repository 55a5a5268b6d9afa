package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/sandbox/layout"
)

func (p *planner) addFile(path string, data []byte) {
	if data != nil {
		p.plan.Files = append(p.plan.Files, File{Path: path, Data: data, Copy: true})
	}
}

// addCache adds a cache, with the host's beneath it if that is a folder safe to show.
func (p *planner) addCache(name, path, host string) {
	cache := layout.Cache{Name: name, Path: filepath.Join(p.plan.Home, path)}
	if dir, ok := p.vet(host); ok {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			cache.Host = dir
		}
	}
	p.plan.Caches = append(p.plan.Caches, cache)
}

// readSettings reads a tool's settings file. One that a command could have
// written counts as absent, since it chooses host paths to show.
func (p *planner) readSettings(path string) (string, error) {
	path, ok := p.resolver.Existing(path)
	if !ok {
		return "", nil
	}
	data, err := gitrepo.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) {
		return "", nil // the tool cannot read it on the host either
	}
	return string(data), err
}

// copyFile places a copy of the host's file at path, unless a command could have chosen that file.
func (p *planner) copyFile(file, path string) {
	if resolved, ok := p.resolver.Existing(file); ok {
		data, _ := gitrepo.ReadFile(resolved) // The tool cannot read it on the host either.
		p.addFile(path, data)
	} else if resolved, _ := fspath.Resolve(file); filepath.IsAbs(file) && fspath.WithinAny(resolved, p.Writable) {
		p.plan.Readable = append(p.plan.Readable, file) // That repeats the links to it.
	}
}
