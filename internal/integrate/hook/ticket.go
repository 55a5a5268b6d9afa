package hook

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/action"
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
	Folders   folders   `json:"folders,omitzero"`
	Policy    string    `json:"policy,omitempty"`
	Session   string    `json:"session,omitempty"`
	// Path is the PATH that the command was judged by. Claude Code's shell has another.
	Path  string       `json:"path"`
	Cwd   string       `json:"cwd"`
	Needs action.Needs `json:"needs,omitzero"`
	// Sum is the digest of the command, Cwd and Needs.
	Sum string `json:"sum"`
	// Asked, if set, is the digest of the request that the person is shown.
	Asked string `json:"asked,omitempty"`
	// FollowCd is set if the shell is to follow the command's cd.
	FollowCd bool `json:"moves,omitempty"`
	ReadOnly bool `json:"read_only,omitempty"`
}

// ticketStore is a folder in remit's state, which no sandbox and no file tool reaches.
type ticketStore string

func openTickets(getenv func(string) string) (ticketStore, error) {
	dirs, err := state.Find(getenv)
	return ticketStore(filepath.Join(dirs.State, "hook")), err
}

func (s ticketStore) file(id string) string { return filepath.Join(string(s), id+".json") }

// noteEnd links the name of the calling shell's process to where its command ended.
func (s ticketStore) noteEnd(dir string) error {
	link := filepath.Join(string(s), strconv.Itoa(os.Getppid()))
	_ = os.Remove(link) // An earlier shell may have had the number.
	return os.Symlink(dir, link)
}

// impliedID names the ticket of a command that carries no ID.
func impliedID(getenv func(string) string, cwd, script string) string {
	sum := sha256.Sum256([]byte(getenv("CLAUDE_CODE_SESSION_ID") + "\x00" + cwd + "\x00" + script))
	return base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(sum[:])
}

// holdsOther reports whether id names a ticket unlike t, whose prompt may still be open.
func (s ticketStore) holdsOther(id string, t ticket) bool {
	data, err := os.ReadFile(s.file(id))
	var held ticket
	if err != nil || json.Unmarshal(data, &held) != nil {
		return false
	}
	return held.Asked != t.Asked || held.ReadOnly != t.ReadOnly || held.FollowCd != t.FollowCd
}

func (s ticketStore) issue(id string, t ticket) error {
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
		return fmt.Errorf("cannot keep the call's ticket: %w: free some space, or set XDG_STATE_HOME to a writable folder", err)
	}
	return nil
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
