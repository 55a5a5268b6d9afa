//go:build linux

package integrate

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/importer"
	"github.com/remit/remit/test/e2e"
)

var claudeRuleCount = flag.Int("claude-rules", 30, "how many generated rules to compare with Claude Code")

// A ruleCase is a command that only its rule can match, since each rule has a program of its own.
type ruleCase struct{ rule, command string }

func generateRuleCases(count int) (rules []string, cases []ruleCase) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for i := range count {
		pattern := fmt.Sprintf("absent%dx", i)
		for range random.IntN(3) {
			pattern += " " + pick("a", "b", "a:b", "a*", "*b", "*", "a:*", "a*b")
		}
		pattern += pick("", " *", ":*", ":*", "*", " :*", " * | cat")
		rule := "Bash(" + pattern + ")"
		rules = append(rules, rule)
		for range 5 {
			var command string
			for piece := range strings.SplitSeq(strings.TrimSuffix(pattern, pick(":*", ":*", " *", "")), "*") {
				command += piece + pick("", "", "c", " c", "c d", ":c")
			}
			c := ruleCase{rule, strings.Join(strings.Fields(command), " ")}
			if !slices.Contains(cases, c) {
				cases = append(cases, c)
			}
		}
	}
	return rules, cases
}

// askClaude gives the real CLI the settings, and returns its decision on each case.
func (f *fixture) askClaude(settings []byte, cases []ruleCase) map[string]record.Effect {
	var calls scripted.Turn
	decisions := map[string]record.Effect{}
	for _, c := range cases {
		calls.Content = append(calls.Content, e2e.ShellCall(c.command).Content...)
		decisions[c.command] = record.Allow
	}
	model := f.ScriptModel(scripted.Script{"the task": {calls, scripted.Say("done")}})
	cmd := f.hookedClaude("--permission-mode=default")
	cmd.Stderr = nil // It warns of the odd rules.
	f.Write(f.Home+"/.claude/settings.json", string(settings))
	for _, prompt := range f.attend(cmd, func(hookedPrompt) bool { return false }) {
		decisions[prompt.Input.Command] = record.Ask
	}
	for _, result := range e2e.NewestRequest(model).ToolResults {
		command, _, denied := strings.Cut(strings.TrimPrefix(result.Text, "Permission to use Bash with command "), " has been denied")
		if denied {
			decisions[command] = record.Deny
		}
	}
	return decisions
}

func TestRulesAgreeWithClaudeCode(t *testing.T) {
	rules, cases := generateRuleCases(*claudeRuleCount)
	for _, effect := range []record.Effect{record.Allow, record.Deny} {
		t.Run(string(effect), func(t *testing.T) {
			f := newFixture(t)
			settings, err := json.Marshal(map[string]map[record.Effect][]string{"permissions": {effect: rules}})
			f.Check(err)
			files, opts := []importer.File{{Name: "settings.json", Data: settings}}, policy.Options{Workspace: f.Workspace}
			result, err := importer.Import(importer.Claude, files, opts)
			f.Check(err)
			imported, err := policy.Parse([]byte(result.Policy), "imported", opts)
			f.Check(err)
			hooked, err := importer.ClaudeCommands(files, opts)
			f.Check(err)

			theirs, matched := f.askClaude(settings, cases), 0
			for _, c := range cases {
				want := theirs[c.command] == effect
				if want {
					matched++
				}
				got := imported.DecideAccess(policy.Run, c.command).Effect == effect
				noted := slices.ContainsFunc(result.Notes, func(n importer.Note) bool { return strings.Contains(n.Text, c.rule) })
				// An import may only be the stricter one, and must say so.
				if got != want && (!noted || got == (effect == record.Allow)) {
					t.Errorf("%s on %q: Claude Code says %s, and the import matches: %t", c.rule, c.command, theirs[c.command], got)
				}
				if effect == record.Deny && want != (hooked.DecideAccess(policy.Run, c.command).Effect == effect) {
					t.Errorf("%s on %q: Claude Code says %s, and the hook does not", c.rule, c.command, theirs[c.command])
				}
			}
			t.Logf("%d rules match %d of %d commands", len(rules), matched, len(cases))
			if matched < len(cases)/10 || matched > len(cases)*9/10 {
				t.Error("the cases are too one-sided to show anything")
			}
		})
	}
}
