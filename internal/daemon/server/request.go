package server

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/remit/remit/internal/daemon/api"
)

// maxDrain is how much of a body that is too large is read and thrown away.
// A client that is cut off while it sends sees a reset, and not the reason.
const maxDrain = 16 * api.MaxBody

// checkQuery refuses what would otherwise be dropped without a word.
func checkQuery(r *http.Request) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return api.Problemf(http.StatusBadRequest, "cannot read the query: %v", err)
	}
	for name, values := range query {
		if len(values) > 1 {
			return api.Problemf(http.StatusUnprocessableEntity, "the query has %.60q %d times: give it once", name, len(values))
		}
	}
	return nil
}

// takeBody reads the whole body, so that every route has the same limits.
func takeBody(w *response, r *http.Request) error {
	if r.ContentLength == 0 {
		return nil
	}
	tooLarge := api.Problemf(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes: send less", api.MaxBody)
	if r.ContentLength > maxDrain || r.ContentLength > api.MaxBody && r.Header.Get("Expect") != "" {
		return tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, api.MaxBody+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return api.Problemf(http.StatusRequestTimeout, "the body did not arrive within %v: send it again", bodyTimeout)
	case err != nil:
		return api.Problemf(http.StatusBadRequest, "cannot read the body: %v", err)
	case len(body) > api.MaxBody:
		_, _ = io.CopyN(io.Discard, r.Body, maxDrain) // The answer is the same either way.
		return tooLarge
	}
	_ = w.control.SetReadDeadline(time.Time{}) // It would cancel a slow answer.
	r.Body = io.NopCloser(bytes.NewReader(body))

	// No route takes a form, and curl -d calls everything one.
	given := r.Header.Get("Content-Type")
	if kind, _, _ := mime.ParseMediaType(given); given == "" || kind == "application/x-www-form-urlencoded" {
		r.Header.Set("Content-Type", jsonType)
	}
	return nil
}
