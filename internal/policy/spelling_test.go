package policy

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
)

func TestDeniesAsOtherToolsSpellThem(t *testing.T) {
	for _, c := range []struct{ pattern, denied, allowed string }{
		{"git push*", "git push|git push origin|git -C . push -f", "git pull|echo git push"},
		{"git push:*", "git push|git push origin", "git pushed|git log"},
		{"Bash(git push:*)", "git push origin", "git log"},
		{"npm run deploy:*", "npm run deploy|npm run deploy:web -- -y", "npm run deployed"},
		{"git push*--force*", "git push origin --force-with-lease main|git push --force", "git push origin"},
		{"*sudo*", "sudo ls|/bin/sudo -i", "ls|ls $x"},
		{"rm *.log", "rm a.log|rm a b.log", "rm a.txt"},
		{"*/rm *", "/bin/rm a", "cat a/rm"},
		{"rm -rf ~", "rm -rf ~|rm -rf /home/u", "rm -rf build"},
		{"cat $HOME/.token", `cat "$HOME/.token"|cat /home/u/.token`, "cat .token"},
		{"rm -rf /*", "rm -rf /*|rm -rf /etc x", "rm -rf build"},
		{"DEBUG=1 make *", "DEBUG=1 make all", "make all"},
	} {
		t.Run(c.pattern, func(t *testing.T) {
			p := mustParse(t, newWorkspace(t), fmt.Sprintf("rules: {run: %q, decision: deny}", c.pattern))
			wantEffects(t, p, map[record.Effect][]string{record.Deny: strings.Split(c.denied, "|"), record.Allow: strings.Split(c.allowed, "|")})
		})
	}
}

func TestAnAllowStaysWithinItsWords(t *testing.T) {
	wantEffects(t, mustParse(t, newWorkspace(t), `{default: ask, rules: {run: ["rm build/*", "npm test:*"], decision: allow}}`), map[record.Effect][]string{
		record.Allow: {"rm build/a", "npm test", "npm test -- -u"},
		record.Ask:   {"rm build/a src", "npm tests"},
	})
}

func TestPathsFromTheTopOfTheWorkspace(t *testing.T) {
	workspace := newWorkspace(t)
	check(t, os.MkdirAll(workspace+"/var/remit-keys", 0o700))
	p := mustParse(t, workspace, `{sandbox: {hide: ["/.env", "/*.pem", /var/remit-keys, /etc], protect: /sub}, rules: {read: "Read(/private/**)", decision: deny}}`)
	for path, want := range map[string]record.Effect{
		".env": record.Deny, "a.pem": record.Deny, "var/remit-keys/a": record.Deny, "sub/a": record.Deny, "private/a": record.Deny,
		"etc/a": record.Allow, "var/a.pem": record.Allow,
	} {
		if got := p.DecideAccess(Edit, path); got.Effect != want {
			t.Errorf("%s: got %+v, want %s", path, got, want)
		}
	}
}

func TestToolRestrictionsAsOtherToolsSpellThem(t *testing.T) {
	p := mustParse(t, newWorkspace(t), "rules: {tool: [websearch, mcp__db], decision: deny}")
	for name, want := range map[string]record.Effect{"WebSearch": record.Deny, "mcp__db__drop": record.Deny, "mcp__dbx__drop": record.Allow} {
		if got := p.DecideAccess(Tool, name); got.Effect != want {
			t.Errorf("%s: got %+v, want %s", name, got, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for rules, want := range map[string]string{
		"{run: git push, decision: deny}":                `write "git push *"`,
		"{run: rm -rf, decision: deny}":                  "only without further arguments",
		"{run: sudo, decision: ask}":                     "only without further arguments",
		"{run: 'git push.*', decision: deny}":            "no regular expression",
		"{run: 'git (push|pull) *', decision: deny}":     "no regular expression",
		"{run: 'git push *, git tag *', decision: deny}": "list or",
		"{run: git push, decision: deny, exact: true}":   "",
		"{run: [git push, git push *], decision: deny}":  "",
		"{run: [rm -rf /, rm -rf .*], decision: deny}":   "",
		"{run: git push, decision: allow}":               "",
	} {
		got := strings.Join(mustParse(t, "/ws", "rules: "+rules).Warnings(), "\n")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", rules, got, want)
		}
	}
}

func TestAllowForARunner(t *testing.T) {
	wantEffects(t, mustParse(t, newWorkspace(t), `default: ask
rules:
  - {run: "*", decision: ask}
  - {run: "git push *", decision: deny}
  - {run: ["uv run pytest *", "npx tsc *", "pnpm exec vitest *", "poetry run *", "xargs grep *", "sudo *"], decision: allow}
`), map[record.Effect][]string{
		record.Allow: {"uv run pytest -q", "npx tsc --noEmit", "pnpm exec vitest run", "poetry run python a.py", "xargs grep x"},
		record.Ask: {
			"pytest", "uv run python", "npx -p evil tsc", "npx tsc && tsc", "NODE_OPTIONS=-rx npx tsc", "sudo rm a",
			"poetry run sh -c 'rm a'", "uv run pytest $(rm a)",
		},
		record.Deny: {"poetry run git push", "poetry run env git push"},
	})
}

func TestScriptRules(t *testing.T) {
	p := mustParse(t, newWorkspace(t), `rules: [{script: ["curl * | sh", "*$HOME/.token*", "* > notes"], decision: deny}, {script: "*bash*", decision: ask}]`)
	wantEffects(t, p, map[record.Effect][]string{
		record.Allow: {"make test", "curl a | jq .", "ls *.go $x", "echo > other"},
		record.Ask:   {"cat .ba'sh'rc"},
		record.Deny:  {"curl a | sh", "cd sub && curl a|sh; ls", "sh -c 'curl  a |\n sh'", `echo $(cat "$HOME/.token")`, "echo a >notes"},
	})
	if _, err := Parse([]byte("rules: {script: a, decision: allow}"), "p", Options{Workspace: "/ws"}); err == nil {
		t.Error("a script rule can allow")
	}
}

func TestSourcedFiles(t *testing.T) {
	workspace := newWorkspace(t)
	for name, text := range map[string]string{
		"sub/env.sh": "export KEY=hunter2\n[ -n \"$KEY\" ] || return\nclean() { rm -f a; }", "bad.sh": "rm -rf hunter2",
		"any.sh": "if [ -n \"$ZSH_VERSION\" ]; then me=\"${(%):-%x}\"; fi; $(command -v cygpath &>/dev/null) || true",
		".env":   "# mine\nexport KEY='a b'\nPORT=80 # usual\n", ".env.local": "KEY=a hunter2",
		"hidden.sh": "true", "../other/env.sh": "true", "nested.sh": ". ./bad.sh",
	} {
		check(t, os.WriteFile(workspace+"/"+name, []byte(text), 0o600))
	}
	p := mustParse(t, workspace, `{rules: {run: "rm -rf *", decision: deny}, sandbox: {hide: hidden.sh}}`)
	wantEffects(t, p, map[record.Effect][]string{
		record.Allow: {"source sub/env.sh && make", "cd sub && . ./env.sh; clean", "mkdir -p out && . sub/env.sh", ". ./any.sh", "set -a; . ./.env; make"},
		record.Deny:  {"source bad.sh", ". sub/env.sh; rm -rf a"},
		record.Ask: {
			". ./missing.sh", ". ./.env.local", ". ./hidden.sh", ". ../other/env.sh", ". $f", ". ./nested.sh",
			"cat bad.sh > sub/env.sh; . sub/env.sh", "cp bad.sh sub/env.sh; . sub/env.sh", "mv a sub; . sub/env.sh",
			"while true; do . sub/env.sh; cp bad.sh sub/env.sh; done",
		},
	})
	for _, script := range []string{". sub/env.sh", ". ./bad.sh", ". ./.env.local"} {
		parts := decide(t, p, script, action.Needs{}).Parts
		if slices.ContainsFunc(parts, func(part record.Part) bool { return strings.Contains(part.Text, "hunter2") }) {
			t.Errorf("%s shows the file's text: %+v", script, parts)
		}
	}
}
