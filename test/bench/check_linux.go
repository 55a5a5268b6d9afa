package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ruleFiles returns the same rules for remit and for Codex, and a command that one in the middle denies.
func ruleFiles(rules int) (forRemit, forCodex string, denied []string) {
	var policy, starlark strings.Builder
	policy.WriteString("version: 1\ndefault: ask\nrules:\n")
	for i := range rules {
		decision := [][2]string{{"allow", "allow"}, {"deny", "forbidden"}, {"ask", "prompt"}}[i%3]
		fmt.Fprintf(&policy, "  - {run: \"tool%d task%d *\", decision: %s}\n", i/10, i, decision[0])
		fmt.Fprintf(&starlark, "prefix_rule(pattern = [\"tool%d\", \"task%d\"], decision = %q)\n", i/10, i, decision[1])
	}
	middle := rules/6*3 + 1
	return policy.String(), starlark.String(), []string{fmt.Sprint("tool", middle/10), fmt.Sprint("task", middle), "--force"}
}

func timeChecks(l *lab) error {
	if err := timeCheck(l, 10); err != nil {
		return err
	}
	fmt.Println()
	return timeCheck(l, 1000)
}

func timeCheck(l *lab, rules int) error {
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return err
	}
	forRemit, forCodex, denied := ruleFiles(rules)
	if err := writeFiles(l.root, map[string]string{"check/remit/policy.yaml": forRemit, "check/codex.rules": forCodex}); err != nil {
		return err
	}
	_, err = l.compare(job{
		title: count(rules) + " rules", dir: dir, argv: denied,
		// These rules take the place of the user's policy, which would add some on remit's side alone.
		env: []string{"XDG_CONFIG_HOME=" + l.root + "/check"},
		check: func(out string) error {
			var answer struct{ Effect, Decision string }
			err := json.Unmarshal([]byte(out), &answer)
			return errors.Join(err, expect("the command is denied", answer.Effect == "deny" || answer.Decision == "forbidden", true))
		},
	}, []contender{
		{family: remit, name: remit, argv: []string{l.remit(), "check", "--json", "--"}},
		{family: codex, name: "Codex", argv: []string{l.codex, "execpolicy", "check", "--rules", l.root + "/check/codex.rules", "--"}},
	}, codex)
	return err
}
