package start

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/integrate/setup/configfile"
)

const (
	maxCopied = 512 << 20
	// maxHeld bounds a changed settings file that a person is to read.
	maxHeld         = 256 << 10
	manifestVersion = 1
)

// A privateCopy is the agent's version of one of the user's folders. It lasts
// between sessions in a workspace. The agent can put anything in it, so remit
// follows no link out of it.
type privateCopy struct {
	folder
	// user is the user's folder, and dir the copy.
	user, dir, workspace string
	// conversations holds the patterns of the workspace's history.
	conversations []string
	manifest      manifest
	withoutSetup  withoutSetup
	hasHosts      bool
	// before holds the settings as the session found them.
	before map[string]stamp
}

// A manifest says how each file was on either side when it was last copied.
type manifest struct {
	Version int             `json:"version"`
	Files   map[string]pair `json:"files"`
	// HasHosts is that of the last session, and so says which secrets the copy holds.
	HasHosts bool `json:"has_hosts,omitempty"`
}

type pair struct {
	User stamp `json:"user"`
	Copy stamp `json:"copy"`
}

// A stamp tells one state of a file from the next. It is zero for no file.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`
}

func stampOf(info fs.FileInfo, err error) stamp {
	if err != nil || !info.Mode().IsRegular() {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

func (c *privateCopy) userStamp(name string) stamp {
	return stampOf(os.Stat(filepath.Join(c.user, name)))
}

func (c *privateCopy) readManifest() error {
	path := c.dir + ".json"
	c.manifest = manifest{Version: manifestVersion}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &c.manifest)
	}
	switch {
	case c.manifest.Version > manifestVersion:
		return fmt.Errorf("%s has version %d, and this remit reads %d: upgrade remit", path, c.manifest.Version, manifestVersion)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot read %s (%w): remove it", path, err)
	case c.manifest.Files == nil:
		c.manifest.Files = map[string]pair{}
	}
	return nil
}

// change opens the copy and its manifest for work, which sessions take turns at.
func (c *privateCopy) change(work func(*os.Root) error) error {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	lock, err := state.CreateLocked(c.dir + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := c.readManifest(); err != nil {
		return err
	}
	workErr := work(root)
	data, err := json.Marshal(c.manifest)
	if err == nil {
		err = state.WriteFile(c.dir+".json", data)
	}
	return errors.Join(workErr, err)
}

// matching lists the files that the patterns match. What cannot be listed is left out.
func matching(files fs.FS, patterns []string, opts ...doublestar.GlobOption) (names []string) {
	for _, pattern := range patterns {
		found, _ := doublestar.Glob(files, pattern, append(opts, doublestar.WithFilesOnly())...)
		names = append(names, found...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return strings.Contains("/"+name, "/.git/") })
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// refresh brings in what the user has changed since the last session, which wins over the agent's own changes.
func (c *privateCopy) refresh() error {
	return c.change(func(root *os.Root) error {
		for name := range c.manifest.Files {
			if c.userStamp(name) == (stamp{}) {
				delete(c.manifest.Files, name)
				_ = root.Remove(name) // The agent may have done so.
			}
		}
		// A command could point a link in the workspace at any of the user's files.
		links := fspath.Avoiding([]string{c.workspace})
		for _, name := range matching(os.DirFS(c.user), slices.Concat(c.settings, c.copied, c.conversations)) {
			source, ok := links.Existing(filepath.Join(c.user, name))
			if !ok || !c.isStale(root, name) {
				continue
			}
			if err := c.copyIn(root, name, source); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		c.before, c.manifest.HasHosts = c.settingsNow(root), c.hasHosts
		return nil
	})
}

func (c *privateCopy) isStale(root *os.Root, name string) bool {
	last, user, copied := c.manifest.Files[name], c.userStamp(name), stampOf(root.Lstat(name))
	if matchesAny(c.conversations, name) && copied != (stamp{}) && copied != last.Copy {
		return false // It has turns that the user's lacks.
	}
	otherSecrets := c.hasHosts != c.manifest.HasHosts && !strings.Contains(name, "/")
	return user != (stamp{}) && (user != last.User || copied == stamp{} || otherSecrets)
}

func (c *privateCopy) copyIn(root *os.Root, name, source string) error {
	file, err := safefile.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	isHistory := matchesAny(c.conversations, name)
	if isHistory && c.mixedHistory && !c.namesWorkspace(file) {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	data, err := safefile.ReadAll(file, maxCopied)
	if err != nil {
		return err
	}
	data = c.withoutSetup.of(source, data)
	if data == nil {
		return nil
	}
	if !isHistory && !strings.Contains(name, "/") {
		data = withoutSecrets(name, data, c.hasHosts)
	}
	if err := put(root, name, data, info.Mode().Perm()|0o600); err != nil {
		return fmt.Errorf("%w: remove the copy, %s", err, c.dir)
	}
	_ = root.Chtimes(name, info.ModTime(), info.ModTime()) // It only orders the history.
	c.manifest.Files[name] = pair{stampOf(info, nil), stampOf(root.Lstat(name))}
	return nil
}

func (c *privateCopy) namesWorkspace(conversation io.ReaderAt) bool {
	head := make([]byte, 4096)
	n, _ := conversation.ReadAt(head, 0)
	field := `"cwd":` + strings.TrimSuffix(string(configfile.Encode(c.workspace)), `"`)
	return bytes.Contains(head[:n], []byte(field+`"`)) || bytes.Contains(head[:n], []byte(field+"/"))
}

func put(root *os.Root, name string, data []byte, mode fs.FileMode) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	return safefile.Replace(root, name, data, safefile.Options{Mode: mode})
}

// write puts a file of remit's own in the copy.
func (c *privateCopy) write(name string, data []byte) error {
	return c.change(func(root *os.Root) error { return put(root, name, data, 0o600) })
}

func (c *privateCopy) settingsNow(root *os.Root) map[string]stamp {
	stamps := map[string]stamp{}
	for _, name := range matching(root.FS(), c.settings, doublestar.WithNoFollow()) {
		if !matchesAny(c.copied, name) {
			stamps[name] = stampOf(root.Lstat(name))
		}
	}
	return stamps
}

// rewrite changes one of the settings, so that it does not count as the agent's change.
func (c *privateCopy) rewrite(root *os.Root, name string, data []byte) error {
	err := put(root, name, data, 0o600)
	c.before[name] = stampOf(root.Lstat(name))
	return err
}
