// Package server is remitd's HTTP API: the routes, their OpenAPI document, the
// event stream, metrics, MCP and the page. [New] returns the handler.
//
// It decides nothing about tasks or roles. That is left to package dispatch.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
)

// The limits on a client.
const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = 30 * time.Second
	writeTimeout  = 30 * time.Second
	idleTimeout   = 2 * time.Minute
	maxHeader     = 64 << 10
)

// Config is what a server needs.
type Config struct {
	Dispatcher *dispatch.Dispatcher
	Log        *slog.Logger
	// Version is shown in the OpenAPI document and to MCP clients.
	Version string
	// Hosts are the names that a request may be addressed to, besides localhost and any IP address.
	Hosts []string
}

type server struct {
	Config
	mux         *http.ServeMux
	api         huma.API
	requests    *prometheus.CounterVec
	durations   *prometheus.HistogramVec
	crossOrigin http.CrossOriginProtection
	// closing ends when the server shuts down. Streams would never end otherwise.
	closing context.Context
}

// New returns a server that is not yet listening. Its Shutdown ends the event streams.
func New(config Config) *http.Server {
	closing, endStreams := context.WithCancel(context.Background())
	s := &server{Config: config, mux: http.NewServeMux(), closing: closing}
	s.api = newAPI(s.mux, config.Version)
	s.addStatus()
	s.addAgents()
	s.addTasks()
	s.addWork()
	s.addProjects()
	s.addEvents()
	s.addApprovals()
	s.addSchedules()
	s.addTokens()
	s.addWebhooks()
	s.addRepos()
	s.addUpkeep()
	s.addMCP()
	s.addPage()
	s.addOpenAPI()

	web := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
	}
	web.RegisterOnShutdown(endStreams)
	return web
}

func (s *server) ServeHTTP(plain http.ResponseWriter, r *http.Request) {
	w := newResponse(plain)
	restrainBrowsers(w.Header())
	if r.ContentLength != 0 {
		// This also bounds the wait for the body of a request that is refused.
		_ = w.control.SetReadDeadline(time.Now().Add(bodyTimeout))
	}
	handler, pattern := s.mux.Handler(r)
	var caller dispatch.Caller
	err := s.checkSite(r)
	if err == nil && !isPage(pattern) && pattern != eventsRoute {
		caller, err = s.authenticate(w, r)
	}
	defer s.observe(w, r, pattern, caller.Name)

	if err == nil && pattern == "" {
		err = noRoute(w, r, handler)
	}
	if err == nil {
		err = checkQuery(r)
	}
	if err == nil {
		err = takeBody(w, r)
	}
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	s.mux.ServeHTTP(w, r.WithContext(withCaller(r.Context(), caller)))
}

// noRoute tells a wrong method from a wrong path, by what the mux would answer.
func noRoute(w http.ResponseWriter, r *http.Request, fallback http.Handler) error {
	plain := &plainErrors{ResponseWriter: discard{w}}
	fallback.ServeHTTP(plain, r)
	if plain.status == http.StatusMethodNotAllowed {
		return api.Problemf(plain.status, "%.100q does not take %.20s: use %s", r.URL.Path, r.Method, w.Header().Get("Allow"))
	}
	return api.Problemf(http.StatusNotFound, "there is no route %.100q: /openapi.json lists the routes", r.URL.Path)
}
