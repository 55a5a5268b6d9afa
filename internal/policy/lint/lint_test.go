package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/remit/remit/internal/policy"
)

// rules turns "allow run ls *; deny read .env" into a policy with a rule a line, from line 2.
func rules(short string) string {
	var b strings.Builder
	b.WriteString("rules:\n")
	for rule := range strings.SplitSeq(short, "; ") {
		parts := strings.SplitN(rule, " ", 3)
		fmt.Fprintf(&b, "- {decision: %s, %s: %q}\n", parts[0], parts[1], parts[2])
	}
	return b.String()
}

func parse(t interface{ Fatal(...any) }, text string) *policy.Policy {
	p, err := policy.Parse([]byte(text), "p", policy.Options{Workspace: "/ws", Home: "/home/user"})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func summary(p *policy.Policy) string {
	var lines []string
	for _, f := range Check(p) {
		lines = append(lines, f.Source+" "+string(f.Kind))
	}
	return strings.Join(lines, ", ")
}

func TestOneFile(t *testing.T) {
	for text, want := range map[string]string{
		rules("deny run git push *; ask run git *"):                           "p:2 shadowed",
		rules("ask run git *; deny run git push *"):                           "",
		rules("allow run ls; allow run ls"):                                   "p:2 shadowed",
		rules("deny edit src/a/*.go; allow edit ./src/**"):                    "p:2 shadowed",
		rules("deny read src/a; allow edit src/**"):                           "",
		rules("deny fetch a.example.test:443; ask fetch *.example.test"):      "p:2 shadowed",
		rules("deny fetch 10.0.0.1; ask fetch 10.0.0.0/8"):                    "p:2 shadowed",
		rules("deny tool mcp__a__b; ask tool mcp__a__*"):                      "p:2 shadowed",
		rules("allow run CI=1 npm test"):                                      "p:2 never-matches",
		rules("allow run npm test 2>&1"):                                      "p:2 never-matches",
		rules("allow run grep '>x' *; allow run make CC=cc"):                  "",
		rules("deny run Bash(git push); deny run Shell(rm *)"):                "p:3 never-matches, p:2 too-narrow",
		rules("deny run rm -rf $HOME; allow run ls $DIR; allow run git log*"): "p:3 never-matches, p:4 never-matches",
		rules("allow run timeout * npm test; allow run echo *"):               "p:2 needless, p:3 needless",
		rules("deny run *; allow run echo *"):                                 "",
		"rules: {run: ls, decision: allow, expires: 2001-01-01T00:00:00Z}":    "p:1 expired",
		rules("allow run *"):                                                  "p:2 too-broad",
		rules("allow run /bin/bash *; allow run python3.12 -c *"):             "p:2 too-broad, p:3 too-broad",
		rules("allow run npx *; allow run xargs *; allow run git *"):          "p:2 too-broad, p:3 too-broad, p:4 too-broad",
		rules("ask run bash *; allow run python -m pytest *"):                 "",
		rules("allow run npx tsc *; allow run git log *; allow run node"):     "",
		rules("allow fetch *"):                                                "p:2 too-broad",

		`sandbox: {hosts: ["localhost:80", "127.0.0.1:80", notlocalhost]}`:             "p:1 never-matches",
		`rules: {run: [a *, b *], decision: ask, needs: {hosts: localhost}}`:           "p:1 never-matches",
		`rules: {id: x, run: [a *, b *], decision: ask}`:                               "",
		`rules: [{id: x, run: a *, decision: ask}, {id: x, run: b *, decision: deny}]`: "p:1 duplicate-id",
	} {
		if got := summary(parse(t, text)); got != want {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}

func TestWidePaths(t *testing.T) {
	t.Setenv("HOME", "/home/user")
	for text, want := range map[string]string{
		rules("deny read /**/*.pem; deny edit ~/**/.git"):                                      "p:2 wide-search, p:3 wide-search",
		rules("ask read /**/*.pem; deny read **/*.pem; deny read ~/.ssh/**; deny edit ~/*.rc"): "",
		"sandbox:\n  hide: ['~/**/.env', '**/.env']\n  protect: ['/**/.git']":                  "p:2 wide-search, p:3 wide-search",
		rules("deny read **"):               "p:2 too-broad",
		rules("deny read /**"):              "p:2 too-broad",
		rules("deny read /ws; deny read a"): "p:2 too-broad",
		rules("deny edit **"):               "",
	} {
		if got := summary(parse(t, text)); got != want {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}

func TestLayers(t *testing.T) {
	for _, c := range []struct{ admin, own, want string }{
		{rules("deny run git *"), "allow run git log *", "own:2 shadowed"},
		{rules("deny run git *; allow run git diff *"), "allow run git log *", "own:2 shadowed"},
		{rules("deny run git *; allow run git log -p"), "allow run git log *", ""},
		{rules("ask run git *"), "deny run git push *", ""},
		{"default: ask", "allow run ls *", "own:2 shadowed"},
		{"default: ask\n" + rules("allow run ls *"), "allow run ls -l", ""},
	} {
		dir := t.TempDir()
		opts := policy.Options{Workspace: dir, AdminFile: filepath.Join(dir, "admin"), UserFile: filepath.Join(dir, "own")}
		for path, text := range map[string]string{opts.AdminFile: c.admin, opts.UserFile: rules(c.own)} {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		p, err := policy.Load(opts)
		if err != nil {
			t.Fatal(err)
		}
		if got := summary(p); got != c.want {
			t.Errorf("%s under\n%s\ngot %q, want %q", c.own, c.admin, got, c.want)
		}
	}
}

func TestIndexAgreesWithTryingEveryRule(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab", "a*", "*"}), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		var short []string
		for _, pattern := range rapid.SliceOfN(words, 1, 8).Draw(t, "patterns") {
			short = append(short, "ask run "+strings.Join(pattern, " "))
		}
		x := newIndex(parse(t, rules(strings.Join(short, "; "))).Layers[0])
		for i, r := range x.Rules {
			want := -1
			for j := i + 1; j < len(x.Rules); j++ {
				if x.Rules[j].Covers(r) {
					want = j
				}
			}
			if got := x.lastCovering(r, x.pieces[i], i+1, len(x.Rules)); got != want {
				t.Fatalf("rule %d is covered by %d, want %d", i, got, want)
			}
		}
	})
}

func BenchmarkTenThousandRules(b *testing.B) {
	short := make([]string, 10_000)
	for i := range short {
		short[i] = fmt.Sprintf([]string{"allow run npm run task%d *", "deny run * --flag%d", "ask edit src/%d/**", "ask fetch h%d.example.test"}[i%4], i)
	}
	p := parse(b, rules(strings.Join(short, "; ")))
	for b.Loop() {
		if findings := Check(p); len(findings) > 0 {
			b.Fatal(findings[0])
		}
	}
}
