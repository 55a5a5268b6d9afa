package server

import (
	"bytes"
	"context"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

func (s *server) addMetrics() {
	s.requests = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "remit_http_requests_total", Help: "HTTP requests that were answered.",
	}, []string{"method", "route", "status"})
	s.durations = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "remit_http_request_duration_seconds", Help: "Time to answer an HTTP request.",
		Buckets: []float64{0.001, 0.005, 0.02, 0.1, 0.5, 2, 10},
	}, []string{"method", "route"})
	op := operation("GET /metrics", "getMetrics", "Get metrics for Prometheus")
	route(s, respondWith(op, "Prometheus's text format", "text/plain", &huma.Schema{Type: "string"}), s.metrics)
}

func (s *server) metrics(ctx context.Context, c dispatch.Caller, _ *nothing) (file, error) {
	stats, err := s.Dispatcher.Stats(ctx, c)
	if err != nil {
		return file{}, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.requests, s.durations, statsCollector(stats))
	families, err := registry.Gather()
	if err != nil {
		return file{}, err
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return file{}, err
		}
	}
	return file{string(expfmt.NewFormat(expfmt.TypeTextPlain)), text.Bytes()}, nil
}

func statsCollector(stats dispatch.Stats) prometheus.CollectorFunc {
	return func(metrics chan<- prometheus.Metric) {
		const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
		add := func(kind prometheus.ValueType, name, help string, labels prometheus.Labels, value float64) {
			metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value)
		}
		for _, state := range api.States() {
			add(gauge, "remit_tasks", "Tasks in the database.", prometheus.Labels{"state": string(state)}, float64(stats.Tasks[state]))
		}
		for outcome, count := range stats.Runs {
			add(counter, "remit_runs_total", "Runs that ended in this daemon.", prometheus.Labels{"outcome": outcome}, float64(count))
		}
		add(gauge, "remit_workers", "Runs that this daemon can hold at once.", nil, float64(stats.Workers))
		add(gauge, "remit_workers_busy", "Runs that this daemon holds.", nil, float64(stats.Busy))
		add(counter, "remit_cost_usd_total", "What this daemon's runs have cost.", nil, stats.CostUSD)
		add(counter, "remit_stale_writes_total", "Writes refused because their lease was lost.", nil, float64(stats.StaleWrites))
		add(counter, "remit_leases_expired_total", "Leases that this daemon found expired.", nil, float64(stats.LeasesExpired))
	}
}
