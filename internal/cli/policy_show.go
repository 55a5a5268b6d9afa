package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/policy"
)

// A shownPolicy is the policy in force, as policy show prints it.
type shownPolicy struct {
	Workspace string       `json:"workspace"`
	Default   shownEntry   `json:"default"`
	Outside   shownEntry   `json:"outside"`
	Layers    []shownLayer `json:"layers"`
	Sandbox   []shownEntry `json:"sandbox"`
	Approvals []shownEntry `json:"approvals"`
}

type shownLayer struct {
	Name    string       `json:"name"`
	Path    string       `json:"path"`
	Digest  string       `json:"digest"`
	Trusted bool         `json:"trusted"`
	Rules   []shownRule  `json:"rules"`
	Ceiling []shownEntry `json:"ceiling,omitempty"`
	LeftOut []shownEntry `json:"left_out"`
	Tests   int          `json:"tests"`
}

type shownRule struct {
	ID        string        `json:"id,omitempty"`
	Kind      policy.Kind   `json:"kind"`
	Pattern   string        `json:"pattern"`
	Effect    record.Effect `json:"effect"`
	Reason    string        `json:"reason,omitempty"`
	Needs     action.Needs  `json:"needs,omitzero"`
	Source    string        `json:"source"`
	AdminOnly bool          `json:"admin_only,omitempty"`
	Expires   time.Time     `json:"expires,omitzero"`
}

type shownEntry struct {
	Key    string `json:"key,omitempty"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

func policyShowCommand() *cobra.Command {
	var flags policyFlags
	cmd := &cobra.Command{
		Use:   "show",
		Short: "Print the policy in force, with the source of each part",
		Args:  usage(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			g, err := flags.open()
			if err != nil {
				return err
			}
			shown := showPolicy(g)
			if flags.asJSON {
				return printJSON(cmd.OutOrStdout(), shown)
			}
			shown.print(cmd.OutOrStdout())
			return nil
		},
	}
	flags.register(cmd)
	return cmd
}

func showPolicy(g *gate.Gate) shownPolicy {
	fallback, outside := g.Policy.Defaults()
	shown := shownPolicy{
		Workspace: g.Workspace, Layers: []shownLayer{}, Sandbox: showSandbox(g.Policy.Sandbox),
		Default:   shownEntry{Value: string(fallback.Effect), Source: fallback.Source},
		Outside:   shownEntry{Value: string(outside.Effect), Source: outside.Source},
		Approvals: showApprovals(g.Policy),
	}
	for _, l := range g.Policy.Layers {
		shown.Layers = append(shown.Layers, showLayer(l))
	}
	return shown
}

// showApprovals lists the settings in force that some layer sets.
func showApprovals(p *policy.Policy) []shownEntry {
	var scopes []string
	var command, timeout, approver shownEntry
	for _, l := range p.Layers {
		a := l.Approvals
		if a.Scopes != nil {
			scopes = append(scopes, a.ScopesSource)
		}
		if command.Source == "" && slices.Equal(a.Command, p.Approvals.Command) {
			command = shownEntry{"command", fmt.Sprintf("%q", a.Command), a.CommandSource}
		}
		if timeout.Source == "" && a.Timeout == p.Approvals.Timeout {
			timeout = shownEntry{"timeout", a.Timeout.String(), a.TimeoutSource}
		}
		if a.AdminOnly {
			approver = shownEntry{"approver", policy.AdminLayer, a.AdminOnlySource}
		}
	}
	shown := []shownEntry{{"scopes", strings.Join(p.Approvals.Scopes, ", "), strings.Join(scopes, ", ")}, command, timeout, approver}
	return slices.DeleteFunc(shown, func(entry shownEntry) bool { return entry.Source == "" })
}

func showLayer(l *policy.Layer) shownLayer {
	shown := shownLayer{
		Name: l.Name, Path: l.Path, Digest: l.Digest, Trusted: l.Trusted,
		Rules: []shownRule{}, LeftOut: shownEntries(l.LeftOut), Tests: len(l.Tests),
	}
	for _, r := range l.Rules {
		shown.Rules = append(shown.Rules, shownRule{r.ID, r.Kind, r.Pattern, r.Effect, r.Reason, r.Needs, r.Source, r.AdminOnly, r.Expires})
	}
	if c := l.Ceiling; c != nil {
		for _, list := range []keyedList{{"hosts", c.Hosts}, {"read", c.Read}, {"write", c.Write}, {"sockets", c.Sockets}} {
			if list.entries != nil && len(list.entries) == 0 {
				list.entries = []policy.Entry{{Value: "[]", Source: c.Source}}
			}
			shown.Ceiling = list.appendTo(shown.Ceiling)
		}
	}
	return shown
}

func showSandbox(s policy.Sandbox) []shownEntry {
	shown := []shownEntry{}
	for _, list := range []keyedList{
		{"read", s.Read}, {"write", s.Write}, {"caches", s.Caches}, {"hide", s.Hide}, {"hide.except", s.Shown}, {"protect", s.Protect},
		{"hosts", s.Hosts}, {"sockets", s.Sockets}, {"env", s.Env},
	} {
		shown = list.appendTo(shown)
	}
	for _, e := range s.HTTP {
		if e.Allow != nil {
			shown = append(shown, shownEntry{"http.allow", fmt.Sprintf("%s takes only %s", e.Host, e.Allow), e.Source})
		}
		if e.Secret != nil {
			shown = append(shown, shownEntry{"http.secret", fmt.Sprintf("%s gets %s", e.SecretHost(), e.Secret), e.Source})
		}
	}
	for _, limit := range []shownEntry{
		{"limits.timeout", s.Limits.Timeout.String(), s.Limits.TimeoutSource},
		{"limits.processes", strconv.Itoa(s.Limits.Processes), s.Limits.ProcessesSource},
		{"limits.memory", fmt.Sprintf("%dB", s.Limits.Memory), s.Limits.MemorySource},
	} {
		if limit.Source != "" {
			shown = append(shown, limit)
		}
	}
	if s.Reduced != "" {
		shown = append(shown, shownEntry{"level", "reduced", s.Reduced})
	}
	if s.WatchWritesOnly {
		shown = append(shown, shownEntry{"watch", "writes", "every layer that sets it"})
	}
	return shown
}

type keyedList struct {
	key     string
	entries []policy.Entry
}

func (l keyedList) appendTo(shown []shownEntry) []shownEntry {
	for _, entry := range l.entries {
		shown = append(shown, shownEntry{l.key, entry.Value, entry.Source})
	}
	return shown
}

func shownEntries(entries []policy.Entry) []shownEntry {
	return keyedList{entries: entries}.appendTo([]shownEntry{})
}

func (p shownPolicy) print(out io.Writer) {
	linef(out, "workspace: %s", p.Workspace)
	linef(out, "default: %s  (%s)", p.Default.Value, p.Default.Source)
	linef(out, "outside: %s  (%s)", p.Outside.Value, p.Outside.Source)
	for _, entry := range p.Approvals {
		linef(out, "approvals.%s: %s  (%s)", entry.Key, entry.Value, entry.Source)
	}
	for _, l := range p.Layers {
		fmt.Fprintln(out)
		l.print(out)
	}
	if len(p.Layers) == 0 {
		fmt.Fprintln(out, "\nNo policy file is in force. Write one with remit policy init.")
	}
	if len(p.Sandbox) > 0 {
		fmt.Fprintln(out, "\nChanges to the default sandbox:")
	}
	for _, entry := range p.Sandbox {
		linef(out, "  %s: %s  (%s)", entry.Key, entry.Value, entry.Source)
	}
}

func (l shownLayer) print(out io.Writer) {
	trust := "trusted"
	if !l.Trusted {
		trust = "not trusted, so it only tightens"
	}
	linef(out, "%s layer: %s (%s; %s)", l.Name, l.Path, trust, counted(l.Tests, "test"))
	for _, r := range l.Rules {
		linef(out, "  %-5s %-5s %s  (%s)", r.Effect, r.Kind, r.Pattern, strings.TrimPrefix(r.ID+", ", ", ")+r.Source)
		for _, detail := range [][2]string{
			{"reason", r.Reason}, {"needs hosts", strings.Join(r.Needs.Hosts, ", ")},
			{"needs read", strings.Join(r.Needs.Read, ", ")}, {"needs write", strings.Join(r.Needs.Write, ", ")},
		} {
			if detail[1] != "" {
				linef(out, "              %s: %s", detail[0], detail[1])
			}
		}
		if r.AdminOnly {
			linef(out, "              approver: %s", policy.AdminLayer)
		}
		if !r.Expires.IsZero() {
			linef(out, "              expires: %s", r.Expires.Format(time.RFC3339))
		}
	}
	for _, entry := range l.Ceiling {
		linef(out, "  ceiling.%s: %s  (%s)", entry.Key, entry.Value, entry.Source)
	}
	if len(l.LeftOut) > 0 {
		fmt.Fprintln(out, "  Left out until you run remit policy trust:")
	}
	for _, entry := range l.LeftOut {
		linef(out, "    %s  (%s)", entry.Value, entry.Source)
	}
}
