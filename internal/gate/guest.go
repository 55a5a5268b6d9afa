package gate

import (
	"context"
	"fmt"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox"
)

// A Guest is an interactive agent's own process. It gets none of the policy's
// sockets, cannot read what a rule asks about, and needs the full level.
// Each path that it changes is judged as an edit.
type Guest struct {
	// Lend is given the user's terminal, if the agent is joined to it.
	Lend func(sandbox.Terminal)
	// Recorded is told of the records of its edits, and of those that were not permitted.
	Recorded func(*record.Record)

	edits edits
}

// connect gives a sandbox what its guest needs. Call end once the sandbox is gone.
func (guest *Guest) connect(g *Gate, host *sandbox.Host, asking Asking) (end func() error) {
	if guest == nil {
		return func() error { return nil }
	}
	guest.edits.start(g, asking, guest.Recorded)
	host.Lend, host.MayEdit = guest.Lend, guest.edits.permit
	return guest.edits.stop
}

// RecordEdits ends the record of the agent's latest edits. Call it before a command of the agent's runs.
func (guest *Guest) RecordEdits() { guest.edits.end(true) }

// connectTool names the action of a connection that waits for an answer.
const connectTool = "connect"

func (g *Gate) connection(hostport string) action.Action {
	return action.Action{Argv: []string{connectTool}, Tool: &action.Tool{Name: connectTool, Kind: "fetch", Subject: hostport}, Cwd: g.Workspace}
}

// CheckGuestHosts refuses the hosts that the user could not approve for a command either.
func (g *Gate) CheckGuestHosts(hosts []string) error {
	for _, host := range hosts {
		d, err := g.Check(g.connection(host))
		if err != nil {
			return err
		}
		if d.Effect == record.Deny || d.AdminOnly {
			return fmt.Errorf("the rule %q (%s) keeps %s from the agent: leave the host out", d.Rule, d.Source, host)
		}
	}
	return nil
}

// hostAsker returns [egress.Config.Ask] for a's sandbox.
func (g *Gate) hostAsker(a action.Action, streams Streams) func(context.Context, string) bool {
	if !streams.Setup.AskAboutHosts {
		return nil
	}
	asking := streams.Asking
	asking.Why = fmt.Sprintf("this command waits to connect: %.500s", a)
	return func(ctx context.Context, hostport string) bool {
		connect := g.connection(hostport)
		// A rule that allows a fetch opens no host for commands.
		if d, err := g.Check(connect); err != nil || d.Effect != record.Ask {
			return false
		}
		rec, err := g.Permit(ctx, connect, Streams{Asking: asking})
		return err == nil && rec != nil && rec.Outcome == record.Succeeded
	}
}
