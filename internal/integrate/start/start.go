// Package start runs a person's interactive agent in a sandbox. Call [Run].
//
// The agent has a sandbox of its own, with a copy of its settings and two ways
// out, both ports on its loopback. One is the gateway, which holds the login. At
// the other it submits commands: its bash is remit, which calls [Shell] there.
// Its own writes to the workspace are judged and recorded by the gate.
//
// What differs between agents is a row in agents.go, and a function that finds the login.
package start

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/remit/remit/internal/agent/gateway"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/sandbox"
)

// The ports on the agent's loopback.
const (
	gatewayPort = 47100
	shellPort   = 47101
)

// Options say which agent to start, and how.
type Options struct {
	Agent string
	Args  []string
	// Gate opens the gate, anew for each command.
	Gate gate.Options
	// An ask is put on the terminal, unless NoPrompt, and waits for Wait for an answer from elsewhere.
	Wait     time.Duration
	NoPrompt bool
	// Hosts are open to the agent's own process, for its MCP servers.
	Hosts []string
	// MaxBudgetUSD is 0 for no limit.
	MaxBudgetUSD          float64
	Stdin, Stdout, Stderr *os.File
	Signals               <-chan os.Signal
}

// A session is one run of an agent.
type session struct {
	Options
	gate *gate.Gate
	// asking is for commands, and ownAsking for the agent's own run.
	asking, ownAsking gate.Asking
	launch            *launch
	guest             *gate.Guest
	// commands counts those that run, and is added to under mu.
	commands sync.WaitGroup
	running  atomic.Int32

	mu      sync.Mutex
	ended   bool
	records []*record.Record
}

// Run returns once the agent and all its commands are gone.
func Run(ctx context.Context, opts Options) (*Summary, error) {
	if sandbox.ErrUnsupported != nil {
		return nil, sandbox.ErrUnsupported
	}
	s, err := newSession(opts)
	if err != nil {
		return nil, err
	}
	running, err := state.CreateLocked(filepath.Join(s.launch.dir, runningPrefix+rand.Text()))
	if err != nil {
		return nil, err
	}
	defer running.Close()
	defer os.Remove(running.Name())
	models, err := gateway.New(gateway.Config{
		Getenv: s.launch.getenv, PricesFile: filepath.Join(s.gate.Dirs().Config, "prices.yaml"), Services: s.launch.services,
	})
	if err != nil {
		return nil, err
	}
	defer models.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	account := models.Open(nil, opts.MaxBudgetUSD, gateway.Options{
		Key: s.launch.key, ServerTool: func(name string) error { return s.permitServerTool(ctx, name) },
	})
	defer account.Close()

	setup := s.launch.setup
	setup.Guest, setup.Hosts, setup.Ports = s.guest, opts.Hosts, new(sandbox.Ports)
	setup.Ports.Offer(gatewayPort, serveWith(account.Serve))
	setup.Ports.Offer(shellPort, serveWith(func(conn net.Conn) { s.serveShell(ctx, conn) }))
	own, err := s.gate.Run(ctx, action.Action{Argv: s.launch.argv}, gate.Streams{
		Stdin: opts.Stdin, Stdout: opts.Stdout, Stderr: opts.Stderr, Signals: opts.Signals, Asking: s.ownAsking, Setup: setup,
	})
	cancel()
	records := s.awaitCommands()
	account.Close()
	if own == nil {
		return nil, err
	}
	held, keepErr := s.launch.copyBack()
	summary := &Summary{
		Agent: opts.Agent, Resume: s.launch.agent.resume, Own: own, Records: records, Held: held,
		Pending: s.pendingRequests(), Usage: account.Own(), BudgetSpent: account.Spent() != "",
	}
	return summary, errors.Join(err, keepErr)
}

// pendingRequests asks the store, since a record does not hear of an answer from another terminal.
func (s *session) pendingRequests() (ids []string) {
	requests, _, _ := gate.OpenApprovals(s.gate.Dirs(), s.launch.getenv("HOME")).List() // remit approvals says what is wrong.
	for _, req := range requests {
		if req.State == approval.Pending {
			ids = append(ids, req.ID)
		}
	}
	return ids
}

func newSession(opts Options) (*session, error) {
	agent, err := findAgent(opts.Agent)
	if err != nil {
		return nil, err
	}
	g, err := gate.Open(opts.Gate)
	if err != nil {
		return nil, err
	}
	if err := g.CheckGuestHosts(opts.Hosts); err != nil {
		return nil, err
	}
	// The session must not change midway, however long the person is idle.
	opts.Gate.Session, err = g.Session()
	if err != nil {
		return nil, err
	}
	opts.Gate.Workspace = g.Workspace
	s := &session{Options: opts, gate: g.InSession(opts.Gate.Session), asking: gate.Asking{Wait: opts.Wait}}
	person := newPerson()
	s.ownAsking = s.asking
	if !opts.NoPrompt {
		s.asking.Approver, s.ownAsking.Approver = person, ownApprover{person, opts.Stdin}
	}
	s.guest = &gate.Guest{Lend: person.lend, Recorded: s.recorded}
	s.launch, err = prepare(agent, opts, s.gate)
	return s, err
}

func serveWith(serve func(net.Conn)) func() (net.Conn, error) {
	return func() (net.Conn, error) {
		near, far := net.Pipe()
		go serve(far)
		return near, nil
	}
}

func (s *session) recorded(rec *record.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if rec != nil {
		s.records = append(s.records, rec)
	}
}

// enter counts a command, unless the agent has gone.
func (s *session) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.commands.Add(1)
	}
	return !s.ended
}

// awaitCommands returns the session's records.
func (s *session) awaitCommands() []*record.Record {
	s.mu.Lock()
	s.ended = true
	s.mu.Unlock()
	s.commands.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.records)
}

// permitServerTool lets the provider search for the agent, as the rules say.
// Whatever fetches an address would be a way out of the sandbox.
func (s *session) permitServerTool(ctx context.Context, name string) error {
	if name != "WebSearch" {
		return errors.New("the provider may not act for a confined agent: use a shell command, such as curl")
	}
	rec, err := s.gate.Permit(ctx, action.Action{Argv: []string{name}, Tool: &action.Tool{Name: name}}, gate.Streams{Asking: s.asking})
	if err != nil || rec == nil || rec.Outcome == record.Succeeded {
		return err
	}
	s.recorded(rec)
	return errors.New(record.Headline(rec))
}

func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, "remit:", safetext.Line(fmt.Sprintf(format, args...)))
}
