package hook

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/state"
)

const (
	ticketVersion = 1
	ticketLife    = 24 * time.Hour
	maxTicketID   = 100
)

// A ticket carries one shell call from the hook to its run. It is no grant:
// Claude Code presents it only once the person has said yes.
type ticket struct {
	Version   int       `json:"version"`
	Issued    time.Time `json:"issued"`
	Workspace string    `json:"workspace"`
	Policy    string    `json:"policy,omitempty"`
	Session   string    `json:"session,omitempty"`
	// Path is the PATH that the command was judged by. Claude Code's shell has another.
	Path string `json:"path"`
	Cwd  string `json:"cwd"`
	// Sum is the digest of the command and Cwd.
	Sum string `json:"sum"`
	// Asked, if set, is the digest of the request that the person is shown.
	Asked string `json:"asked,omitempty"`
	// FollowCd is set if the shell is to follow the command's cd.
	FollowCd bool `json:"moves,omitempty"`
}

// ticketStore is a folder in remit's state, which no sandbox and no file tool reaches.
type ticketStore string

func openTickets(getenv func(string) string) (ticketStore, error) {
	dirs, err := state.Find(getenv)
	return ticketStore(filepath.Join(dirs.State, "hook")), err
}

func (s ticketStore) file(id string) string { return filepath.Join(string(s), id+".json") }

// link names the symbolic link to where a ticket's command ended.
func (s ticketStore) link(id string) string { return filepath.Join(string(s), id) }

func (s ticketStore) issue(t ticket) (id string, err error) {
	id = rand.Text()
	t.Version, t.Issued = ticketVersion, time.Now()
	data, err := json.Marshal(t)
	if err == nil {
		err = os.MkdirAll(string(s), 0o700)
	}
	if err == nil {
		s.prune()
		err = os.WriteFile(s.file(id), data, 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("cannot keep the call's ticket: %w: free some space, or set XDG_STATE_HOME to a writable folder", err)
	}
	return id, nil
}

var errNoTicket = errors.New("the ticket is used, expired or unknown, so nothing ran: give the Bash tool the plain command")

// redeem returns a ticket to one caller alone, also under a race.
func (s ticketStore) redeem(id string) (t ticket, err error) {
	if id == "" || len(id) > maxTicketID || strings.Trim(id, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") != "" {
		return t, errNoTicket
	}
	data, err := os.ReadFile(s.file(id))
	if err == nil {
		err = os.Remove(s.file(id))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return t, errNoTicket
	case err != nil:
		return t, err
	case json.Unmarshal(data, &t) != nil || t.Version != ticketVersion || time.Since(t.Issued).Abs() > ticketLife:
		return ticket{}, errNoTicket
	}
	return t, nil
}

// prune removes old tickets and links, at most once a day. What it misses waits for the next time.
func (s ticketStore) prune() {
	if !state.Due(filepath.Join(string(s), "pruned")) {
		return
	}
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > ticketLife {
			_ = os.Remove(filepath.Join(string(s), entry.Name()))
		}
	}
}
