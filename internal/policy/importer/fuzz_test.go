package importer

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/shell"
)

// fuzzFormat wants a refusal of the source that says where, or else a policy
// that loads, whose own tests pass.
func fuzzFormat(f *testing.F, format Format, samples ...string) {
	for _, name := range samples {
		f.Add(sample(f, name).Data)
	}
	opts := options(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		result, err := Import(format, []File{{"source", data}}, opts)
		if err != nil {
			if !strings.Contains(err.Error(), "source") && !strings.Contains(err.Error(), "is empty") {
				t.Fatal(err)
			}
			return
		}
		p, err := policy.Parse([]byte(result.Policy), "policy", opts)
		if err != nil {
			t.Fatal(err)
		}
		for _, test := range p.Layers[0].Tests {
			if d := p.DecideAccess(test.Kind, test.Subject); d.Effect != test.Expect {
				t.Errorf("%q gets %s in\n%s", test.Subject, d.Effect, result.Policy)
			}
		}
	})
}

func FuzzClaude(f *testing.F)   { fuzzFormat(f, Claude, "claude.json") }
func FuzzOpenCode(f *testing.F) { fuzzFormat(f, OpenCode, "opencode.jsonc", "opencode-v2.json") }
func FuzzCodex(f *testing.F)    { fuzzFormat(f, Codex, "codex.rules") }
func FuzzGemini(f *testing.F)   { fuzzFormat(f, Gemini, "gemini.toml") }

// FuzzDenialSurvives has each format allow a program but deny one argument of
// it. No import may allow that command.
func FuzzDenialSurvives(f *testing.F) {
	for _, seed := range []string{"push", "a b", `it's "\`, "$x|(y)", "é\u200b", "*?", "a\nb", ""} {
		f.Add(seed)
	}
	opts := options(f)
	quote := func(text string) string {
		quoted, _ := json.Marshal(text) // JSON's escapes serve TOML too.
		return string(quoted)
	}
	f.Fuzz(func(t *testing.T, arg string) {
		if !utf8.ValidString(arg) || strings.Contains(arg, "\x00") {
			return
		}
		argv := []string{"tool", arg}
		command := safetext.Command(argv)
		for format, text := range map[Format]string{
			Claude:   `{"permissions": {"allow": ["Bash(tool *)"], "deny": [` + quote("Bash("+command+")") + `]}}`,
			OpenCode: `{"permission": {"bash": {"tool *": "allow", ` + quote(command) + `: "deny"}}}`,
			Codex:    fmt.Sprintf("prefix_rule(['tool'])\nprefix_rule(['tool', %+q], 'forbidden')", arg),
			Gemini: "[[rule]]\ncommandPrefix = 'tool'\ndecision = 'allow'\npriority = 1\n" +
				"[[rule]]\ncommandPrefix = " + quote(command) + "\ndecision = 'deny'\npriority = 2\n",
		} {
			result, err := Import(format, []File{{"source", []byte(text)}}, opts)
			if err != nil {
				continue
			}
			p, err := policy.Parse([]byte(result.Policy), "policy", opts)
			if err != nil {
				t.Fatal(err)
			}
			if d, err := p.Decide(action.Action{Argv: argv}, shell.Env{}); err != nil || d.Effect == record.Allow {
				t.Errorf("%s\nallows %q (%v) as\n%s", text, arg, err, result.Policy)
			}
		}
	})
}
