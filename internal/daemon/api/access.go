package api

import (
	"time"

	"github.com/remit/remit/internal/gate/approval"
)

// A Role is what a token may do. Each includes those before it, but a viewer submits nothing.
type Role string

// The roles.
const (
	// Submitter makes tasks, and reads those and the ones below them.
	Submitter Role = "submitter"
	// Viewer reads.
	Viewer Role = "viewer"
	// Operator submits and steers tasks, keeps schedules, and answers requests and reviews.
	Operator Role = "operator"
	// Administrator defines agents and tokens.
	Administrator Role = "administrator"
)

// Roles lists the roles, from the narrowest.
func Roles() []Role { return []Role{Submitter, Viewer, Operator, Administrator} }

// A NewToken asks for a token.
type NewToken struct {
	Name string `json:"name" doc:"Whose it is. Verdicts, approvals and comments carry this name."`
	Role Role   `json:"role" enum:"submitter,viewer,operator,administrator"`
}

// A Token is a credential, of which remitd keeps only a hash.
type Token struct {
	ID      string    `json:"id"`
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	Created time.Time `json:"created"`
	Revoked time.Time `json:"revoked,omitzero"`
	Secret  string    `json:"token,omitempty" doc:"Shown once, when it is made."`
}

// Tokens is every token, oldest first.
type Tokens struct {
	Tokens []Token `json:"tokens"`
}

// A Request is a task's approval request, or the grant or refusal that it became.
type Request struct {
	approval.Request
	Task      string    `json:"task"`
	TaskTitle string    `json:"task_title,omitempty" doc:"As it was when the request was made."`
	RevokedBy string    `json:"revoked_by,omitempty" doc:"Left out for a request that remit withdrew, as nothing waits for it any more."`
	Revoked   time.Time `json:"revoked,omitzero"`
}

// A RequestFilter selects a page of requests, newest first.
type RequestFilter struct {
	// All also selects those that are used, revoked or expired.
	All    bool
	Cursor string
	Limit  int
}

// Requests is a page of requests.
type Requests struct {
	Requests []Request `json:"requests"`
	Next     string    `json:"next,omitempty"`
}

// An Answer grants a request, or refuses it.
type Answer struct {
	Scope string `json:"scope,omitempty" doc:"For a grant: once (the default), session or workspace."`
	For   string `json:"for,omitempty" doc:"A lifetime such as 30m or 7d."`
	Note  string `json:"note,omitempty"`
}
