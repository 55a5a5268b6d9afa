package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/suite"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/starter"
)

func policyInitCommand() *cobra.Command {
	var flags gateFlags
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a tested remit.yaml for the Go, Node, Python or Rust project here",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			g, err := flags.openDespitePolicy()
			if err != nil {
				return err
			}
			path := filepath.Join(g.Workspace, policy.WorkspaceFile)
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s already exists: edit it, or move it away first", path)
			}
			s := starter.For(g.Workspace, os.Getenv)
			passed, err := testAlone(g, s.Text)
			if err != nil {
				return fmt.Errorf("nothing was written, as the starter fails its own tests here: %w", err)
			}
			if err := createFile(path, s.Text, 0o644); err != nil {
				return fmt.Errorf("cannot write the policy: %w", err)
			}
			out := cmd.OutOrStdout()
			linef(out, "Wrote %s for %s. Its %d tests pass.", path, cmp.Or(strings.Join(s.Projects, ", "), "any project"), passed)
			linef(out, "Read it: what it restricts is in force now. Any access that it adds, such as a host, waits for remit policy trust.")
			return nil
		},
	}
	cmd.Flags().Var(once{&flags.Workspace}, "workspace", "the project's `folder` (default: the git work tree, else the current directory)")
	return cmd
}

// testAlone makes text the only layer of g, and returns how many tests it passes.
func testAlone(g *gate.Gate, text []byte) (passed int, err error) {
	g.Policy, err = policy.Parse(text, policy.WorkspaceFile, policy.Options{Workspace: g.Workspace, Home: os.Getenv("HOME")})
	if err != nil {
		return 0, err
	}
	report, err := suite.Run(g)
	if err == nil && report.Failed > 0 {
		err = errors.New(report.Failures[0].String())
	}
	return report.Tests, err
}

// createFile neither replaces a file nor follows a link, and leaves no half
// of a policy, which would lack the denies that come last.
func createFile(path string, data []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
