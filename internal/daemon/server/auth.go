package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

// authTimeout turns a database that does not answer into a 503.
const authTimeout = 10 * time.Second

// authenticate is the one place where a request gets a caller. It runs before
// any route but the page's and [eventsRoute], and reads no body.
func (s *server) authenticate(w http.ResponseWriter, r *http.Request) (dispatch.Caller, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	secret = strings.TrimSpace(secret)
	if !strings.EqualFold(scheme, "Bearer") || secret == "" {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return dispatch.Caller{}, api.Problemf(http.StatusUnauthorized, "the request has no token: send the header Authorization: Bearer TOKEN")
	}
	ctx, cancel := context.WithTimeout(r.Context(), authTimeout)
	defer cancel()
	caller, err := s.Dispatcher.Authenticate(ctx, secret)
	if api.StatusOf(err) == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
	}
	return caller, err
}

type callerKey struct{}

func withCaller(ctx context.Context, c dispatch.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// callerOf panics outside a route, so that nothing runs without a caller.
func callerOf(ctx context.Context) dispatch.Caller {
	return ctx.Value(callerKey{}).(dispatch.Caller)
}
