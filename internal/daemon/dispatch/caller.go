package dispatch

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/store"
)

// A Caller is a token's holder, or a running agent. An agent has no role: it
// reaches its own task and those below it, through its tools.
type Caller struct {
	Name string
	Role api.Role

	tokenHash string
	run       *run
}

func (c Caller) need(role api.Role) error {
	if slices.Index(api.Roles(), c.Role) < slices.Index(api.Roles(), role) || c.Role == api.Viewer && role == api.Submitter {
		return forbidden("this takes the role %s, which %s lacks: ask an administrator for such a token", role, c.Name)
	}
	return nil
}

// needForTasks is [Caller.need] where only what belongs to c's own tasks can come of it, which a submitter may read.
func (c Caller) needForTasks(role api.Role) error {
	if c.Role == api.Submitter && role == api.Viewer {
		return nil
	}
	return c.need(role)
}

// submitter returns the name to whose tasks c is limited, or "".
func (c Caller) submitter() string {
	if c.Role == api.Submitter {
		return c.Name
	}
	return ""
}

// task returns a task that c may act on, as an agent or else with the given role.
func (c Caller) task(v store.View, id string, role api.Role) (*store.Task, error) {
	if c.run == nil {
		if err := c.needForTasks(role); err != nil {
			return nil, err
		}
		t, err := v.Task(id)
		if err == nil && c.Role == api.Submitter && t.Submitter != c.Name {
			t, err = nil, store.ErrNotFound
		}
		return t, missing(err, "task", id, "remit task list")
	}
	if err := c.run.checkLive(v); err != nil {
		return nil, err
	}
	t, err := v.Task(cmp.Or(id, c.run.task.ID))
	for above := t; err == nil; above, err = v.Task(above.Parent) {
		if above.ID == c.run.task.ID {
			return t, nil
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		err = forbidden("%.40q is neither your task nor one below it: list_tasks shows those", id)
	}
	return nil, err
}

func invalid(format string, args ...any) error {
	return api.Problemf(http.StatusUnprocessableEntity, format, args...)
}

func forbidden(format string, args ...any) error {
	return api.Problemf(http.StatusForbidden, format, args...)
}

func conflict(format string, args ...any) error {
	return api.Problemf(http.StatusConflict, format, args...)
}

// withCommand adds to a problem the command that helps with it.
func withCommand(command string, err error) error {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		p.Command = command
	}
	return err
}

// missing turns the error of a lookup that found nothing into a problem.
func missing(err error, kind, id, lister string) error {
	if errors.Is(err, store.ErrNotFound) {
		return withCommand(lister, api.Problemf(http.StatusNotFound, "there is no %s %.40q: choose one that is listed", kind, id))
	}
	return err
}

func checkText(field, text string, limit int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return invalid("%s is empty: fill it in", field)
	case len(text) > limit:
		return api.Problemf(http.StatusRequestEntityTooLarge, "%s has %d bytes, and the limit is %d: shorten it", field, len(text), limit)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return invalid("%s is not text: send UTF-8 without NUL", field)
	}
	return nil
}

func checkLine(field, text string, limit int) error {
	if utf8.RuneCountInString(text) > limit || strings.ContainsFunc(text, unicode.IsControl) {
		return invalid("%s is not one line of at most %d characters: shorten it, and leave out control characters", field, limit)
	}
	return checkText(field, text, limit*utf8.UTFMax)
}

func pageSize(limit int) (int, error) {
	if limit < 0 || limit > api.MaxPage {
		return 0, invalid("limit is %d: give 1 to %d", limit, api.MaxPage)
	}
	return cmp.Or(limit, api.DefaultPage), nil
}

// cutPage takes up to one row more than a page holds. With that one, it also returns the next page's cursor.
func cutPage[Row, Cursor any](rows []Row, size int, cursorAt func(Row) Cursor) (page []Row, next Cursor) {
	if len(rows) <= size {
		return rows, next
	}
	return rows[:size], cursorAt(rows[size-1])
}

// clip cuts text to about limit bytes, and says so.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + " [the rest is left out]"
}
