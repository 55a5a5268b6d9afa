//go:build linux

package e2e

import (
	"context"
	"errors"
	"os"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
)

// OpenGate opens the workspace's gate in this process.
func (f *Fixture) OpenGate() *gate.Gate {
	f.Helper()
	g, err := gate.Open(gate.Options{Workspace: f.Workspace, AtRoot: true, Environ: f.Env})
	f.Check(err)
	return g
}

// RunThrough returns the record of a script that no rule looks into, and its output.
func (f *Fixture) RunThrough(ctx context.Context, g *gate.Gate, script string, setup gate.Setup) (*record.Record, string) {
	f.Helper()
	out, err := os.CreateTemp(f.Root, "out")
	f.Check(err)
	defer out.Close()
	setup.Own = "a test"
	rec, err := g.Run(ctx, action.Action{Argv: []string{"sh", "-c", script}}, gate.Streams{Stdin: out, Stdout: out, Stderr: out, Setup: setup})
	text, readErr := os.ReadFile(out.Name())
	f.Check(errors.Join(err, readErr))
	return rec, string(text)
}

// HostOptions prepares the run of an agent file in this process, as the dispatcher would.
func (f *Fixture) HostOptions(file, prompt string) agent.Options {
	f.Helper()
	def, err := definition.ParseDispatched([]byte(file), "qa")
	f.Check(err)
	g, err := gate.Open(gate.Options{Workspace: f.Workspace, Environ: f.Env, AtRoot: true})
	f.Check(err)
	return agent.Options{Agent: def, Prompt: prompt, Gate: g, Getenv: state.Getenv(f.Env), Warn: func(err error) { f.Error(err) }}
}

func (f *Fixture) Host(ctx context.Context, opts agent.Options, want agent.Outcome) *agent.Report {
	f.Helper()
	report, err := agent.Run(ctx, opts)
	f.Check(err)
	if report.Outcome != want {
		f.Fatalf("the outcome is %s (%s), want %s", report.Outcome, report.Error, want)
	}
	return report
}
