package gate

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// ResolveNeeds spells hosts in one way and resolves links, so that whoever
// approves sees the real place. Relative paths start at dir.
func ResolveNeeds(needs action.Needs, dir string) (resolved action.Needs, err error) {
	for _, text := range needs.Hosts {
		host, err := hosts.Parse(text)
		if err != nil {
			return resolved, fmt.Errorf("needs.hosts: %w", err)
		}
		resolved.Hosts = append(resolved.Hosts, host.String())
	}
	if resolved.Read, err = resolvePaths(needs.Read, dir); err != nil {
		return resolved, err
	}
	resolved.Write, err = resolvePaths(needs.Write, dir)
	return resolved, err
}

func resolvePaths(paths []string, dir string) (resolved []string, err error) {
	for _, path := range paths {
		if path == "" {
			return nil, errors.New("needs: a path is empty")
		}
		if !filepath.IsAbs(path) {
			path = dir + "/" + path // Not cleaned, as ".." after a link is not its lexical parent.
		}
		if path, err = fspath.Resolve(path); err != nil {
			return nil, fmt.Errorf("needs: %w", err)
		}
		resolved = append(resolved, path)
	}
	return resolved, nil
}
