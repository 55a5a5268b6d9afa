package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
)

// A Shell is the process of Claude Code's that a wrapped command starts in.
type Shell struct {
	Environ []string
	Output  io.Writer
	Signals <-chan os.Signal
	// Errors takes the command's standard error, unless it is nil and Output does.
	Errors io.Writer
}

// ShellVariable is what Claude Code sets for its shell, but not for a hook. Both
// must have it, as an approval is bound to the command's variables.
const ShellVariable = "GIT_EDITOR=true"

// Run redeems a ticket, takes its script through the gate, and returns the exit
// status. Without an ID, the ticket is the one for this script in this folder.
func Run(ctx context.Context, id, script string, sh Shell) (status int, err error) {
	store, err := openTickets(state.Getenv(sh.Environ))
	if err != nil {
		return 0, err
	}
	if id == "" {
		cwd, _ := syscall.Getwd() // It is free of links. If the folder is gone, no ticket matches.
		id = impliedID(state.Getenv(sh.Environ), cwd, script)
	}
	t, err := store.redeem(id)
	if err != nil {
		return 0, err
	}
	a := action.FromScript(script)
	a.Cwd, a.Needs = t.Cwd, t.Needs
	if a.Sum() != t.Sum {
		return 0, errors.New("the command is not the one that the hook judged, so nothing ran: give the Bash tool the plain command")
	}
	environ := slices.DeleteFunc(slices.Clone(sh.Environ), func(v string) bool { return strings.HasPrefix(v, "PATH=") })
	environ = append(environ, ShellVariable)
	if t.Path != "" {
		environ = append(environ, "PATH="+t.Path)
	}
	g, err := gate.Open(gate.Options{Workspace: t.Workspace, PolicyFile: t.Policy, Session: t.Session, Environ: environ})
	if err == nil {
		g, err = t.Folders.enter(g)
	}
	if err != nil {
		return 0, err
	}
	held := heldRequest(g, script)
	if held != nil && held.Action.Digest == t.Asked {
		return 0, applyHeld(g, held, sh.Output)
	}
	yes := &promptApprover{digest: t.Asked}
	out, errs := &record.MarkerEscaper{To: sh.Output}, &record.MarkerEscaper{To: sh.Errors}
	if sh.Errors == nil {
		errs = out
	}
	setup := gate.Setup{Read: t.Folders.Own, ReadOnly: t.ReadOnly}
	rec, err := g.Run(ctx, a, gate.Streams{Setup: setup, Stdout: out, Stderr: errs, Signals: sh.Signals, Asking: gate.Asking{Approver: yes}})
	if rec == nil {
		return 0, err
	}
	note := record.TellWith(rec, howToAsk)
	if rec.Outcome == record.Held && rec.Approval.By == "" {
		note += "\n- ask the person now, with a Bash call of exactly: " + approveCommand + rec.Approval.Request
	}
	// Claude Code follows a cd only after a success.
	if t.FollowCd && rec.ExitCode == 0 {
		dir := cmp.Or(rec.EndDir, t.Cwd)
		if !t.mayEndIn(dir, g.Workspace) {
			note = cmp.Or(note, record.NoteMarker) + "\n" + safetext.Line(fmt.Sprintf("The directory %.300q is gone or outside the workspace, so the shell is back in %s.", dir, g.Workspace))
			dir = g.Workspace
		}
		err = errors.Join(err, store.noteEnd(dir))
	}
	if note != "" {
		fmt.Fprintf(errs.To, "\n%s\n", note)
	}
	return rec.ExitCode, err
}

// mayEndIn reports whether Claude Code's shell, which is not confined, may follow a command to dir.
func (t ticket) mayEndIn(dir, workspace string) bool {
	resolved, err := fspath.Resolve(dir)
	inside := err == nil && fspath.WithinAny(resolved, append(t.Folders.Added, workspace, t.Workspace))
	return isFolder(dir) && (dir == t.Cwd || inside)
}

func isFolder(path string) bool {
	_, err := os.Stat(path + "/.")
	return err == nil
}

const atThePrompt = "the person at Claude Code's prompt"

// A promptApprover passes on the approval given at Claude Code's prompt.
type promptApprover struct{ digest string }

func (p *promptApprover) Ask(_ context.Context, req *approval.Request) (approval.Answer, error) {
	shown := p.digest
	switch {
	case req.Held != nil:
		return approval.Answer{}, approval.ErrUnanswered
	case shown == "":
		return approval.Answer{}, errors.New("nobody was asked about this call: repeat it")
	case shown != req.Action.Digest:
		return approval.Answer{}, errors.New("a file, program or variable that the command depends on changed after the person was asked: repeat the call")
	}
	p.digest = ""
	return approval.Answer{Scope: approval.Once, By: atThePrompt}, nil
}
