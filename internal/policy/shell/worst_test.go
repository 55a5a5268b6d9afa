package shell

import (
	"fmt"
	"strings"
	"testing"
)

// filled repeats a piece after head up to the size limit, with § as a counter.
func filled(head, piece string) string {
	var b strings.Builder
	b.WriteString(head)
	for i := 0; b.Len() < maxScript-len(piece)-64; i++ {
		b.WriteString(strings.ReplaceAll(piece, "§", fmt.Sprint(i)))
	}
	return b.String()
}

func BenchmarkWorstScripts(b *testing.B) {
	names := ""
	for i := range 240 {
		names += fmt.Sprintf("v%d=1; f%d(){ :; }\n", i, i)
	}
	const forks = "true && a=1; true && b=1; true && c=1\n"
	for _, c := range []struct{ name, head, piece string }{
		{"commands", "", "a;"},
		{"distinct", "", "p§ x\n"},
		{"words", "echo", " a"},
		{"assignments", names, "x=§\n"},
		{"prefixes", names, "x=§ "},
		{"states", names + forks, "ls\n"},
		{"forks", "", "a && x=§ || y=§\n"},
		{"fewWorlds", forks, "a;"},
		{"cd", "", "cd d§\n"},
		{"pushd", "", "pushd /a &&\n:\n"},
		{"dots", "", "echo >" + strings.Repeat("a/../", 500) + "§\n"},
		{"redirects", "", "echo >f§\n"},
		{"braces", "", "echo {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}\n"},
		{"braceBomb", "", "echo {1..255}{1..255} "},
		{"braceTail", "echo {1..255}", "''"},
		{"nesting", "", "$("},
		{"pipes", "a", "|a"},
		{"evals", "", "eval "},
		{"wrappers", "", "env "},
		{"traps", "", "trap a§ 0\n"},
		{"comments", "", "a #\\\n"},
		{"arguments", "set -- " + strings.Repeat("a ", 100000) + "\n", ": \"$@\"\n"},
		{"heldArguments", "set -- " + strings.Repeat("a ", 100000) + "\n", ":\n"},
		{"find", "find", " \"$x\" -a"},
		{"git", "git", " -C a"},
		{"loops", "for a in {1..250}; do for b in $x; do " + strings.Repeat("ls $a;", 5000) + " done; done\n", "#"},
		{"arithmetic", "a=b+b+b+b+b+b+b+b b=c+c+c+c+c+c+c+c c=d+d+d+d+d+d+d+d d=e+e+e+e+e+e+e+e e=1\n", "((a))\n"},
		{"splitting", "x='" + strings.Repeat("a ", 30000) + "'\n", ": $x\n"},
		{"document", "cat <<E\n", "line $x\n"},
	} {
		script := filled(c.head, c.piece)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				parts, _ := Analyze([]string{"bash", "-c", script}, Env{Dir: "/w", Path: "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"})
				b.ReportMetric(float64(len(parts)), "parts")
			}
		})
	}
}
