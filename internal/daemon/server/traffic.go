package server

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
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
	s.traffic.add(endpoint{method, route}, w.status, took)

	level := slog.LevelInfo
	turnedAway := w.status == http.StatusUnauthorized || w.status == http.StatusMisdirectedRequest
	if (r.Method == http.MethodGet || r.Method == http.MethodHead) && !turnedAway {
		level = slog.LevelDebug
	}
	s.Log.Log(r.Context(), level, "request", "method", shorten(r.Method, 20), "route", route, "status", w.status,
		"duration_ms", float64(took.Microseconds())/1000, "caller", caller, "remote", r.RemoteAddr)
}

// durationBounds are the upper ends of the histogram's buckets, in seconds.
var durationBounds = [...]float64{0.001, 0.005, 0.02, 0.1, 0.5, 2, 10}

type endpoint struct{ method, route string }

type tally struct {
	byStatus map[int]int64
	within   [len(durationBounds)]int64
	count    int64
	seconds  float64
}

// traffic counts the requests since the start.
type traffic struct {
	mu      sync.Mutex
	tallies map[endpoint]*tally
}

func (t *traffic) add(e endpoint, status int, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tallies == nil {
		t.tallies = map[endpoint]*tally{}
	}
	sum := t.tallies[e]
	if sum == nil {
		sum = &tally{byStatus: map[int]int64{}}
		t.tallies[e] = sum
	}
	sum.byStatus[status]++
	sum.count++
	sum.seconds += took.Seconds()
	for i, bound := range durationBounds {
		if took.Seconds() <= bound {
			sum.within[i]++
		}
	}
}

func (e endpoint) labels() string { return fmt.Sprintf("method=%q,route=%q", e.method, e.route) }

func (t *traffic) write(w io.Writer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	endpoints := slices.SortedFunc(maps.Keys(t.tallies), func(a, b endpoint) int {
		return cmp.Or(cmp.Compare(a.route, b.route), cmp.Compare(a.method, b.method))
	})
	requests := declare(w, "remit_http_requests_total", "counter", "HTTP requests that were answered.")
	for _, e := range endpoints {
		counts := t.tallies[e].byStatus
		for _, status := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(w, "%s{%s,status=\"%d\"} %d\n", requests, e.labels(), status, counts[status])
		}
	}
	durations := declare(w, "remit_http_request_duration_seconds", "histogram", "Time to answer an HTTP request.")
	for _, e := range endpoints {
		sum := t.tallies[e]
		for i, bound := range durationBounds {
			fmt.Fprintf(w, "%s_bucket{%s,le=\"%g\"} %d\n", durations, e.labels(), bound, sum.within[i])
		}
		fmt.Fprintf(w, "%s_bucket{%s,le=\"+Inf\"} %d\n", durations, e.labels(), sum.count)
		fmt.Fprintf(w, "%s_sum{%s} %g\n", durations, e.labels(), sum.seconds)
		fmt.Fprintf(w, "%s_count{%s} %d\n", durations, e.labels(), sum.count)
	}
}
