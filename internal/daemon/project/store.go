package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/state"
)

const (
	lockSuffix   = ".lock"
	notesVersion = 1
	// verbatim outranks every .gitattributes.
	verbatim = "* -text -eol -filter -ident -working-tree-encoding !diff\n"
)

// A store is a project's trusted bare repository, held for one call. Nothing in
// it is ever pruned, so its commits need no refs.
type store struct {
	Manager
	id, dir string
	held    *os.File
	notes   notes
}

// notes say which steps are complete. Each is noted after it is done.
type notes struct {
	Version int `json:"version"`
	// Base is the commit that the store holds in full.
	Base string `json:"base"`
	// Clone holds the heads that the clone continues: the latest snapshot, and the
	// one before it, in case the caller did not live to store the latest.
	Clone []string `json:"clone,omitempty"`
}

// lock waits for the project's turn.
func (m Manager) lock(ctx context.Context, id string) (*store, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(m.stores(), 0o700), os.MkdirAll(m.Dirs.Clones(), 0o700)); err != nil {
		return nil, err
	}
	s := &store{Manager: m, id: id, dir: filepath.Join(m.stores(), id)}
	ctx, cancel := context.WithTimeoutCause(ctx, gitTimeout, fmt.Errorf("another process has held project %s for %s: end it, or try again", id, gitTimeout))
	defer cancel()
	for ctx.Err() == nil {
		f, err := os.OpenFile(s.dir+lockSuffix, os.O_RDONLY|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		f.Close()
		if s.held, err = state.OpenAbandoned(f.Name()); s.held != nil || err != nil {
			return s, err
		}
		select {
		case <-ctx.Done():
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil, context.Cause(ctx)
}

func (m Manager) open(ctx context.Context, id string) (*store, error) {
	s, err := m.lock(ctx, id)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(s.notesFile())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case json.Unmarshal(data, &s.notes) != nil:
		s.notes = notes{} // After a power cut, everything is made again.
	case s.notes.Version != notesVersion:
		err = fmt.Errorf("%s has version %d, and this program reads %d: use the one that wrote it", s.notesFile(), s.notes.Version, notesVersion)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *store) close() {
	_ = safefile.RemoveAll(s.scratch(s.id)) // Its next user tries again, and reports it.
	s.held.Close()
}

func (s *store) notesFile() string { return filepath.Join(s.dir, "remit.json") }

func (s *store) note(base string, clone ...string) error {
	s.notes = notes{Version: notesVersion, Base: base, Clone: clone}
	data, err := json.Marshal(s.notes)
	if err != nil {
		return err
	}
	return state.WriteFile(s.notesFile(), data)
}

// empty starts the store afresh, and so drops whatever a kill left in it.
func (s *store) empty() error {
	s.notes = notes{}
	if err := errors.Join(safefile.RemoveAll(s.notesFile()), safefile.RemoveAll(s.dir)); err != nil {
		return err
	}
	return initGitDir(s.dir, "source", true, nil)
}

// initGitDir makes a repository with no hooks, whose history ends at the commits in shallow.
func initGitDir(dir, branch string, bare bool, shallow []byte) error {
	var errs []error
	for _, name := range []string{"objects/pack", "refs/heads", "info", "hooks"} {
		errs = append(errs, os.MkdirAll(filepath.Join(dir, name), 0o755))
	}
	write := func(name, text string) {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	write("HEAD", "ref: refs/heads/"+branch+"\n")
	write("config", fmt.Sprintf("[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = %t\n", bare))
	write("info/attributes", verbatim)
	if len(shallow) > 0 {
		write("shallow", string(shallow))
	}
	return errors.Join(errs...)
}

// shallow returns the commits whose parents the store lacks, one on a line.
func (s *store) shallow() ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(s.dir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// run runs c in the store, unless c.env names another repository.
func (s *store) run(ctx context.Context, c command) ([]byte, error) {
	c.env = append(append(isolatedEnv(), "PATH="+state.Getenv(s.Environ)("PATH"), "GIT_DIR="+s.dir), c.env...)
	c.held = s.held
	return c.run(ctx)
}

// git returns a command's output without its final newline.
func (s *store) git(ctx context.Context, args ...string) (string, error) {
	out, err := s.run(ctx, command{args: args})
	return strings.TrimSuffix(string(out), "\n"), err
}

// succeeds reports whether a command that answers by its status says yes.
func (s *store) succeeds(ctx context.Context, args ...string) (bool, error) {
	_, err := s.git(ctx, args...)
	if isGitError(err) {
		return false, nil
	}
	return err == nil, err
}
