package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/sandbox/home"
	"github.com/remit/remit/internal/sandbox/layout"
)

// findWorkspace returns the workspace, and the directory in which commands
// start: the current one if that is inside, else the workspace itself.
func findWorkspace(named string, homes []string) (workspace, dir string, err error) {
	dir, dirErr := realFolder(".")
	switch {
	case named != "":
		if workspace, err = realFolder(named); err != nil {
			return "", "", fmt.Errorf("cannot use the workspace %q: %w: give --workspace a folder that you can enter", named, err)
		}
	case dirErr != nil:
		return "", "", fmt.Errorf("cannot use the current directory: %w: change to a project's folder, or name one with --workspace", dirErr)
	default:
		workspace = dir
		// A repository of dotfiles at the home is not the project.
		if root, ok := gitrepo.WorkTree(dir); ok && layout.CheckWorkspace(root, homes) == nil {
			workspace = root
		}
	}
	if dirErr != nil || !fspath.Within(dir, workspace) {
		dir = workspace
	}
	return workspace, dir, layout.CheckWorkspace(workspace, homes)
}

// FindWorkspace returns the workspace that [Open] would, without reading a policy.
func FindWorkspace(getenv func(string) string) (string, error) {
	workspace, _, err := findWorkspace("", home.Real(getenv))
	return workspace, err
}

// Folder resolves dir, which must be a folder in the workspace. A relative dir starts at its top.
func (g *Gate) Folder(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		dir = g.Workspace + "/" + dir
	}
	resolved, err := realFolder(dir)
	if err == nil && !fspath.Within(resolved, g.Workspace) {
		err = errors.New("it is outside the workspace")
	}
	if err != nil {
		return "", fmt.Errorf("cannot work in %.200q: %w: name a folder in %s", dir, err, g.Workspace)
	}
	return resolved, nil
}

func realFolder(path string) (string, error) {
	// The dot makes this fail for a file, and for a folder that cannot be entered.
	_, err := os.Stat(path + "/.")
	if err == nil && !filepath.IsAbs(path) {
		var cwd string
		cwd, err = os.Getwd()
		path = cwd + "/" + path
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return path, err
}
