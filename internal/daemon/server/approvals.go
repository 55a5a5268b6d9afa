package server

import (
	"context"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
	"github.com/remit/remit/internal/gate/approval"
)

type requestQuery struct {
	All    bool   `query:"all" doc:"Also those that are used, revoked or expired."`
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"500" default:"50"`
}

// A describedRequest carries the words of the terminal's prompt, so that no client has to find its own.
type describedRequest struct {
	api.Request
	Sheet []approval.Field `json:"sheet" doc:"What the terminal's prompt shows, in printable ASCII. While the request waits, the last field named after each scope says what that permits."`
}

type describedRequests struct {
	Requests []describedRequest `json:"requests"`
	Next     string             `json:"next,omitempty"`
}

func describe(r api.Request, err error) (describedRequest, error) {
	return describedRequest{r, r.Fields()}, err
}

func (s *server) addApprovals() {
	d := s.Dispatcher
	answer(s, operation("GET /v1/approvals", "listApprovals", "List approval requests, newest first"),
		func(ctx context.Context, c dispatch.Caller, in *requestQuery) (describedRequests, error) {
			page, err := d.Requests(ctx, c, api.RequestFilter(*in))
			described := describedRequests{Next: page.Next}
			for _, r := range page.Requests {
				described.Requests = append(described.Requests, describedRequest{r, r.Fields()})
			}
			return described, err
		})
	answer(s, operation("GET /v1/approvals/{id}", "getApproval", "Get an approval request"),
		func(ctx context.Context, c dispatch.Caller, in *byID) (describedRequest, error) {
			return describe(d.Request(ctx, c, in.ID))
		})
	answer(s, operation("POST /v1/approvals/{id}/approve", "approve", "Grant a request"),
		func(ctx context.Context, c dispatch.Caller, in *byIDWithBody[*api.Answer]) (describedRequest, error) {
			return describe(d.Approve(ctx, c, in.ID, orEmpty(in.Body)))
		})
	answer(s, operation("POST /v1/approvals/{id}/refuse", "refuse", "Refuse a request"),
		func(ctx context.Context, c dispatch.Caller, in *byIDWithBody[*api.Answer]) (describedRequest, error) {
			return describe(d.Refuse(ctx, c, in.ID, orEmpty(in.Body)))
		})
	answer(s, operation("POST /v1/approvals/{id}/revoke", "revoke", "Take back a grant or a refusal"),
		func(ctx context.Context, c dispatch.Caller, in *byIDWithBody[*nothing]) (describedRequest, error) {
			return describe(d.Revoke(ctx, c, in.ID))
		})
}
