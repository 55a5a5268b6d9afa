package start

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
)

// needsPrefix begins the first line of a script that asks for more access, as an agent's own shell tool has no field for that.
const needsPrefix = "# remit: "

// maxRunning bounds an agent's commands at one time, each of which has the policy's limits to itself.
const maxRunning = 32

// serveShell takes one command of the agent's through the gate. Nothing that it reads is trusted.
func (s *session) serveShell(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	if !s.enter() {
		return
	}
	defer s.commands.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	next := readMessages(conn)
	first, ok := next()
	if !ok || first.Call == nil {
		return
	}
	input, toInput, err := os.Pipe()
	if err != nil {
		return
	}
	defer input.Close()
	go func() {
		defer cancel()
		defer toInput.Close()
		for m, ok := next(); ok; m, ok = next() {
			_, _ = toInput.Write(m.Input) // A command need not read it.
			if m.Closed {
				toInput.Close()
			}
		}
	}()

	output := &record.MarkerEscaper{To: sender(func(p []byte) error { return send(conn, message{Output: p}) })}
	errs := &record.MarkerEscaper{To: sender(func(p []byte) error { return send(conn, message{Errors: p}) })}
	streams := gate.Streams{Stdout: output, Stderr: errs, Asking: s.asking, Setup: s.launch.commands}
	if first.Call.Merged {
		streams.Stderr = output
	}
	if first.Call.HasInput {
		streams.Stdin = input
	}
	rec, err := s.runCommand(ctx, *first.Call, streams)
	_ = send(conn, message{End: tell(errs.To, rec, err)}) // The agent may have given up on it.
}

func (s *session) runCommand(ctx context.Context, c call, streams gate.Streams) (*record.Record, error) {
	defer s.running.Add(-1)
	if s.running.Add(1) > maxRunning {
		return nil, fmt.Errorf("%d commands are running already: wait for one, or end it", maxRunning)
	}
	var asked tools.Call
	firstLine, _, _ := strings.Cut(c.Script, "\n")
	if fields, ok := strings.CutPrefix(firstLine, needsPrefix); ok && json.Unmarshal([]byte(fields), &asked) != nil {
		return nil, fmt.Errorf(`the first line is malformed: write it as %s{"needs": {...}, "why": "..."}`, needsPrefix)
	}
	asked.Command, asked.Cwd = c.Script, c.Dir
	g, err := gate.Open(s.Gate)
	if err != nil {
		return nil, err
	}
	a, err := asked.Action(g.Workspace)
	if err != nil {
		return nil, err
	}
	s.guest.RecordEdits()
	streams.Why, streams.Setup.AskAboutHosts = asked.Why, s.asking.Approver != nil || s.asking.Wait > 0
	rec, err := g.Run(ctx, a, streams)
	s.recorded(rec)
	return rec, err
}

// tell writes remit's note on a command for the model, and returns how its shell is to end.
func tell(to io.Writer, rec *record.Record, err error) *end {
	if rec == nil {
		fmt.Fprintln(to, record.NoteMarker)
		say(to, "nothing ran: %v", err)
		return &end{Status: record.ExitError}
	}
	if note := record.TellWith(rec, howToAsk); note != "" {
		fmt.Fprintf(to, "\n%s\n", note)
	}
	if rec.Outcome == record.Failed && strings.Contains(rec.Action.Script, "/tmp/") {
		fmt.Fprintln(to, "Commands and your file tools each have their own /tmp: pass files through the workspace.")
	}
	if err != nil {
		say(to, "%v", err)
	}
	return &end{Status: rec.ExitCode, Dir: cmp.Or(rec.EndDir, rec.Action.Cwd)}
}

func howToAsk(needs string) string {
	return `run the command again with this first line: ` + needsPrefix + `{"needs": ` + needs + `, "why": "YOUR REASON"}`
}
