package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/source"
)

// A trustReport is the state in which policy trust leaves a workspace's file.
type trustReport struct {
	Path    string       `json:"path"`
	Trusted bool         `json:"trusted"`
	Digest  string       `json:"digest,omitempty"`
	Loosens []shownEntry `json:"loosens"`
}

func policyTrustCommand() *cobra.Command {
	var (
		flags  policyFlags
		revoke bool
	)
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let the workspace's remit.yaml loosen the policy, until it is edited",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			change := flags.trust
			if revoke {
				change = flags.distrust
			}
			dirs, err := state.Find(os.Getenv)
			if err != nil {
				return err
			}
			flags.TrustWorkspace = true
			report, err := change(dirs)
			if err != nil {
				return err
			}
			if flags.asJSON {
				return printJSON(cmd.OutOrStdout(), report)
			}
			report.print(cmd.OutOrStdout())
			return nil
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&revoke, "revoke", false, "end the trust")
	return cmd
}

func (f *policyFlags) trust(dirs state.Dirs) (trustReport, error) {
	g, err := f.open()
	if err != nil {
		return trustReport{}, err
	}
	if slices.ContainsFunc(g.Policy.Layers, func(l *policy.Layer) bool { return l.Name == policy.FileLayer }) {
		return trustReport{}, errors.New("a file given with --policy needs no trust: leave the flag out to trust the workspace's " + policy.WorkspaceFile)
	}
	// Loaded without trust, the file lists what it would loosen. That list and
	// the pinned digest come from the same bytes.
	p, err := policy.Load(policy.Options{
		Workspace: g.Workspace, Home: os.Getenv("HOME"), AdminFile: policy.AdminFile, UserFile: dirs.PolicyFile(),
	})
	if err != nil {
		return trustReport{}, err
	}
	l := p.Untrusted()
	if l == nil {
		return trustReport{}, fmt.Errorf("%s has no %s of its own to trust: write one with remit policy init", g.Workspace, policy.WorkspaceFile)
	}
	report := trustReport{Path: l.Path, Trusted: true, Digest: l.Digest, Loosens: shownEntries(l.LeftOut)}
	return report, source.Trust(dirs.State, g.Workspace, l.Digest)
}

func (f *policyFlags) distrust(dirs state.Dirs) (trustReport, error) {
	g, err := f.openDespitePolicy()
	if err != nil {
		return trustReport{}, err
	}
	report := trustReport{Path: filepath.Join(g.Workspace, policy.WorkspaceFile), Loosens: []shownEntry{}}
	return report, source.Distrust(dirs.State, g.Workspace)
}

func (r trustReport) print(out io.Writer) {
	if !r.Trusted {
		linef(out, "%s is not trusted, and can only tighten.", r.Path)
		return
	}
	linef(out, "Trusted %s (%s). Any edit ends the trust.", r.Path, r.Digest)
	if len(r.Loosens) == 0 {
		linef(out, "All of it was in force already, as it only tightens. Trust it again once you add hosts, paths or other access.")
		return
	}
	linef(out, "It now loosens:")
	for _, entry := range r.Loosens {
		linef(out, "  %s  (%s)", entry.Value, entry.Source)
	}
}
