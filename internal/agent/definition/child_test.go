package definition

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func someTools() []string {
	return []string{"Bash", "Read", "Agent", "Task", "mcp__a", "mcp__a__*", "mcp__a__x", "mcp__a__y", "mcp__ab__x", "Bash(git:*)"}
}

func checkNarrower(t rapid.TB, child, parent Agent) {
	t.Helper()
	for _, tool := range someTools() {
		if child.Permits(tool) && !parent.Permits(tool) || parent.Tools != nil && covers(child.Tools, tool) && !covers(parent.Tools, tool) {
			t.Fatalf("only the child has %s", tool)
		}
	}
	if parent.MaxTurns > 0 && (child.MaxTurns == 0 || child.MaxTurns > parent.MaxTurns) ||
		parent.Timeout > 0 && (child.Timeout == 0 || child.Timeout > parent.Timeout) ||
		parent.MaxBudgetUSD > 0 && (child.MaxBudgetUSD == 0 || child.MaxBudgetUSD > parent.MaxBudgetUSD) ||
		parent.PermissionMode == ModePlan && child.PermissionMode != ModePlan ||
		parent.Isolation == ReadOnly && child.Isolation != ReadOnly ||
		child.Subagents.MaxDepth > parent.Subagents.MaxDepth || child.Subagents.MaxParallel > parent.Subagents.MaxParallel {
		t.Fatalf("%+v is wider than %+v", child, parent)
	}
}

func TestChildIsNeverWider(t *testing.T) {
	agents := rapid.Custom(func(t *rapid.T) Agent {
		limit := func() int { return rapid.IntRange(0, 3).Draw(t, "limit") }
		tools := rapid.SliceOfN(rapid.SampledFrom(someTools()), 0, 4)
		return Agent{
			Tools: rapid.OneOf(rapid.Just[[]string](nil), tools).Draw(t, "tools"), DisallowedTools: tools.Draw(t, "disallowed"),
			PermissionMode: rapid.SampledFrom([]string{ModeDefault, ModePlan}).Draw(t, "mode"),
			Isolation:      rapid.SampledFrom([]string{"", ReadOnly, Worktree}).Draw(t, "isolation"),
			MaxTurns:       limit(), Timeout: time.Duration(limit()), MaxBudgetUSD: Dollars(limit()),
			Subagents: Subagents{MaxDepth: limit(), MaxParallel: 1 + limit()},
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		parent := agents.Filter(func(a Agent) bool { return a.Permits("Agent") }).Draw(t, "parent")
		parent.Subagents.Types = map[string]Agent{"x": agents.Draw(t, "type")}
		child, err := parent.Child("x")
		if err != nil {
			t.Fatal(err)
		}
		if checkNarrower(t, child, parent); child.Subagents.MaxDepth == parent.Subagents.MaxDepth {
			t.Fatal("the child is as deep as its parent")
		}
	})
}

func TestPermits(t *testing.T) {
	a := mustParse(t, sample)
	for tool, want := range map[string]bool{
		"Bash": true, "Task": true, "StructuredOutput": true, "mcp__notes__add": true,
		"Edit": false, "mcp__notes__erase": false, "mcp__notes2__add": false,
	} {
		if a.Permits(tool) != want {
			t.Errorf("Permits(%s) is %t", tool, !want)
		}
	}
	if mustParse(t, "tools: []").Permits("Read") || !Default().Permits("Read") {
		t.Error("an empty list and no list are confused")
	}
}

func TestChild(t *testing.T) {
	a := mustParse(t, sample)
	child, err := a.Child("")
	if err != nil || child.check() != nil || child.Model != "small" || !slices.Equal(child.Tools, a.Tools) || child.Subagents.MaxDepth != 1 ||
		child.Instructions != "" || child.OutputSchema != nil || child.Outputs != nil || child.Verify != "" {
		t.Errorf("got %+v, %v", child, err)
	}
	if _, err := a.Child("writer"); err == nil || !strings.Contains(err.Error(), `"reader"`) {
		t.Errorf("got %v, want the names", err)
	}
	explore, err := Default().Child("Explore")
	if err != nil || explore.Isolation != ReadOnly || explore.Permits("Edit") {
		t.Errorf("got %+v, %v", explore, err)
	}
	if _, err := explore.Child(""); err == nil {
		t.Error("a subagent starts below the last level")
	}
	leaf, err := mustParse(t, "subagents: {max_depth: 3, types: {x: {subagents: {max_depth: 0}}}}").Child("x")
	if err != nil || leaf.Subagents.MaxDepth != 0 {
		t.Errorf("got %+v, %v", leaf, err)
	}
}
