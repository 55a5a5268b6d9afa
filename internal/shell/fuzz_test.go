package shell

import (
	"math/rand/v2"
	"path"
	"strings"
	"testing"
)

// generate writes a script that ends, changes no file and starts only pa, pb,
// pf and wrappers. In the forms, § is a script, ¶ a word and ¤ a quoted script.
func generate(r *rand.Rand, depth int) string {
	pick := func(forms ...string) string { return forms[r.IntN(len(forms))] }
	form := pick("pa ¶ ¶", "pb ¶", "pf ¶", "$x ¶", "$y", `p\a ¶`, "{pa,k}", "x=pb", "x=pf", "y='pa  z'", "z=¶", "z+=¶",
		"export z=¶", "declare x=pb", "z=¶ pa \"$z\"", "cd sub", "cd none", "cd ~", "pushd sub", "popd", "set -- ¶ ¶", "shift",
		"timeout 9 pa ¶", "env A=1 nice -n 1 pb ¶", "env -C sub pa", "command pa ¶", "echo q | xargs pa", "unset z",
		"find . -name sub -exec pb {} \\;", "pa # c \\\npb\n:", "pa \\\n ¶", "pa <<E\n$(pb) `pf`\nE\n:", "bash <<'E'\npb 1\nE\n:",
		"((i++))", "read z <<<q", ": $((1/0))", "x=pf <none", "trap 'pb \"$z\"' EXIT")
	if depth > 0 && r.IntN(4) > 0 {
		form = pick("§; §", "§\n§", "§ && §", "§ || §", "{ §; } | { §; }", "( § )", "{ §; }", "! { §; }", "{ §; } & wait",
			"if §; then §; else §; fi", "if §; then §; fi", "for z in ¶ b; do §; done", "for k in 1 2; do § || break; §; done",
			"for k in 1 2; do § && continue; §; done", "while §; do §; break; done", "case ¶ in a) §;& b) §;; *) §;; esac",
			"fN() { §; }; fN ¶", "fN() { local x=pb; § || return; §; }; fN", "pa \"$( § )\"", ": <( § )", "eval ¤",
			"bash -c ¤ _ ¶", "{ §; } <none", "§ || exit")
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

func FuzzAnalyze(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		f.Add(generate(random, 2))
	}
	f.Add(`git -c alias.a=!b -C c a; xargs -i sh -c; env -S; declare -ai x=([1]=2); : ${x[1]:2:3} {a}>&-; let x=1; coproc a`)
	f.Fuzz(func(t *testing.T, script string) {
		parts, err := Analyze(bashArgv(script), testEnv())
		if (err == nil) == (len(parts) == 0) {
			t.Fatalf("%d parts with error %v", len(parts), err)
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
