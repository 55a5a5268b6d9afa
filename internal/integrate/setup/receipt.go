package setup

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/integrate/setup/configfile"
)

const receiptVersion = 1

// A receipt holds what an undo needs, for one configuration folder of one agent.
type receipt struct {
	Version int          `json:"version"`
	Files   []editedFile `json:"files"`

	path string
}

type editedFile struct {
	Path string `json:"path"`
	// Original is nil if there was no file.
	Original []byte `json:"original"`
	// Written is the digest of what setup left.
	Written string `json:"written"`
	// Folders are those that setup created.
	Folders []string `json:"folders,omitempty"`
	Steps   []step   `json:"steps"`
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func readReceipt(agent, configDir string, getenv func(string) string) (*receipt, error) {
	dirs, err := state.Find(getenv)
	if err != nil {
		return nil, err
	}
	r := &receipt{path: filepath.Join(dirs.State, "setup", agent+"-"+state.WorkspaceKey(configDir)+".json")}
	data, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		r.Version = receiptVersion
		return r, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read what an earlier setup changed: %w", err)
	}
	err = json.Unmarshal(data, r)
	if r.Version > receiptVersion {
		return nil, fmt.Errorf("%s has version %d, and this remit reads %d: use the remit that wrote it", r.path, r.Version, receiptVersion)
	}
	if err != nil || r.Version != receiptVersion || slices.ContainsFunc(r.Files, editedFile.damaged) {
		return nil, fmt.Errorf("%s is damaged: remove it, and take remit out of the agent's settings by hand", r.path)
	}
	return r, nil
}

func (e editedFile) damaged() bool {
	return !filepath.IsAbs(e.Path) || slices.ContainsFunc(e.Steps, func(s step) bool {
		return len(s.Path) == 0 || s.Existed < 0 || s.Value == nil
	})
}

func (r *receipt) save() error {
	if len(r.Files) == 0 {
		if err := os.Remove(r.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := json.Marshal(r)
	if err == nil {
		err = replace(r.path, data)
	}
	if err != nil {
		return fmt.Errorf("cannot keep what an undo needs: %w; set XDG_STATE_HOME to a writable folder", err)
	}
	return nil
}

func (r *receipt) removeFolders() {
	var folders []string
	for _, edited := range r.Files {
		folders = append(folders, edited.Folders...)
	}
	slices.Sort(folders)
	for _, dir := range slices.Backward(folders) {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			_ = os.Remove(dir) // One that is in use stays.
		}
	}
}

// revert returns current without setup's steps, and those that it had to leave.
func (e editedFile) revert(current []byte) (data []byte, kept []configfile.Path, err error) {
	if current == nil {
		return nil, nil, nil
	}
	// A file that has become a link is the user's to keep.
	_, notLink := os.Readlink(e.Path)
	removable := e.Original == nil && notLink != nil
	if digest(current) == e.Written && (e.Original != nil || removable) {
		return e.Original, nil, nil
	}
	file, err := configfile.Parse(e.Path, current)
	if err != nil {
		return nil, nil, err
	}
	for _, s := range slices.Backward(e.Steps) {
		edited, err := s.revert(file)
		if err != nil {
			return nil, nil, err
		}
		if edited {
			kept = append(kept, s.Path)
		}
	}
	if removable && file.Blank() {
		return nil, kept, nil
	}
	return file.Bytes(), kept, nil
}
