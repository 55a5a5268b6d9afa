// Package policy reads the policy files, and says what they permit.
//
// Call [Load] first. [Policy.Decide] then judges an action, and
// [Policy.Sandbox] says what a command may reach once it starts.
//
// Each file is a layer. Within a layer the last matching rule wins, and among
// layers the strictest. A workspace's file can only tighten until it is trusted.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy/source"
)

const (
	// AdminFile is the usual place of the administrator's policy.
	AdminFile = "/etc/remit/policy.yaml"
	// WorkspaceFile is the name of the policy at the top of a workspace.
	WorkspaceFile = "remit.yaml"
)

// Options says where the policy files are, and where their paths start.
type Options struct {
	// Workspace is the absolute folder at which relative paths start.
	Workspace string
	// Origin is the workspace whose file and trust apply, if Workspace is a worktree of it.
	Origin string
	// Home is what ~ stands for. Unless it is absolute, ~ is refused.
	Home string
	// AdminFile and UserFile may be absent.
	AdminFile, UserFile string
	// File is the policy given with --policy: a path, which starts at the
	// current directory and must exist, or a pinned URL.
	File string
	// StateDir holds the digests of trusted files. Without it none is trusted.
	StateDir string
	// CacheDir holds the policies fetched from URLs.
	CacheDir string
	// TrustWorkspace treats the workspace's file as trusted.
	TrustWorkspace bool
	// Getenv supplies the proxy for a URL. Nil means none.
	Getenv func(string) string
}

// A Policy is all the layers in force.
type Policy struct {
	Layers    []*Layer
	Sandbox   Sandbox
	Approvals Approvals
	// Files holds the absolute paths of the policy files, for the sandbox to
	// protect. It includes the user's file even when that is absent.
	Files []string
	// Grants holds the IDs of the access grants that Sandbox includes.
	Grants []string

	base     roots
	ceiling  *Ceiling
	userFile string
	// within, if set, is the one folder of the workspace that may be changed.
	within string
}

// Load reads the policy files. Its errors are one line, fit to show a user.
func Load(opts Options) (*Policy, error) {
	p, err := newPolicy(opts)
	if err != nil {
		return nil, err
	}
	for _, file := range []struct{ layer, path string }{
		{AdminLayer, opts.AdminFile},
		{UserLayer, opts.UserFile},
		{WorkspaceLayer, filepath.Join(cmp.Or(opts.Origin, opts.Workspace), WorkspaceFile)},
		{FileLayer, opts.File},
	} {
		switch {
		case source.IsURL(file.path):
			err = p.addURL(opts)
		case file.path != "":
			err = p.addFile(file.layer, file.path)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := p.applyTrust(opts); err != nil {
		return nil, err
	}
	return p, p.merge()
}

// Parse reads data, which messages call name, as a policy of one trusted layer.
func Parse(data []byte, name string, opts Options) (*Policy, error) {
	p, err := newPolicy(opts)
	if err != nil {
		return nil, err
	}
	if err := p.add(&Layer{Name: FileLayer, Path: name}, data, name); err != nil {
		return nil, err
	}
	return p, p.merge()
}

func newPolicy(opts Options) (*Policy, error) {
	if !filepath.IsAbs(opts.Workspace) {
		return nil, fmt.Errorf("the workspace %q is not an absolute path", opts.Workspace)
	}
	return &Policy{base: roots{workspace: opts.Workspace, home: opts.Home}, userFile: opts.UserFile}, nil
}

func (p *Policy) addURL(opts Options) error {
	getenv := opts.Getenv
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	data, err := source.Fetch(opts.File, opts.CacheDir, getenv)
	if err != nil {
		return err
	}
	name := source.Name(opts.File)
	return p.add(&Layer{Name: FileLayer, Path: name}, data, name)
}

func (p *Policy) addFile(layer, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return fmt.Errorf("finding the policy file: %w", err)
	}
	absent := layer != FileLayer && isAbsent(path)
	if (!absent || layer == UserLayer) && !slices.Contains(p.Files, path) {
		p.Files = append(p.Files, path)
	}
	if absent {
		return nil
	}
	i := slices.IndexFunc(p.Layers, func(l *Layer) bool { return fspath.SameFile(l.Path, path) })
	if i >= 0 {
		p.Layers[i].Trusted = true
		return nil
	}
	name := p.base.displayName(path)
	data, err := yamlfile.ReadBytes(path, name)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; create this policy file, or correct the path or link to it", err)
	} else if err != nil {
		return err
	}
	return p.add(&Layer{Name: layer, Path: path}, data, name)
}

func (p *Policy) add(l *Layer, data []byte, name string) error {
	l.Digest, l.Trusted = source.Digest(data), l.Name != WorkspaceLayer
	p.Layers = append(p.Layers, l)
	return l.parse(data, name, p.base)
}

func (p *Policy) merge() error {
	p.Sandbox = mergeSandboxes(p.Layers)
	if err := p.Sandbox.checkSecrets(); err != nil {
		return err
	}
	if len(p.Layers) > 0 {
		p.ceiling = p.Layers[0].Ceiling
	}
	if err := p.mergeApprovals(); err != nil {
		return err
	}
	return p.ceiling.check(p.Sandbox)
}

// Workspace returns the folder at which the policy's relative paths start.
func (p *Policy) Workspace() string { return p.base.workspace }

// Defaults returns the decisions in force where no rule matches, and outside.
func (p *Policy) Defaults() (fallback, outside Setting) {
	f, o := p.strictest(layerSet.fallback), p.strictest(layerSet.outside)
	return Setting{f.Effect, f.Source}, Setting{o.Effect, o.Source}
}

// isAbsent is false for a broken link, whose owner believes a policy is in force.
func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
