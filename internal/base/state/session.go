package state

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	sessionVersion = 1
	sessionFormat  = "remit session %d %s %d\n" // version, name, last use in Unix seconds
	sessionIdle    = 8 * time.Hour
	maxSessionName = 128
	// autoPrefix begins the name of a workspace's own session.
	autoPrefix = "auto-"
)

// Session returns name, once it proves fit for a file name. Without a name it
// returns the session that the runs in workspace share, which ends 8 hours
// after the last call.
func (d Dirs) Session(workspace, name string) (string, error) {
	if name != "" {
		if err := checkSessionName(name); err != nil {
			return "", err
		}
		return name, nil
	}
	name, err := d.sharedSession(workspace, time.Now())
	if err != nil {
		return "", fmt.Errorf("cannot keep the workspace's session: %w", err)
	}
	return name, nil
}

func checkSessionName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-:@+"
	if len(name) > maxSessionName {
		return fmt.Errorf("the session name has %d bytes: use at most %d", len(name), maxSessionName)
	}
	if strings.Trim(name, allowed) != "" || strings.IndexAny(name, ".-") == 0 {
		return fmt.Errorf("invalid session name %+q: use letters, digits and ._-:@+, and do not start with a dot or a dash", name)
	}
	return nil
}

// sharedSession rewrites the file in place, because the lock belongs to its inode.
func (d Dirs) sharedSession(workspace string, now time.Time) (string, error) {
	f, err := openCreating(d.sessionFile(workspace))
	if err != nil {
		return "", err
	}
	defer f.Close()
	if err := Lock(f); err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(f, 512))
	if err != nil {
		return "", err
	}
	name, version := parseSession(data, now)
	if version > sessionVersion {
		return "", fmt.Errorf("%s has version %d, and this remit reads %d: upgrade remit or delete the file", f.Name(), version, sessionVersion)
	}
	if name == "" {
		name = fmt.Sprintf("%s%012x", autoPrefix, rand.Uint64()>>16)
	}
	if _, err := f.WriteAt(fmt.Appendf(nil, sessionFormat, sessionVersion, name, now.Unix()), 0); err != nil {
		return "", err
	}
	return name, nil
}

// CurrentSession is [Dirs.Session] without any change. It returns "" where that would begin a new session.
func (d Dirs) CurrentSession(workspace, name string) string {
	if name == "" {
		data, _ := os.ReadFile(d.sessionFile(workspace)) // Without it there is no session.
		name, _ = parseSession(data, time.Now())
	}
	return name
}

func (d Dirs) sessionFile(workspace string) string {
	return filepath.Join(d.State, "workspace-sessions", WorkspaceKey(workspace))
}

// parseSession returns no name for a session that has ended. A damaged file
// ends its session, which can only withdraw authority.
func parseSession(data []byte, now time.Time) (name string, version int) {
	var used int64
	_, err := fmt.Sscanf(string(data), sessionFormat, &version, &name, &used)
	if err != nil || checkSessionName(name) != nil || now.Sub(time.Unix(used, 0)).Abs() >= sessionIdle {
		return "", version
	}
	return name, version
}
