package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/gate/approval"
)

type allowFlags struct {
	gate            gateFlags
	access          action.Access
	scope, lifetime string
	asJSON          bool
}

func allowCommand() *cobra.Command {
	var f allowFlags
	cmd := &cobra.Command{
		Use:   "allow (--host H | --read P | --write P | --env NAME | --sign)... [flags]",
		Short: "Give every command of a session or workspace one more access",
		Long: `Give every command of a session or workspace one more access.

This is wider than approving a request, which covers one exact command. It never
overrides a deny. remit approvals lists the grant, and remit revoke ends it.`,
		Example: `  remit allow --host registry.example.test
  remit allow --read ~/datasets --env DATABASE_URL --scope workspace --for 7d`,
		DisableFlagsInUseLine: true,
		Args:                  usage(0, 0),
		RunE:                  f.run,
	}
	cmd.Flags().Var(needFlag{&f.access.Hosts, neededHost}, "host", "reach a `host` (repeatable)")
	cmd.Flags().Var(needFlag{&f.access.Read, neededPath}, "read", "read a `path` (repeatable)")
	cmd.Flags().Var(needFlag{&f.access.Write, neededPath}, "write", "read and write a `path` (repeatable)")
	cmd.Flags().StringArrayVar(&f.access.Env, "env", nil, "see the variable of this `name` (repeatable)")
	cmd.Flags().BoolVar(&f.access.Sign, "sign", false, "have commits and tags signed with your key, which commands never see")
	cmd.Flags().Var(once{&f.scope}, "scope", "the grant's `scope`: session (the default, for up to a day) or workspace")
	cmd.Flags().Var(once{&f.lifetime}, "for", "end the grant after this `time`, such as 30m or 7d")
	f.gate.register(cmd)
	f.gate.registerSession(cmd)
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print JSON")
	return cmd
}

func (f *allowFlags) run(cmd *cobra.Command, _ []string) error {
	if _, err := openApprovals(); err != nil {
		return err
	}
	answer, err := f.answer()
	if err != nil {
		return err
	}
	g, err := f.gate.openQuietly()
	if err != nil {
		return err
	}
	grant, err := g.Allow(f.access, answer)
	if err != nil {
		return err
	}
	for _, name := range f.access.Env {
		if _, set := os.LookupEnv(name); !set && !strings.HasSuffix(name, "*") {
			warn(fmt.Errorf("%s is not set here: a command gets the value that the remit which runs it has", name))
		}
	}
	if f.asJSON {
		return printJSON(cmd.OutOrStdout(), grant)
	}
	fmt.Fprintln(cmd.OutOrStdout(), grant.Line())
	return nil
}

func (f *allowFlags) answer() (answer approval.Answer, err error) {
	if f.access.IsZero() {
		return answer, errors.New("nothing to allow: give --host, --read, --write, --env or --sign")
	}
	switch approval.Scope(strings.ToLower(f.scope)) {
	case "", approval.Session:
		answer.Scope = approval.Session
	case approval.Workspace:
		answer.Scope = approval.Workspace
	default:
		return answer, fmt.Errorf("an access grant has no scope %.40q: use session or workspace, or add an entry to your policy", f.scope)
	}
	if f.lifetime != "" {
		answer.For, err = approval.ParseLifetime(f.lifetime)
	}
	answer.By, answer.Admin = approval.Person("remit allow")
	return answer, err
}
