// Package source says where a policy's text may come from: a workspace file
// that the user trusts, or a URL pinned to its content.
//
// Call [Digest] on a workspace's file and pass the result to [Trusted]. Call
// [Fetch] for a name that [IsURL] accepts.
package source

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/remit/remit/internal/base/state"
)

const (
	digestPrefix = "sha256:"
	pinVersion   = 1
)

// Digest names data by its content, as "sha256:" and 64 hexadecimal digits.
func Digest(data []byte) string {
	return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256(data))
}

// A pin is the stored note of one content of a workspace's policy.
type pin struct {
	Version int `json:"version"`
	// Workspace is for whoever reads the file. The file's name identifies it.
	Workspace string `json:"workspace"`
	Digest    string `json:"digest"`
}

// Trusted reports whether digest is the content last trusted in workspace,
// whose path must be absolute and free of symbolic links.
func Trusted(stateDir, workspace, digest string) (bool, error) {
	p, err := readPin(trustFile(stateDir, workspace))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("cannot tell whether the workspace's policy is trusted: %w; run remit policy trust, or remit policy trust --revoke", err)
	}
	return p.Digest == digest, nil
}

// Trust makes digest the one content that is trusted in workspace.
func Trust(stateDir, workspace, digest string) error {
	if err := writePin(trustFile(stateDir, workspace), workspace, digest); err != nil {
		return fmt.Errorf("cannot store the trust: %w; set XDG_STATE_HOME to a writable folder", err)
	}
	return nil
}

// Distrust ends the trust in workspace, if there is any.
func Distrust(stateDir, workspace string) error {
	for _, path := range []string{trustFile(stateDir, workspace), noticeFile(stateDir, workspace)} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot end the trust: %w; remove that file", err)
		}
	}
	return nil
}

// FirstNotice reports whether the user has yet to hear that this content is not
// trusted, and notes that they now will. If it cannot be noted, they hear again.
func FirstNotice(stateDir, workspace, digest string) bool {
	path := noticeFile(stateDir, workspace)
	if p, err := readPin(path); err == nil && p.Digest == digest {
		return false
	}
	_ = writePin(path, workspace, digest) // A failure only repeats the notice.
	return true
}

func trustFile(stateDir, workspace string) string {
	return filepath.Join(stateDir, "trust", state.WorkspaceKey(workspace)+".json")
}

func noticeFile(stateDir, workspace string) string {
	return filepath.Join(stateDir, "trust", state.WorkspaceKey(workspace)+".notice.json")
}

func readPin(path string) (pin, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return pin{}, err
	}
	var p pin
	if json.Unmarshal(data, &p) != nil {
		return pin{}, fmt.Errorf("%s is damaged", path)
	}
	if p.Version != pinVersion {
		return pin{}, fmt.Errorf("%s has version %d, and this remit reads version %d", path, p.Version, pinVersion)
	}
	return p, nil
}

func writePin(path, workspace, digest string) error {
	data, err := json.Marshal(pin{Version: pinVersion, Workspace: workspace, Digest: digest})
	if err != nil {
		return err
	}
	return store(path, append(data, '\n'))
}

func store(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return state.WriteFile(path, data)
}
