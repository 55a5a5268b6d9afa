package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/remit/remit/internal/agent/definition"
)

func agentFromFlags(args ...string) (definition.Agent, error) {
	var f agentFlags
	cmd := &cobra.Command{}
	f.register(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		return definition.Agent{}, err
	}
	return f.definition()
}

func TestAgentFlagsBeatTheFile(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("a.yaml", []byte("model: small\ntools: [Bash]\nmax_budget_usd: 9"), 0o600); err != nil {
		t.Fatal(err)
	}
	a, err := agentFromFlags("--agent=a.yaml", "--allowedTools=Read,Edit", "--tools=Grep", "--maxBudgetUsd=1.5",
		"--file=n.md=~/n.md", "--output=a,b.md", `--outputSchema={"type": "object"}`, "--max-depth=0")
	if err != nil {
		t.Fatal(err)
	}
	if a.Model != "small" || a.MaxBudgetUSD != 1.5 || a.Subagents.MaxDepth != 0 || string(a.OutputSchema) != `{"type":"object"}` ||
		!slices.Equal(a.Tools, []string{"Read", "Edit", "Grep"}) || !slices.Equal(a.Outputs, []string{"a,b.md"}) ||
		!slices.Equal(a.Files, []definition.File{{Src: filepath.Join(dir, "n.md"), Dest: "n.md"}}) {
		t.Errorf("got %+v", a)
	}
	if a, err := agentFromFlags("--tools", ""); err != nil || a.Permits("Read") {
		t.Errorf("an empty --tools gives %+v, %v", a, err)
	}
}

func TestAgentFlagRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"--max-turns=0":              "--max-turns: found 0",
		"--max-turns=1 --maxTurns=2": "--max-turns: it is given twice",
		"--max-budget-usd=inf":       "--max-budget-usd: found",
		"--file=a":                   "SRC=DEST",
		"--workspace=":               "--workspace: the value is empty",
		"--runtime=command --command=cat --tools=Read": "--tools: runtime command cannot honour",
	} {
		if _, err := agentFromFlags(strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}
