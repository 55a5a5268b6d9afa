// Package daemon is the remitd command: its flags, its files, and the order in
// which its parts start and stop. [Main] is all of it.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/release"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/dispatch"
	"github.com/remit/remit/internal/daemon/server"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/sandbox"
)

const (
	warmSandboxes = 2
	// shutdownTimeout is how long the requests in flight get, once the runs have ended.
	shutdownTimeout = 2 * time.Second
)

// Main runs the daemon until it is told to stop, and returns the exit status.
func Main(args []string) int {
	stopping, hurrying := watchSignals()
	opts, err := parseFlags(args, os.Getenv, os.Stdout)
	if err == nil {
		log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: opts.logLevel}))
		err = (&daemon{options: opts, log: log}).run(stopping, hurrying)
	}
	if err == nil || errors.Is(err, errShown) {
		return 0
	}
	fmt.Fprintln(os.Stderr, "remitd:", safetext.Line(strings.ReplaceAll(err.Error(), "\n", "; ")))
	return record.ExitError
}

type daemon struct {
	options
	log        *slog.Logger
	dirs       state.Dirs
	db         *store.DB
	dispatcher *dispatch.Dispatcher
}

// run serves until stopping ends, then lets the runs go on for the drain or until hurrying ends.
func (d *daemon) run(stopping, hurrying context.Context) error {
	if d.restore != "" {
		return d.restoreBackup(stopping)
	}
	// The port comes first: a database can take any time to answer.
	listener, url, err := d.listen(stopping)
	if err != nil {
		return err
	}
	defer listener.Close()

	d.publicURL = cmp.Or(d.publicURL, url)
	err = d.open(stopping)
	if d.db != nil {
		defer d.db.Close()
	}
	if stopping.Err() != nil {
		d.log.Info("stopped")
		return nil
	} else if err != nil {
		return err
	}

	if d.workers > 0 {
		defer sandbox.KeepWarm(warmSandboxes)()
	}
	// Only Stop may end the runs, so no signal cancels this context.
	if err := d.dispatcher.Start(context.WithoutCancel(stopping)); err != nil {
		return err
	}
	return d.serve(stopping, hurrying, listener, url)
}

func (d *daemon) restoreBackup(ctx context.Context) error {
	if err := d.openDatabase(ctx); err != nil {
		return err
	}
	defer d.db.Close()
	scratch, err := os.MkdirTemp(d.dirs.State, "restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := d.db.Restore(ctx, d.restore, scratch); err != nil {
		return fmt.Errorf("cannot restore %s: %w", d.restore, err)
	}
	d.log.Info("restored", "backup", d.restore)
	return nil
}

func (d *daemon) openDatabase(ctx context.Context) (err error) {
	if d.dirs, err = state.Find(os.Getenv); err != nil {
		return err
	}
	if err := d.dirs.Ensure(); err != nil {
		return err
	}
	if err := os.MkdirAll(d.dirs.DispatcherDir(), 0o700); err != nil {
		return fmt.Errorf("cannot create the dispatcher's folder: %w; set XDG_STATE_HOME to a writable folder", err)
	}
	d.db, err = store.Open(ctx, d.databaseIn(d.dirs), d.log)
	return err
}

// open readies the state folder, the database, the dispatcher and the first token.
func (d *daemon) open(ctx context.Context) (err error) {
	if err := d.openDatabase(ctx); err != nil {
		return err
	}
	forgeTokens := takeForgeTokens()
	d.dispatcher, err = dispatch.New(dispatch.Config{
		DB: d.db, Environ: withoutSecrets(os.Environ()), Workers: d.workers, Lease: d.lease, Retention: d.retention, PageURL: d.publicURL, Log: d.log,
		ForgeTokens: forgeTokens,
	})
	if err != nil {
		return err
	}
	return d.admitToken(ctx, os.Getenv(tokenVariable))
}

func (d *daemon) serve(stopping, hurrying context.Context, listener net.Listener, url string) error {
	web := server.New(server.Config{Dispatcher: d.dispatcher, Log: d.log, Version: release.Version(), Hosts: d.hosts()})
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()

	withdraw, err := publishURL(d.dirs.URLFile(), url)
	if err == nil {
		defer withdraw()
		d.log.Info("listening", "url", url, "workers", d.workers, "version", release.Version())
		select {
		case err = <-failed:
		case <-stopping.Done():
		}
	}

	// The API stays up through the drain, so that a run's request can still be answered.
	d.log.Info("stopping", "drain", d.drain.String())
	drain, cancel := context.WithTimeout(hurrying, d.drain)
	defer cancel()
	if err := d.dispatcher.Stop(drain); err != nil {
		d.log.Warn("the dispatcher did not stop cleanly", "error", err.Error())
	}
	last, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	if web.Shutdown(last) != nil {
		_ = web.Close() // Its listener is closed already.
	}
	d.log.Info("stopped")
	return err
}

// withoutSecrets keeps the daemon's own credentials from agents, whatever their policy passes on.
func withoutSecrets(environ []string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == tokenVariable || name == databaseVariable
	})
}

// takeForgeTokens takes the forges' tokens out of the environment, so that no process inherits one.
func takeForgeTokens() map[string]string {
	tokens := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, api.ForgeTokenVariable) {
			tokens[name] = strings.TrimSpace(value)
			_ = os.Unsetenv(name) // It cannot fail on Unix.
		}
	}
	return tokens
}
