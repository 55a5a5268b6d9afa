package server

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A response remembers its status, and gives up on a client that stops reading.
type response struct {
	http.ResponseWriter
	control *http.ResponseController
	started time.Time
	status  int
}

func newResponse(w http.ResponseWriter) *response {
	return &response{ResponseWriter: w, control: http.NewResponseController(w), started: time.Now(), status: http.StatusOK}
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *response) WriteHeader(status int) {
	w.status = status
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "2")
	}
	w.ResponseWriter.WriteHeader(status)
}

// Write renews the deadline piece by piece, so that a slow client is not taken for a stalled one.
func (w *response) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, 64<<10) {
		_ = w.control.SetWriteDeadline(time.Now().Add(writeTimeout)) // It fails only if Write will.
		n, err := w.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// plainErrors holds back what [http.Error] writes, for the caller to make a problem of.
type plainErrors struct {
	http.ResponseWriter
	status int
	text   bytes.Buffer
}

func (w *plainErrors) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *plainErrors) WriteHeader(status int) {
	if status >= http.StatusBadRequest && strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
		w.status = status
		return
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *plainErrors) Write(data []byte) (int, error) {
	if w.status != 0 {
		return w.text.Write(data)
	}
	return w.ResponseWriter.Write(data)
}

// discard lets a handler set headers, and nothing more.
type discard struct{ http.ResponseWriter }

func (discard) WriteHeader(int)                {}
func (discard) Write(data []byte) (int, error) { return len(data), nil }
