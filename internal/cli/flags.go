package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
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

// A number is a flag that may not be repeated or below 1, as the API takes 0 for no setting.
type number struct{ value *int }

func (n number) String() string { return strconv.Itoa(*n.value) }
func (number) Type() string     { return "int" }

func (n number) Set(text string) error {
	value, err := strconv.Atoi(text)
	switch {
	case err != nil || value < 1:
		return errors.New("it is not a whole number above zero")
	case *n.value != 0:
		return errors.New("it is given twice")
	}
	*n.value = value
	return nil
}

// gateFlags say which gate a command goes through.
type gateFlags struct {
	gate.Options
	extraEnv []string
	warned   bool
}

func (f *gateFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(once{&f.Workspace}, "workspace", "the writable `folder` (default: the git work tree, else the current directory)")
	cmd.Flags().Var(once{&f.PolicyFile}, "policy", "a policy `file` or pinned URL on top of the others")
}

func (f *gateFlags) registerSession(cmd *cobra.Command) {
	cmd.Flags().Var(once{&f.Session}, "session", "the session's `name` (default: $REMIT_SESSION, else the workspace's)")
}

// open also warns of the rules that let through what they appear to stop.
func (f *gateFlags) open() (*gate.Gate, error) {
	g, err := f.openQuietly()
	if err == nil && !f.warned {
		f.warned = true
		for _, warning := range g.Policy.Warnings() {
			warn(errors.New(warning))
		}
	}
	return g, err
}

func (f *gateFlags) openQuietly() (*gate.Gate, error) {
	f.Environ = append(os.Environ(), f.extraEnv...)
	if f.Session == "" {
		f.Session = os.Getenv("REMIT_SESSION")
	}
	return gate.Open(f.Options)
}

// openToDecide also says, once, what an untrusted workspace file does not get.
func (f *gateFlags) openToDecide() (*gate.Gate, error) {
	g, err := f.open()
	if err != nil {
		return nil, err
	}
	const most = 5
	leftOut := g.NewlyLeftOut()
	var named []string
	for _, entry := range leftOut[:min(len(leftOut), most)] {
		named = append(named, fmt.Sprintf("%s (%s)", entry.Value, entry.Source))
	}
	if len(leftOut) > most {
		named = append(named, fmt.Sprintf("and %d more", len(leftOut)-most))
	}
	if len(named) > 0 {
		warn(fmt.Errorf("%s is not trusted, so it can only tighten. Left out: %s. Read it, then run `remit policy trust`", policy.WorkspaceFile, strings.Join(named, ", ")))
	}
	return g, nil
}

// A needFlag is a repeatable flag whose values are checked as they arrive.
type needFlag struct {
	values    *[]string
	normalize func(string) (string, error)
}

func (n needFlag) String() string { return strings.Join(*n.values, ", ") }
func (needFlag) Type() string     { return "string" }

func (n needFlag) Set(value string) error {
	value, err := n.normalize(value)
	if err == nil {
		*n.values = append(*n.values, value)
	}
	return err
}

func neededHost(text string) (string, error) {
	host, err := hosts.Parse(text)
	return host.String(), err
}

// neededPath resolves links now, so that whoever approves sees the real place.
func neededPath(path string) (string, error) {
	switch {
	case path == "":
		return "", errors.New("it is empty")
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = home + path[1:]
	}
	if !filepath.IsAbs(path) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = cwd + "/" + path
	}
	return fspath.Resolve(path)
}

// homeDir is empty if there is none, and then a path that starts with ~ is refused.
func homeDir() string {
	home, _ := os.UserHomeDir()
	return home
}

// actionFlags spell out an action.
type actionFlags struct {
	script string
	needs  action.Needs
}

func (f *actionFlags) register(cmd *cobra.Command) {
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().VarP(once{&f.script}, "command", "c", "a bash `script`, in place of PROGRAM")
	cmd.Flags().Var(needFlag{&f.needs.Hosts, neededHost}, "need-host", "ask for a `host` beyond the sandbox (repeatable)")
	cmd.Flags().Var(needFlag{&f.needs.Write, neededPath}, "need-write", "ask to write a `path` beyond the sandbox (repeatable)")
	cmd.Flags().Var(needFlag{&f.needs.Read, neededPath}, "need-read", "ask to read a `path` beyond the sandbox (repeatable)")
}

func (f *actionFlags) action(cmd *cobra.Command, args []string) (action.Action, error) {
	switch {
	case f.script != "" && len(args) > 0:
		return action.Action{}, fmt.Errorf("-c takes the whole script as one argument, but %q follows it: quote the script, and put flags before it", args[0])
	case f.script != "":
		a := action.FromScript(f.script)
		a.Needs = f.needs
		return a, nil
	case len(args) == 0 || args[0] == "":
		return action.Action{}, fmt.Errorf("no command given: use %[1]s -- PROGRAM ARG... or %[1]s -c SCRIPT", cmd.CommandPath())
	}
	return action.Action{Argv: args, Needs: f.needs}, nil
}

// askingFlags say how an ask reaches a person.
type askingFlags struct {
	wait     time.Duration
	noPrompt bool
}

func (f *askingFlags) register(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.wait, "wait", 0, "wait this `time` for an answer from remit approve or remit refuse")
}

func (f *askingFlags) registerNoPrompt(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noPrompt, "no-prompt", os.Getenv("REMIT_NO_PROMPT") != "", "never ask on the terminal (or set $REMIT_NO_PROMPT)")
}

func (f *askingFlags) asking() (gate.Asking, error) {
	asking := gate.Asking{Wait: f.wait}
	if f.wait < 0 {
		return asking, errors.New("--wait is negative: give a time such as 10m")
	}
	if !f.noPrompt {
		asking.Approver = approval.Terminal{}
	}
	if f.wait > 0 {
		asking.Waiting = func(req *approval.Request) {
			fmt.Fprintf(os.Stderr, "remit: waiting up to %s for `remit approve %s` or `remit refuse %[2]s`\n", f.wait, req.ID)
		}
	}
	return asking, nil
}
