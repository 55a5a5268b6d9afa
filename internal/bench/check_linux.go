package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

// timeCheck gives both programs the same rules, and a command that one in the middle denies.
func timeCheck(l *lab, count int) (err error) {
	workspace, err := l.workspace(20)
	if err != nil {
		return err
	}
	// The user's policy would add rules on remit's side alone.
	userPolicy := l.root + "/home/.config/remit/policy.yaml"
	if err := os.Rename(userPolicy, userPolicy+".off"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.Rename(userPolicy+".off", userPolicy)) }()

	var policy, rules strings.Builder
	policy.WriteString("version: 1\ndefault: ask\nrules:\n")
	for i := range count {
		decision := [][2]string{{"allow", "allow"}, {"deny", "forbidden"}, {"ask", "prompt"}}[i%3]
		fmt.Fprintf(&policy, "  - {run: \"tool%d task%d *\", decision: %s}\n", i/10, i, decision[0])
		fmt.Fprintf(&rules, "prefix_rule(pattern = [\"tool%d\", \"task%d\"], decision = %q)\n", i/10, i, decision[1])
	}
	if err := writeFiles(l.root, map[string]string{"check.yaml": policy.String(), "check.rules": rules.String()}); err != nil {
		return err
	}
	denied := count/6*3 + 1
	argv := []string{"--", fmt.Sprint("tool", denied/10), fmt.Sprint("task", denied), "--force"}
	return l.compare(job{
		title: fmt.Sprint(count, " rules"), dir: workspace, argv: argv,
		check: func(out string) error {
			var answer struct{ Effect, Decision string }
			if json.Unmarshal([]byte(out), &answer) != nil || answer.Effect != "deny" && answer.Decision != "forbidden" {
				return fmt.Errorf("the command was not denied: %s", out)
			}
			return nil
		},
	}, []contender{
		{family: remit, name: remit, argv: []string{l.remit(), "check", "--json", "--policy", l.root + "/check.yaml"}},
		{family: codex, name: "Codex", argv: []string{l.codex, "execpolicy", "check", "--rules", l.root + "/check.rules"}},
	}, codex)
}

func timeChecks(l *lab) error {
	if err := timeCheck(l, 10); err != nil {
		return err
	}
	fmt.Println()
	return timeCheck(l, 1000)
}
