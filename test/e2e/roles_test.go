//go:build linux

package e2e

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
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/test/scripted"
)

// hostOptions prepares the run of an agent file in this process, as the dispatcher would.
func (f *fixture) hostOptions(file, prompt string) agent.Options {
	f.Helper()
	def, err := definition.ParseDispatched([]byte(file), "qa")
	f.check(err)
	g, err := gate.Open(gate.Options{Workspace: f.workspace, Environ: f.env, AtRoot: true})
	f.check(err)
	return agent.Options{Agent: def, Prompt: prompt, Gate: g, Getenv: state.Getenv(f.env), Warn: func(err error) { f.Error(err) }}
}

func (f *fixture) host(ctx context.Context, opts agent.Options, want agent.Outcome) *agent.Report {
	f.Helper()
	report, err := agent.Run(ctx, opts)
	f.check(err)
	if report.Outcome != want {
		f.Fatalf("the outcome is %s (%s), want %s", report.Outcome, report.Error, want)
	}
	return report
}

func TestASupervisorIsPointedToAProject(t *testing.T) {
	for _, role := range []string{definition.RoleConductor, definition.RoleWorker} {
		t.Run(role, func(t *testing.T) {
			f := newFixture(t)
			f.write(f.workspace+"/CLAUDE.md", "words of the repository")
			denied := [][2]string{
				{"Bash", `{"command": "touch made"}`}, {"Read", `{"file_path": "CLAUDE.md"}`}, {"Write", `{"file_path": "made", "content": "x"}`},
				{"Edit", `{}`}, {"Glob", `{"pattern": "*"}`}, {"Grep", `{"pattern": "words"}`}, {"Agent", `{"prompt": "look"}`}, {"Task", `{}`},
				{"WebFetch", `{"url": "https://example.test/"}`}, {"WebSearch", `{"query": "q"}`},
				{"mcp__remit__bash", `{"command": "touch made too"}`}, {"mcp__remit__write", `{}`}, {"mcp__remit__edit", `{}`},
				{"mcp__remit__fetch", `{}`}, {"mcp__remit__agent", `{}`}, {"mcp__remit__job", `{}`}, {"mcp__remit__read", `{}`},
			}
			offered := []string{"TodoWrite", "mcp__remit__withheld", "mcp__remit__create_project", "mcp__remit__create_task"}
			if role == definition.RoleWorker {
				denied, offered = append(denied, [2]string{offered[3], `{}`}), offered[:3]
			}
			var turns []scripted.Turn
			for _, call := range denied {
				// The permitted call keeps the agent from being stopped as stuck.
				turns = append(turns, scripted.Call(call[0], call[1]), scripted.Call("mcp__remit__create_project", `{}`))
			}
			model := f.scriptModel(scripted.Script{"scan it": append(turns, scripted.Say("done"))})
			opts := f.hostOptions("{role: "+role+", delegates: [fixer], repos: ['https://example.test/app.git']}", "scan it")
			for _, name := range []string{"create_task", "create_project"} {
				opts.Tools = append(opts.Tools, agent.HostTool{Name: name, Call: func(context.Context, json.RawMessage) (string, bool) { return "started", false }})
			}
			report := f.host(t.Context(), opts, agent.Completed)

			last := newestRequest(model)
			if !slices.Equal(slices.Sorted(slices.Values(last.Tools)), slices.Sorted(slices.Values(offered))) {
				t.Errorf("the model is offered %q, want %q", last.Tools, offered)
			}
			f.wantTexts("the system prompt", last.System, routing.Rule(), "role "+role, `"fixer"`, "https://example.test/app.git", "!runs in a new sandbox")
			f.wantTexts("the conversation", string(last.Body), "!words of the repository")
			f.wantOnDisk(f.workspace+"/made", "")
			if len(report.Records) != len(denied) || len(last.ToolResults) != len(turns) {
				t.Fatalf("%d records and %d results for %d denied calls: %+v", len(report.Records), len(last.ToolResults), len(denied), last.ToolResults)
			}
			for i, call := range denied {
				f.wantTexts(call[0], last.ToolResults[2*i].Text, "denied", "mcp__remit__create_project", "!No such tool")
				f.wantTexts("create_project", last.ToolResults[2*i+1].Text, "started")
				if rec := report.Records[i]; rec.Outcome != record.Denied || rec.Decision.Rule != "role" || rec.Action.Tool.Name != call[0] {
					t.Errorf("%s is recorded as %s: %s by %s", call[0], rec.Action, rec.Outcome, rec.Decision.Rule)
				}
			}
			f.wantTexts("remit show", f.remit("show", report.Records[0].ID).stdout, "touch made", "denied", "mcp__remit__create_project")
		})
	}
}

func TestTheSkillStatesTheRule(t *testing.T) {
	f := newFixture(t)
	skill := f.remit("skill").stdout
	if !strings.HasPrefix(skill, "---\nname: remit-routing\ndescription: ") || !strings.HasSuffix(skill, "\n---\n\n"+routing.Rule()) {
		t.Fatalf("the skill is\n%s", skill)
	}
	install := func(skills string, args ...string) {
		file := skills + "/remit-routing/SKILL.md"
		for range 2 {
			f.wantTexts("remit skill install", f.remit(append([]string{"skill", "install"}, args...)...).stdout, file)
			f.wantOnDisk(file, skill)
			f.check(os.WriteFile(file, []byte("an older text"), 0o644))
		}
	}
	install(f.home + "/.claude/skills")
	f.env = append(f.env, "CLAUDE_CONFIG_DIR="+f.outside)
	install(f.outside + "/skills")
	install(f.workspace+"/mine", "--dir", f.workspace+"/mine")
	f.wantTexts("an empty --dir", f.remit("skill", "install", "--dir=").stderr, "--dir is empty")
}
