package definition

import (
	"fmt"
	"strings"
	"testing"
)

const subagentFile = `---
name: checker
description: Use when: a change is "done"
tools: Read, Bash(git diff:*), LS
disallowedTools: [Skill(deploy)]
model: inherit
maxTurns: 5
hooks: {Stop: []}
---

Read it.
`

func TestMarkdownAsPeopleSaveIt(t *testing.T) {
	const want = `Use when: a change is "done"|Read it.|[Read Bash(git diff:*)] [Skill] 5 ["LS" in tools the setting "hooks"]`
	for _, text := range []string{subagentFile, "\ufeff" + subagentFile, strings.ReplaceAll(subagentFile, "\n", "\r\n"), strings.ReplaceAll(subagentFile, "---\n", "--- \n")} {
		agent, err := reader{}.parse([]byte(text), "checker.md", Default())
		if err != nil {
			t.Fatal(err)
		}
		subagent, name, _, err := ParseSubagent([]byte(text), "a.md")
		if err != nil || name != "checker" {
			t.Fatal(name, err)
		}
		for _, a := range []Agent{agent, subagent} {
			got := fmt.Sprintf("%s|%s|%v %v %v %v", a.Description, a.Instructions, a.Tools, a.DisallowedTools, a.MaxTurns, a.LeftOut)
			if got != want {
				t.Errorf("%q gives %s", text, got)
			}
		}
	}
}

func TestOnlyTheUsersMarkdownHasRemitsSettings(t *testing.T) {
	text := []byte("---\ndescription: d\nverify: make\nmax_budget_usd: none\nfiles: [{src: /etc/passwd, dest: ~/p}]\n---\n")
	if a, err := (reader{}).parse(text, "a.md", Default()); err != nil || a.Verify != "make" || a.Budget(true) != 0 {
		t.Errorf("as an agent file: %+v, %v", a, err)
	}
	if a, _, _, err := ParseSubagent(text, "a.md"); err != nil || a.Verify != "" || a.Files != nil || a.MaxBudgetUSD != 0 || len(a.LeftOut) != 3 {
		t.Errorf("as a repository's subagent: %+v, %v", a, err)
	}
	if _, err := (reader{}).parse([]byte("---\nmax_budget: 2\n---\n"), "a.md", Default()); err == nil || !strings.HasPrefix(err.Error(), "a.md:2") {
		t.Errorf("with a misspelt setting: %v", err)
	}
}

func TestBudgetNone(t *testing.T) {
	none, err := ParseDispatched([]byte("max_budget_usd: none"), "a")
	data, _ := none.MarshalJSON()
	if err != nil || none.Budget(true) != 0 || !strings.Contains(string(data), `"none"`) {
		t.Errorf("it is written as %s, %v", data, err)
	}
	if top, below := Default().Budget(true), Default().Budget(false); top != 10 || below != 0 {
		t.Errorf("the defaults are %v and %v", top, below)
	}
	limited := Default()
	limited.MaxBudgetUSD = 2
	if _, err := limited.Narrow([]byte(`{"max_budget_usd": "none"}`)); err == nil {
		t.Error("a task lifted its agent's budget")
	}
}

func TestRestrictionsAreNotLostInMarkdown(t *testing.T) {
	for _, lead := range []string{"```markdown\n", "<!-- A licence,\nin two lines. -->\n\n"} {
		if _, err := (reader{}).parse([]byte(lead+subagentFile), "a.md", Default()); err == nil || !strings.Contains(err.Error(), "first line") {
			t.Errorf("after %q: %v", lead, err)
		}
	}
	if a, err := (reader{}).parse([]byte("---\npermissionMode: Plan\n---\n"), "a.md", Default()); err != nil || a.PermissionMode != ModePlan {
		t.Errorf("the mode is %q, %v", a.PermissionMode, err)
	}
}

func TestASchemaNamesItsWronglyTypedKeyword(t *testing.T) {
	_, err := reader{}.parse([]byte(`output_schema: {type: object, properties: {n: {minimum: "1"}}}`), "a.yaml", Default())
	if err == nil || !strings.Contains(err.Error(), "minimum cannot be a JSON string") {
		t.Errorf("got %v", err)
	}
}
