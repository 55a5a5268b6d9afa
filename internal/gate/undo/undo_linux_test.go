package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/journal"
)

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// A site is a workspace and a state folder.
type site struct {
	fataler
	workspace, state string
}

func newSite(t fataler, parent string) site {
	s := site{fataler: t}
	dir, err := os.MkdirTemp(parent, "")
	s.must(err)
	dir, err = filepath.EvalSymlinks(dir)
	s.workspace, s.state = dir+"/ws", dir
	s.must(err, os.Mkdir(s.workspace, 0o755))
	return s
}

func (s site) must(errs ...error) {
	s.Helper()
	if err := errors.Join(errs...); err != nil {
		s.Fatalf("%v", err)
	}
}

func (s site) path(name string) string { return filepath.Join(s.workspace, name) }

// run keeps what change does, as the gate would.
func (s site) run(change func(*journal.Writer)) *record.Record {
	rec := &record.Record{ID: record.NewID(), Workspace: s.workspace}
	log, logErr := os.OpenFile(filepath.Join(s.state, rec.ID+".journal"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	pack, packErr := os.Create(filepath.Join(s.state, rec.ID+".pack"))
	s.must(logErr, packErr, journal.Begin(log))
	defer log.Close()
	defer pack.Close()
	change(journal.NewWriter(log, pack))
	j, err := journal.Read(log, pack)
	s.must(err)
	deltas, err := j.Deltas()
	s.must(err)
	rec.Changes, err = journal.Changes(deltas, s.workspace)
	s.must(err)
	rec.Undo = Keep(s.state, rec, deltas, pack, time.Time{})
	return rec
}

func (s site) open(rec *record.Record) *Run {
	run, err := Open(s.state, rec)
	s.must(err)
	return run
}

func (s site) undo(rec *record.Record, want ...Status) {
	s.Helper()
	run := s.open(rec)
	defer run.Close()
	results, err := run.Undo(Options{})
	s.must(err)
	if slices.ContainsFunc(results, func(r Result) bool { return !slices.Contains(want, r.Status) }) {
		s.Fatalf("got %+v, want only %v", results, want)
	}
}

func (s site) snapshot() map[string]string {
	nodes := map[string]string{}
	s.must(filepath.Walk(s.workspace, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		text, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			text = string(data)
		}
		nodes[relative(s.workspace, path)] = fmt.Sprintf("%v %q", info.Mode(), text)
		return err
	}))
	return nodes
}

func (s site) want(want map[string]string) {
	s.Helper()
	if got := s.snapshot(); !maps.Equal(got, want) {
		s.Fatalf("the tree is\n%v\nwant\n%v", got, want)
	}
}

// mutate tries random operations, of which many fail, as a command's may.
func (s site) mutate(t *rapid.T, w *journal.Writer) {
	pick := func() (string, bool) {
		names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a b", "\"\xff\n"}), 1, 3).Draw(t, "path")
		path := s.path(filepath.Join(names...))
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		info, statErr := os.Stat(dir)
		return path, err == nil && statErr == nil && info.IsDir() && dir == filepath.Dir(path)
	}
	for range rapid.IntRange(0, 40).Draw(t, "operations") {
		path, ok := pick()
		if !ok {
			continue
		}
		s.must(w.Touch(path))
		_, notLink := os.Readlink(path)
		switch op := rapid.IntRange(0, 5).Draw(t, "operation"); {
		case op == 0 && notLink != nil:
			lines := rapid.SliceOfN(rapid.SampledFrom([]string{"x\n", "-- y\n", "\xfe\r\n", "z"}), 0, 12).Draw(t, "lines")
			_ = os.WriteFile(path, []byte(strings.Join(lines, "")), 0o644)
		case op == 1:
			_ = os.Mkdir(path, 0o755)
		case op == 2:
			_ = os.Remove(path)
		case op == 3:
			_ = os.Symlink(rapid.SampledFrom([]string{"a", "nowhere"}).Draw(t, "target"), path)
		case op == 4 && notLink != nil:
			_ = os.Chmod(path, rapid.SampledFrom([]fs.FileMode{0o700, 0o755, 0o555}).Draw(t, "mode"))
		case op == 5:
			if to, ok := pick(); ok && !strings.HasPrefix(to, path+"/") && !strings.HasPrefix(path, to+"/") {
				s.must(w.Move(path, to))
				_ = os.Rename(path, to)
			}
		}
	}
}

func (s site) unlock() {
	s.must(filepath.WalkDir(s.workspace, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return err
		}
		return os.Chmod(path, 0o755)
	}))
}

func TestUndoGivesEachEarlierTree(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		s := newSite(t, parent)
		defer s.unlock()
		var trees []map[string]string
		var runs []*record.Record
		for range 3 {
			trees = append(trees, s.snapshot())
			runs = append(runs, s.run(func(w *journal.Writer) { s.mutate(t, w) }))
		}
		for i, rec := range slices.Backward(runs) {
			s.undo(rec, Restored)
			s.want(trees[i])
			s.undo(rec, Already)
			s.want(trees[i])
		}
	})
}

func TestGitAppliesTheDiff(t *testing.T) {
	s := newSite(t, t.TempDir())
	odd := s.path("a \"\xff\n")
	s.must(os.WriteFile(odd, []byte("-- x\n\xfe\r\nend"), 0o644), os.WriteFile(s.path("link"), []byte("x\n"), 0o644), os.WriteFile(s.path("gone"), nil, 0o644))
	rec := s.run(func(w *journal.Writer) {
		s.must(w.Touch(odd), os.WriteFile(odd, []byte("\xfe\r\nend\n"), 0o644))
		s.must(w.Touch(s.path("link")), os.Remove(s.path("link")), os.Symlink("else where", s.path("link")))
		s.must(w.Touch(s.path("gone")), os.Remove(s.path("gone")))
		s.must(w.Touch(s.path("empty file")), os.WriteFile(s.path("empty file"), nil, 0o777))
	})
	after, run := s.snapshot(), s.open(rec)
	defer run.Close()
	var patch strings.Builder
	for d := range run.Diff() {
		patch.WriteString(d.Patch)
	}
	s.undo(rec, Restored)
	git := exec.CommandContext(t.Context(), "git", "apply")
	git.Dir, git.Stdin, git.Env = s.workspace, strings.NewReader(patch.String()), []string{"GIT_CEILING_DIRECTORIES=" + s.state}
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("git apply: %v: %s\n%s", err, out, &patch)
	}
	s.want(after)
}

func TestRetention(t *testing.T) {
	s := newSite(t, t.TempDir())
	var runs []*record.Record
	for i := range 4 {
		s.must(os.WriteFile(s.path("f"), make([]byte, 10000), 0o644))
		runs = append(runs, s.run(func(w *journal.Writer) { s.must(w.Touch(s.path("f")), os.Truncate(s.path("f"), int64(i))) }))
	}
	old := time.Now().Add(-maxAge - time.Hour)
	s.must(os.Chtimes(filepath.Join(folder(s.state), runs[3].ID+listSuffix), old, old))
	sweep(folder(s.state), 35000)
	for i, rec := range runs {
		run, err := Open(s.state, rec)
		if err == nil {
			run.Close()
		}
		if expired := err != nil && strings.Contains(err.Error(), "has expired"); expired != (i == 0 || i == 3) {
			t.Errorf("run %d: got %v", i, err)
		}
	}
	if files, err := os.ReadDir(folder(s.state)); len(files) != 4 {
		t.Errorf("got %v, %v, want the files of two runs", files, err)
	}
}

func TestOtherFormatsAreRefused(t *testing.T) {
	for list, want := range map[string]string{"": "no version", "remit undo 2\n": "version 2", "remit undo 1\n\"/a\" false\n": "line 2"} {
		if _, err := decode(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", list, err, want)
		}
	}
}
