package server

import (
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// observe logs and counts a request that has been answered. It names the route
// and never the URL, where a client may have put a secret.
func (s *server) observe(w *response, r *http.Request, pattern, caller string) {
	took := time.Since(w.started)
	method, route, ok := strings.Cut(pattern, " ")
	if !ok {
		method, route = "other", "none" // A client must not be able to add series.
	}
	s.requests.WithLabelValues(method, route, strconv.Itoa(w.status)).Inc()
	s.durations.WithLabelValues(method, route).Observe(took.Seconds())

	level := slog.LevelInfo
	rejected := w.status == http.StatusUnauthorized || w.status == http.StatusMisdirectedRequest
	if (r.Method == http.MethodGet || r.Method == http.MethodHead) && !rejected {
		level = slog.LevelDebug
	}
	s.Log.Log(r.Context(), level, "request", "method", shorten(r.Method, 20), "route", route, "status", w.status,
		"duration_ms", float64(took.Microseconds())/1000, "caller", caller, "remote", r.RemoteAddr)
}
