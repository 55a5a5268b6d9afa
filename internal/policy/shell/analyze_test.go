package shell

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func testEnv() Env { return Env{Dir: "/ws", Home: "/home/u", Path: "/nowhere"} }

func bashArgv(script string) []string {
	return []string{"bash", "--noprofile", "--norc", "-c", "--", script}
}

func analyzeScript(t testing.TB, script string, env Env) []Part {
	t.Helper()
	parts, err := Analyze(bashArgv(script), env)
	if err != nil {
		t.Fatalf("%q: %v", script, err)
	}
	return parts
}

// spell writes an open word as its prefix and ?, or * if it may be many.
func spell(argv []Word) string {
	var words []string
	for _, w := range argv {
		switch {
		case w.Many:
			w.Text += "*"
		case w.Open:
			w.Text += "?"
		}
		words = append(words, w.Text)
	}
	return strings.Join(words, ",")
}

// summary lists the parts that need a rule.
func summary(parts []Part) string {
	var lines []string
	for _, p := range parts {
		switch {
		case p.Harmless:
		case p.Kind == Command:
			lines = append(lines, spell(p.Argv))
		default:
			lines = append(lines, string(p.Kind)+":"+p.Path)
		}
	}
	return strings.Join(slices.Compact(lines), " ")
}

func hasUnknown(parts []Part) bool {
	return slices.ContainsFunc(parts, func(p Part) bool { return p.Kind == Unknown })
}

func TestParts(t *testing.T) {
	for kind, cases := range map[string][][2]string{
		"structure": {
			{`a && b || c; d | e & (f); { g; }`, "a b c d e f g"},
			{`if a; then b; elif c; then d; else e; fi`, "a b c d e"},
			{`while a; do b; done; case $(c) in $(d)) e;; esac`, "a b c d e"},
			{`f() { a "$1" "$@"; }; f x y`, "a,x,x,y"},
			{`f() { a; }`, "a"},
			{`exit; a`, "a"},
			{`t=x; trap 'a $t' EXIT`, "a,x"},
			{"a `b \\`c\\`` <(d) ${x:-$(e)}", "c b,* d e a,*,/dev/fd/?,*"},
			{"a <<E\n$(b)\nE\nc <<'E'\n$(d)\nE", "b a c"},
			{`[[ -n $(a) ]]`, "a"},
			{"a\n\"b", "a unknown:"},
			{"a # c \\\nb", "a b"},
			{"a | # c \\\nb # d \\\nc", "a b c"},
			{"x=1 # c \\\nb", "b"},
			{"c $(a # c \\\nb)", "a b c,*"},
			{"a\r#; b", "a\r# b"},
		},
		"words": {
			{`\r"m" $'\x72m' 'a b' "" a\ b`, "rm,rm,a b,,a b"},
			{`{rm,x} {1..3} {}`, "rm,x,1,2,3,{}"},
			{`a s/*.go x[ab] "*" ~/x ~root`, "a,s/*,x*,*,/home/u/x,?"},
			{`c='rm -f'; $c "$c" $u "p$u"`, "rm,-f,rm -f,*,p?"},
			{`for f in x y; do a $f; done`, "a,x a,y"},
			{`c=a; if t; then c=b; fi; $c`, "t b a"},
			{`c=a; (c=b); c=d | c=e; $c`, "a"},
			{`c=a; c=b x; y $c`, "x y,a"},
			{`c=a; read c; x "$c"`, "x,?"},
		},
		"files": {
			{`a >x 2>&1 <y >&2 3>&-`, "write:/ws/x read:/ws/y a"},
			{`d=..; : >"$d/x" >&y >$u`, "write:/x write:/ws/y write:"},
			{`: >/dev/tcp/example.test/80`, "connect:example.test:80"},
			{`cd s && : >../x`, "cd:/ws/s write:/ws/x"},
			{`cd s; : >x`, "cd:/ws/s write:/ws/s/x write:/ws/x"},
			{`cd s || exit; : >x`, "cd:/ws/s write:/ws/s/x"},
			{`(cd s); : >x`, "cd:/ws/s write:/ws/x"},
			{`pushd s && popd && : >x`, "cd:/ws/s cd:/ws write:/ws/x"},
			{`CDPATH=/; cd s && : >x`, "cd: write:"},
			{`env -C s bash -c ': >x'`, "cd:/ws/s write:/ws/s/x"},
			{`git -C .. log`, "cd:/ git,-C,..,log"},
			{`a < <(b)`, "b a"},
		},
		"starters": {
			{`CI=1 timeout -s KILL 5 nice -n1 env A=b nohup command`, "command"},
			{`time command exec a`, "a"},
			{`command -v a`, ""},
			{`env -S 'a b' c`, "a,b,c"},
			{`./timeout 5 a`, "./timeout,5,a a"},
			{`sudo -u x a`, "sudo,-u,x,a a"},
			{`xargs -n1 a`, "xargs,-n1,a a,*"},
			{`xargs -I% a x%`, "xargs,-I%,a,x% a,x?"},
			{`find . -exec a {} \; -exec b {} +`, "find,.,-exec,a,{},;,-exec,b,{},+ a,? b,*"},
			{`watch 'a; b'`, "watch,a; b a b"},
			{`eval 'c=a;' '$c'; sh -ec 'b "$1"' _ x`, "a b,x"},
			{"bash <<E\na\nE\nsh <<<b", "a b"},
			{`bash s.sh`, "bash,s.sh"},
		},
	} {
		t.Run(kind, func(t *testing.T) {
			for _, c := range cases {
				if got := summary(analyzeScript(t, c[0], testEnv())); got != c[1] {
					t.Errorf("%q:\n got %q\nwant %q", c[0], got, c[1])
				}
			}
		})
	}
}

func TestUnknown(t *testing.T) {
	for _, script := range []string{
		`$(a) x`, `"$u"`, `r* x`, `a | sh`, `sh <f`, `bash /dev/stdin`, `bash <(a)`, `. f`, `eval "$u"`, `alias a=b`,
		`printf -v 'a[$(b)]' x`, `test -v 'a[$(b)]'`, `[[ -v 'a[$(b)]' ]]`, `read 'a[$(b)]'`, `unset 'a[$(b)]'`,
		`x=$(a); [ $x ]`, `: ${x@P}`, `x=$(a); : ${!x}`, `x=$(a); : $((x))`, `x='a[$(b)]'; y=x; ((y))`,
		`read x; [[ $x -eq 1 ]]`, `read x; : ${y:x}`, `declare -i n; n=$(a)`, `RANDOM='a[$(b)]'`, `: 'a[$(b)]'; ((_))`,
		`declare -n r=PATH`, `declare -a 'x=($(b))'`, `PS4='$(a)'`, `BASH_ENV=f bash -c :`, `: "${x:-'$(a)'}"`,
		`: ${x:-<(a)}`, `: @($(a))`, `: >&'$(a)'`, `f() { f; }; f`, `trap 'cd /' DEBUG; a`, `set -k`, `shopt -s lastpipe`,
		`IFS=,; c=a,b; $c`, `c=a; while t; do $c; c=b; done`, `timeout $u a`, `sh -c '((a))'`, `mapfile -C a`,
		`time -- a`, `coproc A=1 a`, `x=(a)#; b`, ": \"$\\\n(a)\"", ": $(a <<E\nE)\nb\nE\n)",
		": $(a <<E\nE\ngit; push)", ": <(a <<E; git; push\nE\n)",
		"bash <<E\nread -n1\n#a\nE", "a <<E\nE\\\n\nb\nE", `readonly c=a; c=b; $c`, `xargs -I{} sh -c {}`, `command_not_found_handle() { :; }`,
	} {
		if parts := analyzeScript(t, script, testEnv()); !hasUnknown(parts) {
			t.Errorf("%q: no unknown part in %q", script, summary(parts))
		}
	}
}

func TestEverydayScriptsAreKnown(t *testing.T) {
	for _, script := range []string{
		`echo $((i+1))`, `i=0; while [ $i -lt 3 ]; do i=$((i+1)); done`, `for ((i=0; i<3; i++)); do a $i; done`,
		`for i in $(seq 1 5); do echo $((i*2)); done`, `n=$(a | wc -l); [[ $n -gt 0 ]]`, `set -euo pipefail`,
		`while IFS= read -r l; do a "$l"; done <f; c=b; $c`, `x=(a b); echo "${x[@]}" ${#x[@]} ${x[0]}`,
		`f() { local n=$1; echo $((n+1)); }; f 2`, `t=$(mktemp); trap 'rm "$t"' EXIT INT`, `export A="$(b)" C`,
		`a; [ $? -eq 0 ]`, `printf '%s\n' "$(a)"`, `for f in *.go; do [ -f "$f" ] && a "${f%.go}"; done`,
		`find "$(a)" -name '*.go'`, "a -m \"$(cat <<'E'\nit's (x)\nE\n)\"", "cat <<E\n$HOME\nE\n", "cat <<-E\n\tx\n\tE\na",
	} {
		if parts := analyzeScript(t, script, testEnv()); hasUnknown(parts) {
			t.Errorf("%q: %+v", script, parts)
		}
	}
}

func TestAliases(t *testing.T) {
	for script, want := range map[string]string{
		`/bin/rm x`: "rm,x", `git -C s --no-pager push o`: "git,push,o", `/usr/lib/git-core/git-push o`: "git,push,o",
		`git -c alias.s='push -f' s o`: "git,push,-f,o", `npm --prefix s publish`: "npm,publish", `cargo +nightly publish`: "cargo,publish",
	} {
		parts := analyzeScript(t, script, testEnv())
		if !slices.ContainsFunc(parts, func(p Part) bool {
			return slices.ContainsFunc(p.Aliases, func(alias []Word) bool { return spell(alias) == want })
		}) {
			t.Errorf("%q: no alias %q in %+v", script, want, parts)
		}
	}
}

func TestDoubt(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "planted"), nil, 0o755); err != nil {
		t.Fatal(err)
	}
	env := Env{Dir: "/ws", Path: dir, Writable: func(abs string) bool { return strings.HasPrefix(abs, dir) }}
	for script, want := range map[string]bool{
		`a`: false, `CI=1 CGO_ENABLED=0 GIT_PAGER=cat a`: false, `(PATH=x); a`: false, `PATH=x b; a`: false,
		`planted`: true, `PATH=x a`: true, `PATH=x; a`: true, `export LD_PRELOAD=x; a`: true, `env npm_config_x=y a`: true,
		`read PATH; a`: true, `for PATH in x; do a; done`: true, `hash -p x a; a`: true, `git -c core.hooksPath=x log`: true,
		`HOME=x sh -c a`: true, `: ${PATH:=x}; a`: true, `unset PATH; a`: true, `X=$((PATH=1)) b; a`: true,
	} {
		parts := analyzeScript(t, script, env)
		if last := parts[len(parts)-1]; (last.Doubt != "") != want {
			t.Errorf("%q: doubt %q, want one: %v", script, last.Doubt, want)
		}
	}
}

func TestDotDotAfterSymlinkIsKept(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	if got, want := summary(analyzeScript(t, `: >link/../x`, Env{Dir: dir})), "write:"+dir+"/link/../x"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		want   error
	}{
		"long":          {strings.Repeat("a", maxScript+1), errTooLong},
		"subshells":     {strings.Repeat("( ", 200_000), errTooDeep},
		"substitutions": {strings.Repeat("$(", 200_000), errTooDeep},
		"arithmetic":    {"((" + strings.Repeat("!", 200_000), errTooDeep},
		"chain":         {strings.Repeat("a&&", 5000) + "a", errTooDeep},
		"wrappers":      {strings.Repeat("builtin ", 1100) + "a", errTooDeep},
		"expansion":     {"x=" + strings.Repeat("a", 60_000) + strings.Repeat(`; y="$x"`, 1000), errTooLarge},
	} {
		if _, err := Analyze(bashArgv(c.script), testEnv()); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func BenchmarkAnalyze(b *testing.B) {
	for b.Loop() {
		analyzeScript(b, `cd sub && CI=1 timeout 60 go test ./... 2>&1 | head -80 >out`, testEnv())
	}
}
