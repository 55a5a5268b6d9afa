package changeset

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/undo"
	"github.com/remit/remit/internal/sandbox/journal"
)

// A site is a folder, a state folder and the folder's baseline.
type site struct {
	*testing.T
	folder, state string
	baseline      *Baseline
	journal       *journal.Writer // nil outside a run
}

func newSite(t *testing.T) *site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	s := &site{T: t, folder: dir + "/ws", state: dir, baseline: &Baseline{}}
	s.must(err, os.Mkdir(s.folder, 0o755))
	return s
}

func (s *site) must(errs ...error) {
	s.Helper()
	if err := errors.Join(errs...); err != nil {
		s.Fatal(err)
	}
}

// touch returns the absolute path of name, which it makes the parents of and,
// within a run, notes.
func (s *site) touch(name string) string {
	path := filepath.Join(s.folder, name)
	if _, err := os.Lstat(filepath.Dir(path)); err != nil {
		s.must(os.Mkdir(s.touch(filepath.Dir(name)), 0o755))
	}
	if s.journal != nil {
		s.must(s.journal.Touch(path))
	}
	return path
}

func (s *site) write(name, text string) { s.must(os.WriteFile(s.touch(name), []byte(text), 0o644)) }
func (s *site) remove(name string)      { s.must(os.Remove(s.touch(name))) }

// run records what change does, as the gate would.
func (s *site) run(change func()) *record.Record {
	rec := &record.Record{Version: record.Version, ID: record.NewID(), Workspace: s.folder, Started: time.Now()}
	Now() // Starting a sandbox takes longer than a tick of the file clock.
	log, logErr := os.OpenFile(filepath.Join(s.state, rec.ID+".journal"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	pack, packErr := os.Create(filepath.Join(s.state, rec.ID+".pack"))
	s.must(logErr, packErr, journal.Begin(log))
	defer log.Close()
	defer pack.Close()
	outer := s.journal
	s.journal = journal.NewWriter(log, pack)
	change()
	s.journal, rec.Duration = outer, time.Since(rec.Started).Milliseconds()
	j, err := journal.Read(log, pack)
	s.must(err)
	deltas, err := j.Deltas()
	s.must(err)
	rec.Changes, err = journal.Changes(deltas, s.folder)
	rec.Undo = undo.Keep(s.state, rec, deltas, pack, time.Time{})
	s.must(err, record.OpenLog(s.state).Save(rec))
	return rec
}

func (s *site) absorb(recs ...*record.Record) { s.must(s.baseline.Absorb(s.state, s.folder, recs)) }

// measure goes through the stored form, and hides the files called secret.
func (s *site) measure() Diff {
	data, err := s.baseline.Marshal()
	s.must(err)
	s.baseline, err = Load(data)
	s.must(err)
	diff, err := s.baseline.Measure(s.folder, func(path string) bool { return path == s.folder+"/secret" })
	s.must(err)
	return diff
}

// want checks the list of changes, and that the text holds each of parts.
func (s *site) want(changes string, parts ...string) Diff {
	s.Helper()
	diff := s.measure()
	var got []string
	for _, d := range diff.Files {
		got = append(got, string(d.Change)+" "+d.Path)
	}
	if strings.Join(got, ", ") != changes {
		s.Errorf("got %q, want %q", got, changes)
	}
	for _, part := range parts {
		if text := Text(diff.Files); !strings.Contains(text, part) {
			s.Errorf("no %q in\n%.2000s", part, text)
		}
	}
	return diff
}
