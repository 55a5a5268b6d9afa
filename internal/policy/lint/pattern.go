package lint

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/policy"
)

// unmatchable finds shell syntax in a pattern, which sees only a program's words.
func unmatchable(r policy.Rule) *Finding {
	words := r.Words()
	if len(words) == 0 {
		return nil
	}
	// An ask or deny also sees a command as it is written.
	allows := r.Effect == record.Allow
	if name, _, ok := strings.Cut(words[0], "="); ok && allows && syntax.ValidName(name) {
		return about(r, NeverMatches, "starts with an assignment, which is not among a command's words", "start with the program")
	}
	if strings.Contains(words[0], "(") {
		return about(r, NeverMatches, "has a bracket in the program's name", `write the command alone, as in "npm test *"`)
	}
	if strings.ContainsAny(r.Pattern, `"'\`) {
		return nil // Quoted syntax is an ordinary argument.
	}
	for _, word := range words {
		rest := strings.TrimLeft(word, "0123456789&")
		switch {
		case strings.HasPrefix(rest, ">"), strings.HasPrefix(rest, "<"):
			return about(r, NeverMatches, "holds a redirect, which is not among a command's words", "remove it, and write an edit or read rule for the file, or a script rule for the text")
		case strings.Contains(word, "&&"), strings.HasSuffix(word, ";"):
			return about(r, NeverMatches, "joins commands, which are judged one by one", "write a rule for each command")
		case allows && strings.HasPrefix(word, "$") && !strings.HasPrefix(word+"/", "$HOME/"):
			return about(r, NeverMatches, "holds a variable or substitution, which a pattern does not expand", "write the value, or *")
		}
	}
	stem, starred := strings.CutSuffix(words[len(words)-1], "*")
	if allows && starred && !r.Exact && stem != "" && strings.Trim(stem, "abcdefghijklmnopqrstuvwxyz") == "" {
		return about(r, NeverMatches, "covers no further arguments, since an allow's * stays within its word", "put a space before the *, or add exact: true")
	}
	return nil
}

// needless finds an allow for what needs none, unless it is an exception to an earlier rule.
func (x *index) needless(i int) *Finding {
	r := x.Rules[i]
	if r.Kind != policy.Run || r.Effect != record.Allow {
		return nil
	}
	var f *Finding
	program := x.pieces[i][0]
	switch program {
	case "timeout", "nice", "time", "nohup", "env", "command", "stdbuf":
		if len(x.pieces[i]) > 1 {
			f = about(r, Needless, "is more than it takes, since "+program+" needs no rule", "write the rule for the command that it starts")
		}
	case "true", "false", ":", "test", "[", "set", "read", "cd", "pwd", "echo", "printf":
		f = about(r, Needless, "allows nothing, since "+program+" needs no rule", "remove it")
	}
	if f == nil {
		return nil
	}
	for j, earlier := range x.Rules[:i] {
		if earlier.Kind == policy.Run && earlier.Effect != record.Allow && !diverge(x.pieces[j], x.pieces[i]) {
			return nil
		}
	}
	return f
}

// tooBroad finds an allow that reads like one permission and grants them all.
func tooBroad(r policy.Rule) *Finding {
	if r.Effect != record.Allow {
		return nil
	}
	if r.Kind != policy.Run {
		if r.Pattern == "*" && (r.Kind == policy.Fetch || r.Kind == policy.Tool) || r.Pattern == "/**" || r.Pattern == "~/**" {
			return about(r, TooBroad, "covers nearly everything of its kind", "name what is needed")
		}
		return nil
	}
	words := r.Words()
	if words[0] == "*" {
		return about(r, TooBroad, "covers every program", "name the program, or write default: allow if you mean that")
	}
	program, args := strings.TrimRight(path.Base(words[0]), "0123456789.*"), words[1:]
	open, runs := codeArguments(program)
	wild := slices.Index(args, "*")
	if runs && wild >= 0 {
		fixed := strings.Join(args[:wild], " ")
		if fixed == "" || wild == len(args)-1 && slices.Contains(open, fixed) {
			return about(r, TooBroad, "lets "+program+" run any code, which no rule sees", "name the script, package or subcommand, or write decision: ask")
		}
	}
	return nil
}

// codeArguments reports whether program runs code that its arguments choose, and
// returns the arguments that still leave the choice open.
func codeArguments(program string) (args []string, runs bool) {
	switch program {
	case "sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh":
		return []string{"-c", "-lc", "-e", "-x"}, true
	case "python", "pypy":
		return []string{"-c", "-m", "-u"}, true
	case "node", "deno", "bun", "ruby", "perl", "php", "lua", "Rscript", "tsx", "ts-node":
		return []string{"-e", "-p", "-r", "--eval", "eval", "run", "x"}, true
	case "npx", "pnpx", "bunx", "uvx", "pipx":
		return []string{"-y", "--yes", "run"}, true
	case "npm", "pnpm", "yarn":
		return []string{"exec", "x", "dlx"}, true
	case "uv", "poetry", "pipenv", "bundle", "go", "docker", "podman":
		return []string{"run", "exec", "tool run"}, true
	case "git":
		return []string{"-c", "-C"}, true
	case "xargs", "eval", "exec", "source", "sudo", "doas", "ssh", "awk", "gawk", "watch", "parallel", "busybox", "cargo":
		return nil, true
	}
	return nil, false
}
