package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

// addMetrics writes Prometheus's text format by hand. Its client library works
// at package initialisation, which every sandbox's init would pay for.
func (s *server) addMetrics() {
	op := operation("GET /metrics", "getMetrics", "Get metrics for Prometheus")
	route(s, respondWith(op, "Prometheus's text format", "text/plain", &huma.Schema{Type: "string"}),
		func(ctx context.Context, _ dispatch.Caller, _ *nothing) (file, error) {
			stats, err := s.Dispatcher.Stats(ctx)
			if err != nil {
				return file{}, err
			}
			var text bytes.Buffer
			writeStats(&text, stats)
			s.traffic.write(&text)
			return file{"text/plain; version=0.0.4; charset=utf-8", text.Bytes()}, nil
		})
}

func writeStats(w io.Writer, stats dispatch.Stats) {
	tasks := declare(w, "remit_tasks", "gauge", "Tasks in the database.")
	for _, state := range api.States() {
		fmt.Fprintf(w, "%s{state=%q} %d\n", tasks, state, stats.Tasks[state])
	}
	runs := declare(w, "remit_runs_total", "counter", "Runs that ended in this daemon.")
	for _, outcome := range slices.Sorted(maps.Keys(stats.Runs)) {
		fmt.Fprintf(w, "%s{outcome=%q} %d\n", runs, outcome, stats.Runs[outcome])
	}
	fmt.Fprintln(w, declare(w, "remit_workers", "gauge", "Runs that this daemon can hold at once."), stats.Workers)
	fmt.Fprintln(w, declare(w, "remit_workers_busy", "gauge", "Runs that this daemon holds."), stats.Busy)
	fmt.Fprintln(w, declare(w, "remit_cost_usd_total", "counter", "What this daemon's runs have cost."), stats.CostUSD)
	fmt.Fprintln(w, declare(w, "remit_stale_writes_total", "counter", "Writes refused because their lease was lost."), stats.StaleWrites)
	fmt.Fprintln(w, declare(w, "remit_leases_expired_total", "counter", "Leases that this daemon found expired."), stats.LeasesExpired)
}

// declare starts a family of metrics, and returns its name.
func declare(w io.Writer, name, kind, help string) string {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	return name
}
