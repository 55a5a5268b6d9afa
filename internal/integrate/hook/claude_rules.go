package hook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/policy/importer"
	"github.com/remit/remit/internal/policy/shell"
	"github.com/remit/remit/internal/sandbox/home"
)

const managedDir = "/etc/claude-code"

// judgeByClaudeRules applies Claude Code's own Bash(…) deny and ask rules, which it
// cannot match to a wrapped command. The answer is empty if none matches.
func (h *Hook) judgeByClaudeRules(a action.Action) (Answer, error) {
	files, err := h.readSettings()
	var rules *policy.Policy
	if err == nil {
		rules, err = importer.ClaudeCommands(files, policy.Options{Workspace: h.Gate.Workspace, Home: h.getenv("HOME")})
	}
	if err != nil {
		return Answer{}, fmt.Errorf("cannot read Claude Code's Bash rules: %w", err)
	} else if rules == nil {
		return Answer{}, nil
	}
	a.Needs = action.Needs{} // They are the policy's to judge.
	d, err := rules.Decide(a, shell.Env{Home: h.Gate.Home(), Path: cmp.Or(h.getenv("PATH"), home.DefaultPath)})
	if err != nil || d.Effect == record.Allow {
		return Answer{}, err
	}
	const rule, source = "claude-rule", "Claude Code's settings"
	var parts []record.Part
	for _, part := range d.Parts {
		if part.Effect != record.Allow {
			part.Rule, part.Source = rule, source
		}
		parts = append(parts, part)
	}
	d = record.Decision{Effect: d.Effect, Rule: rule, Source: source, Reason: d.Reason, Parts: parts}
	if d.Effect == record.Deny {
		return h.deny(a, d)
	}
	// The yes makes no grant, so Claude Code may answer as it would for its own rule.
	return answerOf(d), nil
}

// readSettings reads the managed, user and project settings, and those of the command line.
func (h *Hook) readSettings() (files []importer.File, err error) {
	names, _ := filepath.Glob(managedDir + "/managed-settings.d/*.json") // The pattern is valid.
	names = append(names, managedDir+"/managed-settings.json", filepath.Join(h.configDir(), "settings.json"))
	for _, dir := range slices.Compact([]string{h.Gate.Workspace, h.projectDir()}) {
		names = append(names, filepath.Join(dir, ".claude", "settings.json"), filepath.Join(dir, ".claude", "settings.local.json"))
	}
	args := h.claudeArgs()
	for _, list := range flagValues(args, "--disallowedTools", "--disallowed-tools") {
		rules, _ := json.Marshal(splitRules(list)) // Text always encodes.
		files = append(files, importer.File{Name: "--disallowedTools", Data: fmt.Appendf(nil, `{"permissions": {"deny": %s}}`, rules)})
	}
	for _, value := range flagValues(args, "--settings") {
		switch {
		case strings.HasPrefix(strings.TrimSpace(value), "{"):
			files = append(files, importer.File{Name: "--settings", Data: []byte(value)})
		case !filepath.IsAbs(value):
			names = append(names, filepath.Join(h.projectDir(), value))
		case !strings.HasPrefix(value, "/dev/"): // A pipe has been read already.
			names = append(names, value)
		}
	}
	for _, name := range names {
		data, err := gitrepo.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, importer.File{Name: name, Data: data})
	}
	return files, nil
}
