package policy

import (
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/layout"
)

// parseHide parts the patterns of sandbox.hide from its exceptions.
func (r roots) parseHide(n yamlfile.Node) (hide, shown []Entry, err error) {
	entries, err := parseEntries(n, func(text string) (string, error) {
		if rest, ok := strings.CutPrefix(text, "!"); ok && rest != "" {
			glob, err := r.glob(rest)
			return "!" + glob, err
		}
		return r.glob(text)
	})
	for _, entry := range entries {
		if glob, ok := strings.CutPrefix(entry.Value, "!"); ok {
			shown = append(shown, Entry{glob, entry.Source})
		} else {
			hide = append(hide, entry)
		}
	}
	return r.withWorkspaceReadings(hide), r.withWorkspaceReadings(shown), err
}

// Hidden returns the patterns of sandbox.hide, each with the exceptions of its
// own layer. The file of a secret has none.
func (p *Policy) Hidden() []layout.Ban {
	var bans []layout.Ban
	for _, l := range p.Layers {
		secrets := l.Sandbox.secretFiles()
		for _, entry := range slices.Concat(l.Sandbox.Hide, secrets) {
			ban := layout.Ban{Pattern: entry.Value, Source: entry.Source}
			if !slices.Contains(secrets, entry) {
				ban.Except = Values(l.Sandbox.Shown)
			}
			bans = append(bans, ban)
		}
	}
	return bans
}
