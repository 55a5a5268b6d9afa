package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/action"
	"github.com/remit/remit/internal/gate"
)

// A once is a string flag that may not be empty or repeated: either would
// silently drop a setting.
type once struct{ value *string }

func (o once) String() string { return *o.value }
func (once) Type() string     { return "string" }

func (o once) Set(value string) error {
	switch {
	case value == "":
		return errors.New("it is empty")
	case *o.value != "":
		return errors.New("it is given twice")
	}
	*o.value = value
	return nil
}

// gateFlags say which gate a command goes through.
type gateFlags struct{ gate.Options }

func (f *gateFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(once{&f.Workspace}, "workspace", "the writable `folder` (default: the git work tree, else the current directory)")
	cmd.Flags().Var(once{&f.PolicyFile}, "policy", "a policy `file` on top of the others")
}

func (f *gateFlags) open() (*gate.Gate, error) {
	f.Environ = os.Environ()
	if f.Session == "" {
		f.Session = os.Getenv("REMIT_SESSION")
	}
	return gate.Open(f.Options)
}

// actionFlags spell out an action.
type actionFlags struct{ script string }

func (f *actionFlags) register(cmd *cobra.Command) {
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().VarP(once{&f.script}, "command", "c", "a bash `script`, in place of PROGRAM")
}

func (f *actionFlags) action(cmd *cobra.Command, args []string) (action.Action, error) {
	switch {
	case f.script != "" && len(args) > 0:
		return action.Action{}, fmt.Errorf("-c takes the whole script as one argument, but %q follows it: quote the script, and put flags before it", args[0])
	case f.script != "":
		return action.FromScript(f.script), nil
	case len(args) == 0 || args[0] == "":
		return action.Action{}, fmt.Errorf("no command given: use %[1]s -- PROGRAM ARG... or %[1]s -c SCRIPT", cmd.CommandPath())
	}
	return action.Action{Argv: args}, nil
}
