package daemon

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/remit/remit/internal/base/release"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/daemon/dispatch"
	"github.com/remit/remit/internal/daemon/store"
	"github.com/remit/remit/internal/gate/approval"
)

const (
	tokenVariable    = "REMIT_TOKEN"
	databaseVariable = "REMIT_DATABASE"
)

const help = `Keep a queue of tasks, and run them as sandboxed agents

Usage:
  remitd [flags]

Flags:
%s
The administrator's token is $REMIT_TOKEN. Without it, remitd generates one and
keeps it in $XDG_STATE_HOME/remit/dispatcher/token, where remit finds it.
Open the daemon's URL in a browser for the page, and sign in with a token.
The token for the repositories of remit repo connect is $REMIT_FORGE_TOKEN.
`

// errShown means that the help or the version was all that was asked for.
var errShown = errors.New("nothing to run")

type options struct {
	address, database  string
	tlsCert, tlsKey    string
	allowHosts         []string
	workers            int
	lease, drain       time.Duration
	retention          time.Duration
	publicURL, restore string
	logLevel           slog.Level
}

func parseFlags(args []string, getenv func(string) string, stdout io.Writer) (options, error) {
	var o options
	flags := pflag.NewFlagSet("remitd", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	flags.StringVar(&o.address, "listen", "127.0.0.1:7420", "serve on this `HOST:PORT`; port 0 picks a free one")
	flags.StringArrayVar(&o.allowHosts, "allow-host", nil, "also answer requests addressed to this `NAME`; may be repeated")
	flags.StringVar(&o.database, "database", "", "a postgres:// `URL` or a SQLite file (default $REMIT_DATABASE, else a file in the state folder)")
	flags.IntVar(&o.workers, "workers", 8, "hold at most `N` runs at once; 0 only serves the API")
	flags.DurationVar(&o.lease, "lease", dispatch.DefaultLease, "take over the tasks of a daemon that is silent for this long")
	flags.DurationVar(&o.drain, "drain", 10*time.Second, "when told to stop, let runs go on for this long")
	retention := flags.String("retention", "", "remove the tasks, records and transcripts that ended more than this `TIME` ago, such as 90d (default: keep all)")
	flags.StringVar(&o.restore, "restore", "", "fill an empty database from this `FILE` of remit backup, and exit")
	flags.StringVar(&o.publicURL, "public-url", "", "the `URL` of the page, for the links in webhooks and pull requests (default: the address that it listens on)")
	flags.StringVar(&o.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`")
	flags.StringVar(&o.tlsKey, "tls-key", "", "the PEM `FILE` with that certificate's key")
	level := flags.String("log-level", "info", "log from this `LEVEL` up: debug, info, warn or error")
	showVersion := flags.Bool("version", false, "print the version")
	showHelp := flags.BoolP("help", "h", false, "print this help")

	err := flags.Parse(args)
	if !flags.Changed("database") {
		o.database = getenv(databaseVariable)
	}
	switch {
	case err != nil && mayHoldPassword(err.Error()):
		return o, errors.New("a database URL stands in the wrong place: use --database URL")
	case err != nil:
		return o, fmt.Errorf("%w: see remitd --help", err)
	case *showHelp:
		fmt.Fprintf(stdout, help, flags.FlagUsages())
		return o, errShown
	case *showVersion:
		fmt.Fprintln(stdout, "remitd version", release.Version())
		return o, errShown
	case flags.NArg() > 0:
		return o, errors.New("there is an argument without a flag: see remitd --help")
	case flags.Changed("database") && o.database == "":
		return o, errors.New("--database is empty: give a postgres:// URL or a SQLite file, or leave it out")
	case o.logLevel.UnmarshalText([]byte(*level)) != nil:
		return o, fmt.Errorf("--log-level is %q: use debug, info, warn or error", *level)
	}
	if flags.Changed("retention") {
		if o.retention, err = approval.ParseLifetime(*retention); err != nil {
			return o, fmt.Errorf("--retention: %w", err)
		}
	}
	return o, o.check()
}

func (o options) check() error {
	switch {
	case mayHoldPassword(o.address):
		return errors.New("--listen is a URL: use HOST:PORT, such as 127.0.0.1:7420")
	case o.publicURL != "" && !strings.HasPrefix(o.publicURL, "https://") && !strings.HasPrefix(o.publicURL, "http://"):
		return errors.New("--public-url is no http or https URL: give one such as https://remit.example.test")
	case o.workers < 0:
		return fmt.Errorf("--workers is %d: use 0 or more", o.workers)
	case o.lease <= 0:
		return fmt.Errorf("--lease is %v: use a duration such as 15s", o.lease)
	case o.drain < 0:
		return fmt.Errorf("--drain is %v: use 0s or more", o.drain)
	case (o.tlsCert == "") != (o.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together: give both or neither")
	}
	if slices.ContainsFunc(o.allowHosts, isNoHostName) {
		return errors.New("--allow-host takes one name such as remit.example.test: leave out any scheme, port or wildcard")
	}
	if o.database == "" {
		return nil
	}
	_, err := store.Locate(o.database)
	return err
}

func isNoHostName(name string) bool {
	return strings.Trim(name, ".") == "" || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != ""
}

// hosts returns the names that the daemon answers to.
func (o options) hosts() []string {
	names := slices.Clone(o.allowHosts)
	if name, _, err := net.SplitHostPort(o.address); err == nil && name != "" {
		names = append(names, name)
	}
	if page, err := url.Parse(o.publicURL); err == nil && page.Host != "" {
		names = append(names, page.Hostname())
	}
	return names
}

func mayHoldPassword(text string) bool {
	return strings.Contains(text, "://") || strings.Contains(text, "password=")
}

func (o options) databaseIn(dirs state.Dirs) string {
	if o.database == "" {
		return filepath.Join(dirs.DispatcherDir(), "remitd.db")
	}
	return o.database
}
