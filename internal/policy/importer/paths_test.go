package importer

import (
	"slices"
	"strings"
	"testing"
)

func TestPathDeniesFitTheSandbox(t *testing.T) {
	const denyAll = "[[rule]]\ntoolName = '*'\ndecision = 'deny'\npriority = 1\n[[rule]]\ndecision = 'allow'\npriority = 10\n"
	for _, c := range []struct {
		name, text string
		// denies holds every path deny of the policy.
		denies, decisions []string
		narrowed          bool
	}{
		{"a.json", `{"permission": {"read": {"*": "allow", "*.env": "deny"}}}`, []string{"read **/*.env"}, []string{"deny read a/.env", "allow read a"}, false},
		{"a.json", `{"permissions": {"deny": ["Read(.env)"]}}`, []string{"read **/.env", "edit **/.env"}, []string{"deny read a/.env/b"}, false},
		{"a.json", `{"permissions": {"deny": ["Edit(~/.ssh/**)", "Edit(//**/*.pem)"]}}`, []string{"edit ~/.ssh/**", "edit **/*.pem"}, []string{"deny edit ~/.ssh/a.pem", "ask edit /etc/a.pem"}, true},
		{"a.json", `{"permissions": {"deny": ["Read(~/**/*.pem)"]}}`, []string{"read **/*.pem", "edit **/*.pem"}, []string{"ask read ~/a/b.pem"}, true},
		{"a.json", `{"permission": {"*": "deny", "bash": "allow"}}`, nil, []string{"allow run cat a", "deny tool Read", "deny tool Glob", "deny tool Grep", "deny tool Write", "deny tool Edit"}, true},
		{"a.json", `{"permissions": {"defaultMode": "dontAsk", "allow": ["Bash(make)"]}}`, nil, []string{"allow run make", "deny tool Write"}, true},
		{"a.json", `{"permissions": {"defaultMode": "dontAsk", "allow": ["Edit(src/**)"]}}`, nil, []string{"allow edit src/a", "ask edit b"}, true},
		{"a.json", `{"permissions": {"deny": ["Edit(.env)", "Edit"]}}`, []string{"edit **/.env"}, []string{"deny edit .env", "deny tool Edit"}, true},
		{"a.toml", denyAll + "commandPrefix = 'cat'", nil, []string{"allow run cat a", "deny run make", "allow tool Bash", "deny tool Read", "deny tool Write"}, true},
		{"a.toml", denyAll + "toolName = 'read_file'", nil, []string{"allow tool Read", "allow read a", "ask read /etc/a", "deny tool Grep", "deny tool Bash"}, true},
	} {
		p, result := load(t, options(t), File{c.name, []byte(c.text)})
		wantDecisions(t, p, c.decisions...)
		var denies []string
		for _, r := range p.Layers[0].Rules {
			if r.Effect == "deny" && (r.Kind == "read" || r.Kind == "edit") {
				denies = append(denies, string(r.Kind)+" "+r.Pattern)
			}
		}
		if !slices.Equal(denies, c.denies) || strings.Contains(result.Policy, "narrowed:") != c.narrowed {
			t.Errorf("%s gives\n%s", c.text, result.Policy)
		}
	}
}
