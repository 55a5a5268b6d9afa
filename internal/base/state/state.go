// Package state locates remit's own folders and keeps the small files in them.
// Call [Find] first. [WriteFile] and [Lock] let many processes share a file.
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Dirs holds remit's folders. They are absolute, and need not exist.
type Dirs struct {
	Config, State, Cache string
}

// Find returns the folders that the XDG variables name, or else their defaults
// under HOME. As the XDG specification demands, it ignores a relative value.
func Find(getenv func(string) string) (Dirs, error) {
	var d Dirs
	for _, folder := range []struct {
		dir                *string
		variable, fallback string
	}{
		{&d.Config, "XDG_CONFIG_HOME", ".config"},
		{&d.State, "XDG_STATE_HOME", ".local/state"},
		{&d.Cache, "XDG_CACHE_HOME", ".cache"},
	} {
		base := getenv(folder.variable)
		if !filepath.IsAbs(base) {
			home := getenv("HOME")
			if !filepath.IsAbs(home) {
				return Dirs{}, fmt.Errorf("cannot find remit's folders: set HOME or %s to an absolute path (HOME is %q)", folder.variable, home)
			}
			base = filepath.Join(home, folder.fallback)
		}
		*folder.dir = filepath.Join(base, "remit")
	}
	return d, nil
}

// Ensure creates the state and cache folders, open to their owner alone.
// Where they exist it costs one system call each.
func (d Dirs) Ensure() error {
	if err := os.MkdirAll(d.State, 0o700); err != nil {
		return fmt.Errorf("cannot create the state folder: %w; set XDG_STATE_HOME to a writable folder", err)
	}
	if err := os.MkdirAll(d.Cache, 0o700); err != nil {
		return fmt.Errorf("cannot create the cache folder: %w; set XDG_CACHE_HOME to a writable folder", err)
	}
	return nil
}

// PolicyFile returns the path of the user's policy.
func (d Dirs) PolicyFile() string { return filepath.Join(d.Config, "policy.yaml") }

// WorkspaceKey returns a stable file name for a workspace, whose path must be
// absolute and free of symbolic links. It holds 96 bits, so that nobody can
// name a folder to share another workspace's state.
func WorkspaceKey(workspace string) string {
	sum := sha256.Sum256([]byte(filepath.Clean(workspace)))
	return hex.EncodeToString(sum[:12])
}

// Worktrees returns the folder for subagents' checkouts. Sandboxes must see it,
// so it lies beside the state and not in it.
func (d Dirs) Worktrees() string { return d.State + "-worktrees" }

// DispatcherDir returns the folder of remitd's own files.
func (d Dirs) DispatcherDir() string { return filepath.Join(d.State, "dispatcher") }

// TokenFile returns where remitd keeps the token that it generated.
func (d Dirs) TokenFile() string { return filepath.Join(d.DispatcherDir(), "token") }

// URLFile returns where a running remitd leaves its address.
func (d Dirs) URLFile() string { return filepath.Join(d.DispatcherDir(), "url") }

// Clones returns where projects have their clones, beside the state.
func (d Dirs) Clones() string { return d.State + "-projects" }

// TaskFolders returns where tasks without a workspace get a folder. Like
// [Dirs.Worktrees], it lies beside the state.
func (d Dirs) TaskFolders() string { return d.State + "-tasks" }

// Getenv returns a lookup in environ, in which the last of two entries wins.
func Getenv(environ []string) func(string) string {
	return func(name string) string {
		for _, variable := range slices.Backward(environ) {
			if rest, ok := strings.CutPrefix(variable, name); ok && strings.HasPrefix(rest, "=") {
				return rest[1:]
			}
		}
		return ""
	}
}
