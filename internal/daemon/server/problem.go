package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/daemon/api"
)

const (
	jsonType    = "application/json"
	problemType = "application/problem+json"

	// maxDetail bounds how much of a request an error can repeat, in characters.
	maxDetail = 1000
	// statusClientGone is logged for a request whose client did not wait.
	statusClientGone = 499
)

// A problem is an [api.Problem] that huma can send.
type problem struct{ api.Problem }

func newProblem(status int, detail string) *problem {
	detail = safetext.Line(strings.ReplaceAll(strings.TrimSpace(detail), "\n", "; "))
	return &problem{*api.Problemf(status, "%s", shorten(detail, maxDetail))}
}

func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

// shorten cuts the middle out, since a message ends with its remedy.
func shorten(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	return string(runes[:most/2]) + "…" + string(runes[len(runes)-most/2:])
}

// explain returns what a caller may learn of err. The database's errors go to the log alone.
func (s *server) explain(ctx context.Context, err error) *problem {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		explained := newProblem(p.Status, p.Detail)
		explained.Command = p.Command
		return explained
	}
	if ctx.Err() != nil {
		return newProblem(statusClientGone, "the request was cancelled")
	}
	s.Log.ErrorContext(ctx, "a request failed", "error", err.Error())
	return newProblem(http.StatusServiceUnavailable, "remitd cannot use its database just now: try again, or see its log for the cause")
}

// refuse answers with err where huma is not in charge.
func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	p := s.explain(r.Context(), err)
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // The client is gone.
}

// invalidRequest words huma's own refusals. It names places and leaves their values out.
func invalidRequest(status int, message string, errs ...error) huma.StatusError {
	if status == http.StatusUnsupportedMediaType {
		return newProblem(status, "the body must be JSON: send it with Content-Type: "+jsonType)
	}
	var faults []string
	for _, err := range errs {
		if fault, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			faults = append(faults, shorten(fault.Location, 80)+": "+shorten(fault.Message, 200))
		}
	}
	slices.Sort(faults)
	const shown = 3
	if len(faults) > shown {
		faults = append(faults[:shown], fmt.Sprintf("and %d more", len(faults)-shown))
	}
	if len(faults) > 0 {
		message = strings.Join(faults, "; ")
	}
	return newProblem(status, message+"; /openapi.json describes this route")
}
