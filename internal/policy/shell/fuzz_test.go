package shell

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// generate writes a script that ends, writes only where it is and starts only pa, pb,
// pf and wrappers. In the forms, § is a script, ¶ a word and ¤ a quoted script.
func generate(r *rand.Rand, depth int) string {
	pick := func(forms ...string) string { return forms[r.IntN(len(forms))] }
	form := pick("pa ¶ ¶", "pb ¶", "pf ¶", "$x ¶", "$y", `p\a ¶`, "{pa,k}", "x=pb", "x=pf", "y='pa  z'", "z=¶", "z+=¶",
		"export z=¶", "declare x=pb", "z=¶ pa \"$z\"", "cd sub", "cd none", "cd ~", "pushd sub", "popd", "set -- ¶ ¶", "shift",
		"timeout 9 pa ¶", "env A=1 nice -n 1 pb ¶", "env -C sub pa", "command pa ¶", "echo q | xargs pa", "unset z",
		"find . -name sub -exec pb {} \\;", "pa # c \\\npb\n:", "pa \\\n ¶", "pa <<E\n$(pb) `pf`\nE\n:", "bash <<'E'\npb 1\nE\n:",
		"((i++))", "read z <<<q", ": $((1/0))", "x=pf <none", "pa >o¶", ": 2>>o$y", "exec 7<>o¶", "trap 'pb \"$z\"' EXIT")
	if depth > 0 && r.IntN(4) > 0 {
		form = pick("§; §", "§\n§", "§ && §", "§ || §", "{ §; } | { §; }", "( § )", "{ §; }", "! { §; }", "{ §; } & wait",
			"if §; then §; else §; fi", "if §; then §; fi", "for z in ¶ b; do §; done", "for k in 1 2; do § || break; §; done",
			"for k in 1 2; do § && continue; §; done", "while §; do §; break; done", "case ¶ in a) §;& b) §;; *) §;; esac",
			"fN() { §; }; fN ¶", "fN() { local x=pb; § || return; §; }; fN", "pa \"$( § )\"", ": <( § )", "eval ¤",
			"bash -c ¤ _ ¶", "{ §; } <none", "{ §; } 3>|o¶", "§ || exit")
	}
	var out strings.Builder
	for _, c := range form {
		switch c {
		case '§':
			out.WriteString(generate(r, depth-1))
		case '¤':
			out.WriteString("'" + strings.ReplaceAll("x=pa y=pb; "+generate(r, depth-1), "'", `'\''`) + "'")
		case '¶':
			out.WriteString(pick("a", "'b c'", `"d\$\e"`, `f\ g`, `$'\x68\t'`, "$x", `"$y"`, "$y", "k$y", "$z", `"$z"`, `"$@"`, "$1", `""`,
				"s*", "s[u]b", "{m,n}o", "{1..2}", "~/p", "a=~", "${z:-q}", "${z:=r}", "$((i+1))", "$(pb)", "`pb u`", "a#b", `"$PWD"`, `\\`))
		case 'N':
			out.WriteByte(byte('0' + depth))
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}

// lostFrom returns a plainly named command or written file that the script's
// syntax holds, wherever it stands, and that parts neither list nor leave in doubt.
func lostFrom(script string, parts []Part) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	// Bash and the parser differ on a carriage return, and on a continued comment.
	if err != nil || hasUnknown(parts) || strings.Contains(script, "\r") || strings.Contains(script, "#") && strings.Contains(script, "\\\n") {
		return ""
	}
	lacks := func(word *syntax.Word, is func(Part, string) bool) bool {
		name := word.Lit()
		return syntax.ValidName(name) && !slices.ContainsFunc(parts, func(p Part) bool { return is(p, name) })
	}
	for n := range syntax.Preorder(file) {
		switch n := n.(type) {
		case *syntax.CallExpr:
			if len(n.Args) > 0 && lacks(n.Args[0], func(p Part, name string) bool { return p.Kind == Command && p.Argv[0].Text == name }) {
				return n.Args[0].Lit()
			}
		case *syntax.Redirect:
			if strings.Contains(n.Op.String(), ">") && lacks(n.Word, func(p Part, name string) bool { return p.Kind == Write && (p.Path == "" || path.Base(p.Path) == name) }) {
				return ">" + n.Word.Lit()
			}
		}
	}
	return ""
}

func FuzzAnalyze(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		f.Add(generate(random, 2))
	}
	f.Add(`git -c alias.a=!b -C c a; xargs -i sh -c; env -S; declare -ai x=([1]=2); : ${x[1]:2:3} {a}>&-; let x=1; coproc a`)
	f.Add("f() { a >b; } 2>c; case $(d) in $(e)) ;; esac; x=([0]=$(g)); : ${x:-$(h)} ${x/$(i)/$(j)} <<E\n$(k &>l)\nE\n[[ $(m) =~ $(n) ]]; exit; o >&p")
	f.Fuzz(func(t *testing.T, script string) {
		parts, err := Analyze(bashArgv(script), testEnv())
		if (err == nil) == (len(parts) == 0) {
			t.Fatalf("%d parts with error %v", len(parts), err)
		}
		if lost := lostFrom(script, parts); err == nil && lost != "" {
			t.Fatalf("%q: %q is not among %s", script, lost, summary(parts))
		}
		for _, p := range parts {
			switch {
			case p.Kind == Command && (len(p.Argv) == 0 || p.Argv[0].Open),
				p.Kind == Unknown && p.Doubt == "",
				p.Harmless && p.Doubt != "",
				p.Kind != Connect && p.Path != "" && !path.IsAbs(p.Path):
				t.Fatalf("malformed part %+v", p)
			}
		}
	})
}
