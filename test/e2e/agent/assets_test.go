//go:build linux

package agent

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

// teamFiles has a marker, ASSET_NAME, in each text that might reach a model.
var teamFiles = map[string]string{
	"CLAUDE.md":                          "ASSET_TOP, see @docs/style.md, `@docs/code.md` and @docs/two\\ words.md.",
	"docs/style.md":                      "ASSET_IMPORT @more.md @../CLAUDE.md",
	"docs/more.md":                       "ASSET_SECOND_IMPORT",
	"docs/two words.md":                  "ASSET_SPACED",
	"docs/code.md":                       "ASSET_UNWANTED_IN_CODE",
	"CLAUDE.local.md":                    "ASSET_LOCAL",
	".claude/CLAUDE.md":                  "ASSET_IN_FOLDER",
	".claude/rules/go/style.md":          "ASSET_RULE",
	".claude/rules/web.md":               "---\r\npaths: src/**/*.{ts,tsx}, *.css\r\n---\r\nASSET_SCOPED_RULE",
	".claude/rules/sql.md":               "---\npaths: ['**/*.sql']\n---\nASSET_UNWANTED_RULE",
	"src/CLAUDE.md":                      "ASSET_NESTED\n" + strings.Repeat("A long guide.\n", 1000) + "ASSET_MIDDLE\n" + strings.Repeat("A long guide.\n", 1000) + "ASSET_NESTED_END",
	"src/.claude/skills/lint/SKILL.md":   "---\ndescription: ASSET_NESTED_SKILL\n---\nLint.",
	"src/a/b.ts":                         "b",
	"other/CLAUDE.md":                    "ASSET_UNWANTED_NESTED",
	".claude/skills/deploy/SKILL.md":     "---\nname: deploy\ndescription: ASSET_SKILL: use when: asked\nwhen_to_use: ASSET_WHEN\n---\nASSET_SKILL_FOR_$ARGUMENTS",
	".claude/skills/release/SKILL.md":    "---\ndescription: ASSET_UNWANTED_SKILL\ndisable-model-invocation: true\n---\nRelease.",
	"shared/review/SKILL.md":             "---\ndescription: ASSET_LINKED_SKILL\n---\nASSET_PRELOADED",
	".claude/commands/fix.md":            "ASSET_COMMAND",
	".claude/agents/team/code-review.md": "---\nname: checker\ndescription: ASSET_SUBAGENT\ntools: Read, Grep, LS\nmodel: inherit\nskills: review\npermissionMode: acceptEdits\ncolor: red\n---\nASSET_PERSONA",
}

func assetsSeen(model *scripted.Model) (markers []string) {
	for _, r := range model.Requests() {
		for _, marker := range regexp.MustCompile(`ASSET_[A-Z_]+`).FindAllString(string(r.Body), -1) {
			markers = append(markers, r.Marker+" "+marker)
		}
	}
	slices.Sort(markers)
	return slices.Compact(markers)
}

func TestAgentGetsWhatTheBareCLIGets(t *testing.T) {
	f := newFixture(t)
	for _, name := range slices.Sorted(maps.Keys(teamFiles)) {
		f.Write(f.Workspace+"/"+name, teamFiles[name])
	}
	f.Check(os.Symlink("../../shared/review", f.Workspace+"/.claude/skills/review"))
	script := scripted.Script{
		"PARENT": {
			e2e.ReadStep(f.Workspace + "/src/a/b.ts").Turn, scripted.Call("Skill", `{"skill": "deploy", "args": "PROD"}`),
			e2e.Delegate("CHILD", `"subagent_type": "checker"`), scripted.Say("done"),
		},
		"CHILD": {scripted.Say("checked")},
	}
	bareModel := f.ScriptModel(script)
	bare := exec.CommandContext(t.Context(), f.Claude(), "-p", "PARENT", "--allowedTools", "Skill")
	bare.Dir, bare.Env = f.Workspace, append(slices.Clone(f.Env), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	f.WantSaid(f.OutputOf(bare), 0)
	model := f.ScriptModel(script)
	report, out := f.Agent(agent.Completed, "PARENT")

	want, got := assetsSeen(bareModel), assetsSeen(model)
	f.WantIn(strings.Join(want, ","), "ASSET_SECOND_IMPORT", "ASSET_NESTED_END", "ASSET_SKILL_FOR_PROD", "CHILD ASSET_PERSONA", "CHILD ASSET_PRELOADED")
	f.WantIn(strings.Join(got, ","), "!UNWANTED")
	if missing := slices.DeleteFunc(want, func(marker string) bool { return slices.Contains(got, marker) }); len(missing) > 0 {
		t.Errorf("only the bare CLI's model got %q", missing)
	}
	child := f.LastAsked(model, "CHILD")
	f.WantIn(strings.Join(child.Tools, " "), "Read", "!bash")
	f.WantIn(child.System, "!ASSET_")
	f.WantIn(fmt.Sprint(report.Instructions), "{src/CLAUDE.md repository true", "{.claude/skills/deploy/SKILL.md skill true", "code-review.md subagent true")
	f.WantIn(out.Stderr, `without "LS" in tools, the setting "permissionMode"`)

	f.Agent(agent.Completed, "--agent=.claude/agents/team/code-review.md", "/release CHILD")
	last := e2e.NewestRequest(model)
	f.WantIn(last.System, "ASSET_PERSONA")
	f.WantIn(string(last.Body), "Release.")
}
