package lint

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy"
)

const (
	searchProblem = "starts at / or the home folder, so the sandbox may search all of it at each start"
	searchRemedy  = "start it at the workspace or a named folder"
)

// SearchesWidely reports whether a path pattern has a ** with no named folder
// between it and / or ~.
func SearchesWidely(pattern string) bool {
	rest, rooted := strings.CutPrefix(strings.TrimPrefix(pattern, "~"), "/")
	first, _, _ := strings.Cut(rest, "/")
	return rooted && strings.ContainsAny(first, "*?") && strings.Contains(rest, "**")
}

// wideDeny finds a path deny that has the sandbox search too much.
func wideDeny(r policy.Rule) *Finding {
	if r.Effect != record.Deny || r.Kind != policy.Read && r.Kind != policy.Edit || !SearchesWidely(abbreviateHome(r.Pattern)) {
		return nil
	}
	return about(r, WideSearch, searchProblem, searchRemedy+", or write decision: ask")
}

func appendWideEntries(findings []Finding, s policy.Sandbox) []Finding {
	for _, entry := range slices.Concat(s.Hide, s.Protect) {
		pattern := abbreviateHome(entry.Value)
		if SearchesWidely(pattern) {
			findings = append(findings, Finding{Source: entry.Source, Kind: WideSearch, Problem: yamlfile.Quote(pattern) + " " + searchProblem, Remedy: searchRemedy})
		}
	}
	return findings
}

func abbreviateHome(pattern string) string {
	if home, err := os.UserHomeDir(); err == nil {
		if rest, ok := strings.CutPrefix(pattern, filepath.Clean(home)+"/"); ok {
			return "~/" + rest
		}
	}
	return pattern
}

// hidesWorkspace finds the rule behind workspace, the decision on reading the workspace itself.
func hidesWorkspace(r policy.Rule, workspace record.Decision) *Finding {
	if r.Kind != policy.Read || r.Effect != record.Deny || workspace.Effect != record.Deny ||
		workspace.Source != r.Source || workspace.Rule != r.ID && workspace.Rule != r.Pattern {
		return nil
	}
	return about(r, TooBroad, "hides the workspace itself from every command", "name the files, or deny the tools Read, Glob and Grep")
}
