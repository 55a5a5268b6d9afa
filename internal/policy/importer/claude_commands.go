package importer

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/policy"
)

// ClaudeCommands returns a policy that allows everything but the commands that
// Claude Code's settings files deny or ask about. Each reason quotes its rule.
// It returns nil if the files have no such rule.
func ClaudeCommands(files []File, opts policy.Options) (*policy.Policy, error) {
	d := &draft{format: Claude, home: opts.Home, fallback: allow}
	for _, f := range files {
		if len(bytes.TrimSpace(f.Data)) == 0 {
			continue
		}
		if err := d.addClaudeCommands(f); err != nil {
			return nil, err
		}
	}
	if len(d.rules) == 0 {
		return nil, nil
	}
	d.strictestWins()
	d.replaceUnloadable(opts)
	d.keepDenials()
	for i, r := range d.rules {
		d.rules[i].reason = fmt.Sprintf("%.200s at %s", r.text, r.source)
	}
	return d.load(opts)
}

func (d *draft) addClaudeCommands(f File) error {
	decoded, err := decode([]File{f})
	if err != nil {
		return err
	}
	root, err := parseJSON(decoded[0])
	if err != nil {
		// The cause could quote a secret to which a repository's link leads.
		return fmt.Errorf("%s is not a JSON object: correct or remove it", f.Name)
	}
	for _, e := range []effect{ask, deny} {
		for _, entry := range root.get("permissions").get(e.String()).list() {
			if !namesCommands(entry.text) {
				continue
			}
			if err := (claudeFile{draft: d, name: f.Name}).rule(origin{source: entry.source, text: entry.text, effect: e}); err != nil {
				return err
			}
		}
	}
	return nil
}

// namesCommands leaves out the rules about the whole Bash tool or its parameters.
func namesCommands(rule string) bool {
	specifier, isBash := strings.CutPrefix(strings.TrimSpace(rule), "Bash(")
	parameter, _, _ := strings.Cut(specifier, ":")
	return isBash && specifier != ")" && specifier != "*)" && parameter != "run_in_background" && parameter != "dangerouslyDisableSandbox"
}
