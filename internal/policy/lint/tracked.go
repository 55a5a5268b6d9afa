package lint

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/policy"
)

// appendTracked finds the patterns that hide a file which git tracks.
func appendTracked(findings []Finding, p *policy.Policy) []Finding {
	repo, _ := gitrepo.Open(p.Workspace())
	if repo == nil {
		return findings
	}
	hidden := p.Hidden()
	for i, ban := range slices.Concat(hidden, p.Bans(policy.Read)) {
		for entry := range repo.Index() {
			if !ban.Covers(filepath.Join(repo.WorkTree, entry.Name)) {
				continue
			}
			remedy := fmt.Sprintf("add %s to sandbox.hide", yamlfile.Quote("!"+entry.Name))
			if i >= len(hidden) {
				remedy = fmt.Sprintf("add {read: %s, decision: allow} after the rule", yamlfile.Quote(entry.Name))
			}
			findings = append(findings, Finding{
				Source: ban.Source, Kind: Tracked,
				Problem: fmt.Sprintf("it hides %s, which is tracked: git show reveals it anyway, and git diff and commit stop at it", yamlfile.Quote(entry.Name)),
				Remedy:  remedy + ", or take the file out of git",
			})
			break
		}
	}
	return findings
}
