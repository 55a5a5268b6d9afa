// Package policy reads the policy files, and says what they permit.
//
// Call [Load] first. [Policy.Decide] then judges an action, and
// [Policy.Sandbox] says what a command may reach once it starts.
//
// Each file is a layer. Within a layer the last matching rule wins, and among
// layers the strictest.
package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/remit/remit/internal/yamlfile"
)

// Options says where the policy files are, and where their paths start.
type Options struct {
	// Workspace is the absolute folder at which relative paths start.
	Workspace string
	// Home is what ~ stands for. Unless it is absolute, ~ is refused.
	Home string
	// UserFile is the user's policy. It may be absent.
	UserFile string
	// File is the policy given with --policy. It must exist if set.
	// A relative name starts at the current directory.
	File string
}

// A Policy is all the layers in force.
type Policy struct {
	Sandbox Sandbox
	// Files holds the absolute paths of the policy files, for the sandbox to
	// protect. It includes the user's file even when that is absent.
	Files []string

	layers []*layer
}

// Load reads the policy files. Its errors are one line, fit to show a user.
func Load(opts Options) (*Policy, error) {
	if !filepath.IsAbs(opts.Workspace) {
		return nil, fmt.Errorf("the workspace %q is not an absolute path", opts.Workspace)
	}
	base := roots{workspace: opts.Workspace, home: opts.Home}
	p := new(Policy)
	for _, file := range []struct {
		path     string
		optional bool
	}{{opts.UserFile, true}, {opts.File, false}} {
		if file.path == "" {
			continue
		}
		if err := p.addFile(file.path, file.optional, base); err != nil {
			return nil, err
		}
	}
	p.Sandbox = mergeSandboxes(p.layers)
	return p, nil
}

func (p *Policy) addFile(path string, optional bool, base roots) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return fmt.Errorf("finding the policy file: %w", err)
	}
	if !slices.Contains(p.Files, path) {
		p.Files = append(p.Files, path)
	}
	if optional && isAbsent(path) || slices.ContainsFunc(p.layers, func(l *layer) bool { return l.path == path }) {
		return nil
	}
	root, err := yamlfile.Read(path, base.displayName(path))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; create this policy file, or correct the path or link to it", err)
	} else if err != nil {
		return err
	}
	l, err := parseLayer(root, base)
	if err != nil {
		return err
	}
	l.path = path
	p.layers = append(p.layers, l)
	return nil
}

// isAbsent is false for a broken link, whose owner believes a policy is in force.
func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
