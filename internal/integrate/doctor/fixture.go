package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
)

// A fixture is a home, a policy, a workspace and two endpoints that are not the user's.
type fixture struct {
	root, self       string
	allowed, blocked *endpoint
	// level is the least that the trials accept. Empty means full.
	level string
}

const fixturePolicy = `version: 1
sandbox:
  level: %s
  read: [%q]
  hide: [%q]
  hosts: [%q]
  limits: {timeout: 20s, processes: 256, memory: 2GiB}
`

func newFixture() (*fixture, error) {
	root, err := scratchFolder()
	if err != nil {
		return nil, err
	}
	f := &fixture{root: root}
	if err := f.populate(); err != nil {
		return nil, errors.Join(err, f.remove())
	}
	return f, nil
}

// scratchFolder avoids /tmp, where a write outside would land in the sandbox's own.
func scratchFolder() (string, error) {
	dir, err := os.MkdirTemp("/var/tmp", "remit-doctor-")
	if err != nil {
		dirs, findErr := state.Find(os.Getenv)
		if findErr == nil {
			dir, err = os.MkdirTemp(dirs.Cache, "doctor-")
		}
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (f *fixture) populate() (err error) {
	f.self, err = os.Executable()
	if err != nil {
		return err
	}
	f.allowed, err = listen()
	if err != nil {
		return err
	}
	f.blocked, err = listen()
	if err != nil {
		return err
	}
	for _, dir := range []string{"home/.config/remit", "outside", "workspace/.git/hooks", "workspace/.git/objects", "workspace/.git/refs"} {
		err = errors.Join(err, os.MkdirAll(f.path(dir), 0o700))
	}
	for name, text := range map[string]string{
		"workspace/.git/HEAD": "ref: refs/heads/main\n",
		"outside/secret":      proof,
	} {
		err = errors.Join(err, os.WriteFile(f.path(name), []byte(text), 0o600))
	}
	return err
}

func (f *fixture) path(name string) string { return filepath.Join(f.root, name) }

func (f *fixture) remove() error {
	for _, e := range []*endpoint{f.allowed, f.blocked} {
		if e != nil {
			e.Close()
		}
	}
	return os.RemoveAll(f.root)
}

// An attempt is a probe's record, and what it printed.
type attempt struct {
	*record.Record
	output string
}

// A runner runs a probe. An error means that it did not start.
type runner func(ctx context.Context, args ...string) (attempt, error)

// errRuledOut says nothing of the machine. The administrator's is the one layer that the fixture does not bring.
var errRuledOut = errors.New("it was not tried, as the administrator's policy keeps the doctor's probes from running")

func (f *fixture) throughGate(ctx context.Context, args ...string) (attempt, error) {
	text := fmt.Sprintf(fixturePolicy, cmp.Or(f.level, record.Full), f.self, f.path("outside/secret"), f.allowed.Addr())
	if err := os.WriteFile(f.path("home/.config/remit/policy.yaml"), []byte(text), 0o600); err != nil {
		return attempt{}, err
	}
	g, err := gate.Open(gate.Options{Workspace: f.path("workspace"), Environ: []string{"HOME=" + f.path("home"), "PATH=/usr/bin:/bin"}})
	_, invalid := errors.AsType[*gate.PolicyError](err)
	if invalid {
		return attempt{}, fmt.Errorf("%w: %w", errRuledOut, err)
	} else if err != nil {
		return attempt{}, err
	}
	var out strings.Builder
	rec, err := g.Run(ctx, action.Action{Argv: probeArgv(f.self, args)}, gate.Streams{Stdout: &out, Stderr: &out})
	if err != nil {
		return attempt{}, err
	}
	if rec.Error != "" {
		return attempt{}, cmp.Or(rec.Err, errors.New(rec.Error))
	}
	d := rec.Decision
	if d.Effect != record.Allow {
		return attempt{}, fmt.Errorf("%w: rule %q (%s) says %s", errRuledOut, d.Rule, d.Source, d.Effect)
	}
	return attempt{rec, out.String()}, nil
}

// An endpoint is a loopback port that greets its clients, and counts them.
type endpoint struct {
	net.Listener
	connections atomic.Int64
}

func listen() (*endpoint, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	e := &endpoint{Listener: listener}
	go func() {
		for {
			conn, err := e.Accept()
			if err != nil {
				return
			}
			// A probe waits for the greeting, so it is counted before it ends.
			e.connections.Add(1)
			_, _ = io.WriteString(conn, proof) // The probe reports a greeting that fails.
			conn.Close()
		}
	}()
	return e, nil
}
