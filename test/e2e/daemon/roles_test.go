//go:build linux

package daemon

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/routing"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

func TestASupervisorIsPointedToAProject(t *testing.T) {
	for _, role := range []string{definition.RoleConductor, definition.RoleWorker} {
		t.Run(role, func(t *testing.T) {
			f := newFixture(t)
			f.Write(f.Workspace+"/CLAUDE.md", "words of the repository")
			denied := [][2]string{
				{"Bash", `{"command": "touch made"}`}, {"Read", `{"file_path": "CLAUDE.md"}`}, {"Write", `{"file_path": "made", "content": "x"}`},
				{"Edit", `{}`}, {"Glob", `{"pattern": "*"}`}, {"Grep", `{"pattern": "words"}`}, {"Agent", `{"prompt": "look"}`}, {"Task", `{}`},
				{"WebFetch", `{"url": "https://example.test/"}`}, {"WebSearch", `{"query": "q"}`},
				{"mcp__remit__bash", `{"command": "touch made too"}`}, {"mcp__remit__write", `{}`}, {"mcp__remit__edit", `{}`},
				{"mcp__remit__fetch", `{}`}, {"mcp__remit__agent", `{}`}, {"mcp__remit__job", `{}`}, {"mcp__remit__read", `{}`},
			}
			offered := []string{"TodoWrite", "mcp__remit__withheld", "mcp__remit__give_up", "mcp__remit__create_project", "mcp__remit__create_task"}
			if role == definition.RoleWorker {
				denied, offered = append(denied, [2]string{offered[4], `{}`}), offered[:4]
			}
			var turns []scripted.Turn
			for _, call := range denied {
				// The permitted call keeps the agent from being stopped as stuck.
				turns = append(turns, scripted.Call(call[0], call[1]), scripted.Call("mcp__remit__create_project", `{}`))
			}
			model := f.ScriptModel(scripted.Script{"scan it": append(turns, scripted.Say("done"))})
			opts := f.HostOptions("{role: "+role+", delegates: [fixer], repos: ['https://example.test/app.git']}", "scan it")
			for _, name := range []string{"create_task", "create_project"} {
				opts.Tools = append(opts.Tools, agent.HostTool{Name: name, Call: func(context.Context, json.RawMessage) (string, bool) { return "started", false }})
			}
			report := f.Host(t.Context(), opts, agent.Completed)

			last := e2e.NewestRequest(model)
			if !slices.Equal(slices.Sorted(slices.Values(last.Tools)), slices.Sorted(slices.Values(offered))) {
				t.Errorf("the model is offered %q, want %q", last.Tools, offered)
			}
			f.WantTexts("the system prompt", last.System, routing.Rule(), "role "+role, `"fixer"`, "https://example.test/app.git", "!runs in a new sandbox")
			f.WantTexts("the conversation", string(last.Body), "!words of the repository")
			f.WantOnDisk(f.Workspace+"/made", "")
			if len(report.Records) != len(denied) || len(last.ToolResults) != len(turns) {
				t.Fatalf("%d records and %d results for %d denied calls: %+v", len(report.Records), len(last.ToolResults), len(denied), last.ToolResults)
			}
			for i, call := range denied {
				f.WantTexts(call[0], last.ToolResults[2*i].Text, "denied", "mcp__remit__create_project", "!No such tool")
				f.WantTexts("create_project", last.ToolResults[2*i+1].Text, "started")
				if rec := report.Records[i]; rec.Outcome != record.Denied || rec.Decision.Rule != "role" || rec.Action.Tool.Name != call[0] {
					t.Errorf("%s is recorded as %s: %s by %s", call[0], rec.Action, rec.Outcome, rec.Decision.Rule)
				}
			}
			f.WantTexts("remit show", f.Remit("show", report.Records[0].ID).Stdout, "touch made", "denied", "mcp__remit__create_project")
		})
	}
}

func TestTheSkillStatesTheRule(t *testing.T) {
	f := newFixture(t)
	skill := f.Remit("skill").Stdout
	if !strings.HasPrefix(skill, "---\nname: remit-routing\ndescription: ") || !strings.HasSuffix(skill, "\n---\n\n"+routing.Rule()) {
		t.Fatalf("the skill is\n%s", skill)
	}
	install := func(skills string, args ...string) {
		file := skills + "/remit-routing/SKILL.md"
		for range 2 {
			f.WantTexts("remit skill install", f.Remit(append([]string{"skill", "install"}, args...)...).Stdout, file)
			f.WantOnDisk(file, skill)
			f.Check(os.WriteFile(file, []byte("an older text"), 0o644))
		}
	}
	install(f.Home + "/.claude/skills")
	f.Env = append(f.Env, "CLAUDE_CONFIG_DIR="+f.Outside)
	install(f.Outside + "/skills")
	install(f.Workspace+"/mine", "--dir", f.Workspace+"/mine")
	f.WantTexts("an empty --dir", f.Remit("skill", "install", "--dir=").Stderr, "--dir is empty")
}
