package remit

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
)

// A Cmd is a command to check or run. It has either Args or a Script. The gate
// does not change it, so it may be used again.
type Cmd struct {
	// Args is a program and its arguments. The program is looked up inside the sandbox.
	Args []string
	// Script is run by bash. The rules judge each command in it.
	Script string
	// Dir is a folder in the workspace, absolute or relative to its top, which is the default.
	Dir string

	// Stdin is empty if nil. A Read that still blocks when the command is over
	// is left behind, and what it returns is dropped.
	Stdin io.Reader
	// Stdout and Stderr are discarded if nil. If they are the same writer, it
	// gets both in order, from one goroutine.
	Stdout, Stderr io.Writer

	// Needs asks for access beyond the sandbox. Relative paths start at Dir.
	Needs Needs
	// Why tells whoever is asked what the command is for, in up to 2,000 bytes.
	Why string
	// Timeout ends the command with the outcome [TimedOut]. It cannot lengthen
	// the policy's limit, and the wait for an approval does not count.
	Timeout time.Duration
}

// Needs lists the Hosts that a command wants to reach, and the paths that it
// wants to Read and Write, beyond what the policy gives every command.
type Needs = action.Needs

// prepare reads the policy as it is now, and turns cmd into an action.
func (g *Gate) prepare(cmd *Cmd) (*gate.Gate, action.Action, error) {
	inner, err := gate.Open(g.opts)
	if err != nil {
		return nil, action.Action{}, err
	}
	a, err := cmd.action(inner)
	if err != nil {
		return nil, a, fmt.Errorf("%w: %w", ErrInvalidCmd, err)
	}
	return inner, a, nil
}

func (c *Cmd) action(g *gate.Gate) (a action.Action, err error) {
	switch {
	case c == nil || c.Script == "" && (len(c.Args) == 0 || c.Args[0] == ""):
		return a, errors.New("it names no program: set Args or Script")
	case c.Script != "" && len(c.Args) > 0:
		return a, errors.New("it has both Args and Script: set one")
	case len(c.Why) > approval.MaxText:
		return a, fmt.Errorf("its Why is over %d bytes: shorten it", approval.MaxText)
	case c.Timeout < 0:
		return a, errors.New("its Timeout is negative: leave it zero for the policy's limit")
	case c.Script != "":
		a = action.FromScript(c.Script)
	default:
		a.Argv = slices.Clone(c.Args)
	}
	a.Cwd, err = g.Folder(c.Dir)
	if err != nil {
		return a, err
	}
	a.Needs, err = gate.ResolveNeeds(c.Needs, a.Cwd)
	return a, err
}
