package api

import (
	"errors"
	"fmt"
	"net/http"
)

// A Problem is an error fit to show a caller, in the form of RFC 9457.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The cause and the remedy, in one line."`
	// Command is kept out of Detail, which the page shows too.
	Command string `json:"command,omitempty" doc:"A command that helps, for a client in a terminal."`
}

// Problemf returns a problem with an HTTP status.
func Problemf(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string { return p.Detail }

// StatusOf returns the status of the problem in err, or 0 if there is none.
func StatusOf(err error) int {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Status
	}
	return 0
}
