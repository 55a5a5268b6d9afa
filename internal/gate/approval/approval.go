// Package approval turns an ask into a request, and a person's answer into a
// grant that covers exactly the action they saw.
//
// The gate calls [Store.Claim] with a [Request]. Where no answer stands yet, it
// calls [Store.Await] with an [Approver], and claims again. People answer from
// elsewhere through [Store.Answer].
package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
)

// Version is the format of requests, both as stored and as sent to an approver command.
const Version = 1

// A Scope is how far a grant reaches.
type Scope string

// The scopes, from the narrowest.
const (
	Once      Scope = "once"
	Session   Scope = "session"
	Workspace Scope = "workspace"
	// Always is not bound to the action's digest: it adds a rule to the user's policy.
	Always Scope = "always"
)

// Scopes lists every scope.
func Scopes() []Scope { return []Scope{Once, Session, Workspace, Always} }

// ParseScope returns the scope called name.
func ParseScope(name string) (Scope, error) {
	if scope := Scope(strings.ToLower(name)); slices.Contains(Scopes(), scope) {
		return scope, nil
	}
	return "", fmt.Errorf("%.40q is no scope: use %s", name, listScopes(Scopes()))
}

// How long things last, unless an answer says otherwise.
const (
	onceLife    = time.Hour
	sessionLife = 24 * time.Hour
	pendingLife = 24 * time.Hour
	// keptFor is how long an ended request stays, to say what changed since.
	keptFor = 30 * 24 * time.Hour
)

// A State is where a request stands.
type State string

// A pending request becomes granted or refused. The last three are ends.
const (
	Pending State = "pending"
	Granted State = "granted"
	Refused State = "refused"
	Used    State = "used"
	Revoked State = "revoked"
	Expired State = "expired"
)

// A Request is an action that waits for a person, and then their answer. A
// grant is a granted request, and keeps its ID.
type Request struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	State     State     `json:"state"`
	Session   string    `json:"session"`
	Workspace string    `json:"workspace"`
	Created   time.Time `json:"created"`
	// Expires is zero for a grant or refusal that lasts until it is revoked.
	Expires time.Time `json:"expires,omitzero"`

	// Key is the same for the same command, directory and needs, whatever the files hold.
	Key    string        `json:"key"`
	Action action.Action `json:"action"`
	// Access makes this an access grant, which covers every command. It has no Action or Decision.
	Access *action.Access `json:"access,omitempty"`
	// Held makes this a request to apply changes that Action has made already.
	Held *Held `json:"held,omitempty"`
	// Decision names the rule that asked, and in Needs all that the sandbox would gain.
	Decision record.Decision `json:"decision"`
	// Bound is what the digest covers beyond the command.
	Bound []action.Fact `json:"bound"`
	// Changed says how Bound differs from the last time that this was approved.
	Changed []string `json:"changed,omitempty"`
	// Writes and Notes say what to expect.
	Writes []string `json:"writes,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	// Input is a tool call's input, which the digest covers.
	Input string `json:"input,omitempty"`
	// Why is the asker's own words, which nothing has checked.
	Why string `json:"asker_reason,omitempty"`

	Scopes []Scope `json:"scopes"`
	// Rules are what the scope always would add, one YAML line each.
	Rules []string `json:"rules,omitempty"`
	// Wider is the remit allow that would give every command the access that this one needs.
	Wider string `json:"wider,omitempty"`
	// AdminOnly reserves the approval for an administrator.
	AdminOnly bool `json:"admin_only,omitempty"`

	Scope    Scope     `json:"scope,omitempty"`
	By       string    `json:"by,omitempty"`
	Note     string    `json:"note,omitempty"`
	Answered time.Time `json:"answered,omitzero"`

	// byAdmin is set where root wrote the answer, or an administrator's approver just gave it.
	byAdmin bool
	// file is where a [Store] has the request.
	file string
}

// MaxText bounds an asker's reason, in bytes, and an answer's note, in characters.
const MaxText = 2000

// An Answer is a yes with its scope, or a no.
type Answer struct {
	// Scope is empty for a refusal.
	Scope Scope
	// For, if set, replaces the lifetime of the scope or the refusal.
	For  time.Duration
	By   string
	Note string
	// Admin is set for an answer with an administrator's authority.
	Admin bool
}

// An Approver puts a request to somebody. An error means that nobody answered.
// It must return soon after ctx ends, as when the answer came from elsewhere.
type Approver interface {
	Ask(ctx context.Context, req *Request) (Answer, error)
}

// Summary returns the request as a record holds it.
func (r *Request) Summary() *record.Approval {
	summary := &record.Approval{Request: r.ID, Scope: string(r.Scope), By: r.By, Note: r.Note, Changed: r.Changed}
	if r.Held != nil {
		summary.Diff = r.Held.Diff
	}
	return summary
}

// ErrReserved is wrapped by the error for a grant that only an administrator may give.
var ErrReserved = errors.New("for an administrator")

// Apply records an answer, or says why it cannot stand.
func (r *Request) Apply(a Answer, now time.Time) error {
	refusal := a.Scope == ""
	switch {
	case r.State == Granted:
		return fmt.Errorf("request %s is granted already: remit revoke %[1]s ends the grant", r.ID)
	case r.State != Pending && (r.State != Refused || refusal):
		return fmt.Errorf("request %s is %s already: remit approvals lists those that wait", r.ID, r.State)
	case utf8.RuneCountInString(a.Note) > MaxText:
		return fmt.Errorf("the note is over %d characters: shorten it", MaxText)
	case a.For < 0:
		return fmt.Errorf("a grant cannot last %s: give a time such as 30m", a.For)
	case !refusal && !slices.Contains(r.Scopes, a.Scope):
		return fmt.Errorf("request %s does not offer the scope %s: use %s", r.ID, a.Scope, listScopes(r.Scopes))
	case !refusal && r.AdminOnly && !a.Admin:
		return fmt.Errorf("%s reserves request %s %w", r.Decision.Source, r.ID, ErrReserved)
	}
	r.State, r.Scope, r.By, r.Note, r.Answered, r.Expires, r.byAdmin = Granted, a.Scope, a.By, a.Note, now, time.Time{}, a.Admin
	if refusal {
		r.State = Refused
	}
	switch {
	case a.For > 0:
		r.Expires = now.Add(a.For)
	case a.Scope == Once:
		r.Expires = now.Add(onceLife)
	case a.Scope == Session:
		r.Expires = now.Add(sessionLife)
	}
	return nil
}

// Age makes the request expired if its time is up.
func (r *Request) Age(now time.Time) {
	if r.Live() && !r.Expires.IsZero() && !now.Before(r.Expires) {
		r.State = Expired
	}
}

// SetByAdmin restores [Answer.Admin]. The request's JSON leaves that out, so a
// store keeps it apart.
func (r *Request) SetByAdmin(byAdmin bool) { r.byAdmin = byAdmin }

// Live reports whether the request still waits, or its answer still holds.
func (r *Request) Live() bool { return r.State == Pending || r.State == Granted || r.State == Refused }

// answers reports whether r, an earlier request, settles asked. The policy may
// have narrowed the scopes since.
func (r *Request) answers(asked *Request) bool {
	if r.digest() != asked.digest() || r.Workspace != asked.Workspace {
		return false
	}
	if r.State == Granted {
		return r.Scope != Always && slices.Contains(asked.Scopes, r.Scope) &&
			(r.Scope == Workspace || r.Session == asked.Session) && (r.byAdmin || !asked.AdminOnly)
	}
	return r.Live() && r.Session == asked.Session
}

func listScopes(scopes []Scope) string {
	var list strings.Builder
	for i, scope := range scopes {
		switch {
		case i == 0:
		case i == len(scopes)-1:
			list.WriteString(" or ")
		default:
			list.WriteString(", ")
		}
		list.WriteString(string(scope))
	}
	return list.String()
}
