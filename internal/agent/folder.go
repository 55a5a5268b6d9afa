package agent

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/state"
)

// A folder is what is kept of a session, in remit's state. Its transcript is
// locked while the session runs.
type folder struct {
	dir string
	// config is the CLI's own, with the conversation that a resume needs.
	config, outputs, logs string
	transcript            *os.File
	// earlier is the last report of a resumed conversation.
	earlier Report
}

const configFolder = "claude"

// An origin is the first line of a transcript.
type origin struct {
	Type      string `json:"type"`
	Version   int    `json:"version"`
	Workspace string `json:"workspace"`
}

// newID returns a version 4 UUID, as the CLI wants for a session.
func newID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func openFolder(dirs state.Dirs, id, workspace string, resume bool) (f *folder, err error) {
	if len(id) != 36 || strings.Trim(id, "0123456789abcdef-") != "" {
		return nil, fmt.Errorf("%.40q is not an agent's ID: give --resume the id of an earlier report", id)
	}
	f = &folder{dir: filepath.Join(sessionsDir(dirs), id)}
	if resume {
		if err := f.checkOrigin(workspace); err != nil {
			return nil, err
		}
		if err := f.loadEarlier(); err != nil {
			return nil, err
		}
	}
	f.dir, err = fspath.Resolve(f.dir)
	if err != nil {
		return nil, fmt.Errorf("%w: set XDG_STATE_HOME to a writable folder", err)
	}
	f.config, f.outputs, f.logs = filepath.Join(f.dir, configFolder), filepath.Join(f.dir, "outputs"), filepath.Join(f.dir, "logs")
	for _, dir := range []string{f.config, f.outputs, f.logs} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("%w: set XDG_STATE_HOME to a writable folder", err)
		}
	}
	f.transcript, err = os.OpenFile(f.transcriptPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if !state.LockWithin(f.transcript, 0) {
		err = fmt.Errorf("the agent %s is still running: wait for it to end", id)
	} else {
		err = json.NewEncoder(f.transcript).Encode(origin{"remit", ReportVersion, workspace})
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *folder) transcriptPath() string { return filepath.Join(f.dir, "transcript.jsonl") }

func (f *folder) checkOrigin(workspace string) error {
	file, err := os.Open(f.transcriptPath())
	if err != nil {
		return fmt.Errorf("there is no agent %s to resume: give the id of an earlier report", filepath.Base(f.dir))
	}
	defer file.Close()
	var o origin
	err = json.NewDecoder(file).Decode(&o)
	switch {
	case err != nil:
		return fmt.Errorf("%s is damaged (%w): start without --resume", file.Name(), err)
	case o.Version > ReportVersion:
		return fmt.Errorf("%s has version %d, and this remit reads %d: upgrade remit", file.Name(), o.Version, ReportVersion)
	case o.Workspace != workspace:
		return fmt.Errorf("that agent worked in %s: resume it there", o.Workspace)
	}
	return nil
}

func (f *folder) reportPath() string { return filepath.Join(f.dir, "report.json") }

// loadEarlier finds no report of a run whose remit was killed. The log has its changes.
func (f *folder) loadEarlier() error {
	data, err := os.ReadFile(f.reportPath())
	if err == nil {
		err = json.Unmarshal(data, &f.earlier)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read %s (%w): remove it, and the next report lists only new changes", f.reportPath(), err)
	}
	return nil
}

func (f *folder) saveReport(r *Report) error {
	data, err := r.Marshal()
	if err != nil {
		return err
	}
	return state.WriteFile(f.reportPath(), data)
}

func (f *folder) close() { f.transcript.Close() }
