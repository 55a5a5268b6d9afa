//go:build linux

package agent

import (
	"testing"

	"github.com/remit/remit/test/e2e"
)

func TestToolPatterns(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/docs/a.md", "the manual")
	f.Write(f.Workspace+"/docs/private.md", "PRIVATE")
	const unlisted = "no pattern among the agent's tools"
	f.playSteps([]e2e.ToolStep{
		e2e.ShellStep("cd docs && wc -c a.md; cd ..", "10 a.md"),
		e2e.ShellStep("wc -c docs/a.md && touch made", unlisted, "what is denied is `touch made`"),
		e2e.ShellStep("echo a > made", "neither Write nor Edit"),
		e2e.ShellStep("wc -l docs/a.md", "disallowed tools list Bash(wc -l:*)"),
		e2e.ReadStep(f.Workspace+"/docs/a.md", "the manual"),
		e2e.ReadStep(f.Workspace+"/docs/private.md", "disallowed tools", "!PRIVATE"),
		writeStep(f.Workspace+"/notes/b.md", "Created"),
		writeStep(f.Workspace+"/made", unlisted),
		e2e.ToolCall("Agent", `{"description": "a", "prompt": "b", "subagent_type": "Plan", "run_in_background": false}`, "rule out the subagent type"),
	}, "--tools", "Bash(wc:*) Read, Write(notes/**), Agent(Explore, general-purpose)", "--disallowed-tools", "Bash(wc -l:*),Read(private.md)",
		"--verify", "test ! -e made && ls notes/b.md")
}
