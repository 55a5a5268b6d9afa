package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

// A prefix holds the alternatives for each of a command's first words.
type prefix struct {
	words  [][]string
	effect effect
}

func (p prefix) matches(argv []string) bool {
	for i, alternatives := range p.words {
		if i >= len(argv) || !slices.Contains(alternatives, argv[i]) {
			return false
		}
	}
	return true
}

type codex struct {
	*draft
	prefixes []prefix
}

// importCodex evaluates Codex's rule files. The strictest match wins.
func importCodex(d *draft, files []File) error {
	d.note(Implicit, "", "in Codex an allowed command runs outside the sandbox; here it stays inside, so give its rule needs for the hosts and paths it uses")
	d.note(Implicit, "", "Codex leaves an unmatched command to its approval policy and its list of safe commands; here it asks")
	c := &codex{draft: d}
	for _, f := range files {
		err := evaluate(f, map[string]builtin{"prefix_rule": c.prefixRule, "network_rule": c.networkRule, "host_executable": c.hostExecutable})
		if err != nil {
			return err
		}
	}
	d.strictestWins()
	for i, e := range d.examples {
		for _, p := range c.prefixes {
			if p.matches(e.argv) {
				d.examples[i].expect = max(d.examples[i].expect, p.effect)
			}
		}
		if d.examples[i].expect == unset {
			d.examples[i].expect = d.fallback
		}
	}
	return nil
}

func (c *codex) prefixRule(source string, args starlark.Tuple, named []starlark.Tuple) error {
	var pattern, match, notMatch *starlark.List
	decision, reason := "allow", ""
	err := starlark.UnpackArgs("prefix_rule", args, named,
		"pattern", &pattern, "decision??", &decision, "match??", &match, "not_match??", &notMatch, "justification??", &reason)
	if err != nil {
		return err
	}
	var p prefix
	p.effect, err = effectNamed("prefix_rule", decision, "allow", "prompt", "forbidden")
	if err != nil {
		return err
	}
	if pattern.Len() == 0 || pattern.Len() > maxDepth {
		return fmt.Errorf("the pattern has %d words: give it 1 to %d", pattern.Len(), maxDepth)
	}
	patterns := []string{""}
	var shown []string
	for element := range pattern.Elements() {
		alternatives, err := wordsOf(element)
		if err != nil {
			return err
		}
		if len(c.rules)+len(patterns)*len(alternatives) > maxRules {
			return fmt.Errorf("the policy would pass the limit of %d rules: use fewer alternatives", maxRules)
		}
		var quoted []string
		for _, word := range alternatives {
			quoted = append(quoted, quoteWord(word)+" ")
		}
		p.words, patterns = append(p.words, alternatives), join(patterns, quoted)
		shown = append(shown, strings.Join(alternatives, "|"))
	}
	c.prefixes = append(c.prefixes, p)
	c.add(origin{source, strings.Join(shown, " "), p.effect, reason}, run, join(patterns, []string{"*"})...)
	return errors.Join(c.addExamples(source, p, match, true), c.addExamples(source, p, notMatch, false))
}

// wordsOf reads a string, or a list of some.
func wordsOf(value starlark.Value) ([]string, error) {
	elements := []starlark.Value{value}
	if list, ok := value.(*starlark.List); ok && list.Len() > 0 {
		elements = slices.Collect(list.Elements())
	}
	var words []string
	for _, element := range elements {
		word, ok := starlark.AsString(element)
		if !ok || !utf8.ValidString(word) || len(word) > 4096 {
			return nil, fmt.Errorf("this %s is not a word: write a string of up to 4096 bytes, or a list of some", element.Type())
		}
		words = append(words, word)
	}
	return words, nil
}

// addExamples refuses a wrong example, as Codex does.
func (c *codex) addExamples(source string, p prefix, examples *starlark.List, match bool) error {
	if examples == nil {
		return nil
	}
	for value := range examples.Elements() {
		argv, err := wordsOf(value)
		if err != nil {
			return err
		}
		if text, ok := starlark.AsString(value); ok {
			var stopped string
			argv, stopped = splitWords(text)
			if stopped != "" || len(argv) == 0 {
				c.note(Dropped, source, "the example %s is not plain words", text)
				continue
			}
		}
		// Codex also matches an absolute path by its last element.
		if p.matches(argv) != match && !strings.HasPrefix(argv[0], "/") {
			return fmt.Errorf("the example %s contradicts its rule: correct one of them", value)
		}
		c.examples = append(c.examples, example{source: source, argv: argv})
		if len(c.examples) > maxRules {
			return fmt.Errorf("the examples are over the limit of %d: remove some", maxRules)
		}
	}
	return nil
}

func (c *codex) networkRule(source string, args starlark.Tuple, named []starlark.Tuple) error {
	var host, protocol, decision, reason string
	err := starlark.UnpackArgs("network_rule", args, named, "host", &host, "protocol", &protocol, "decision", &decision, "justification??", &reason)
	if err != nil {
		return err
	}
	e, err := effectNamed("network_rule", strings.Replace(decision, "deny", "forbidden", 1), "allow", "prompt", "forbidden")
	if err != nil {
		return err
	}
	o := origin{source, protocol + " to " + host, e, reason}
	if e == allow {
		c.noteRule(Dropped, o, "remit opens a host for every protocol; list it in sandbox.hosts if that will do")
		return nil
	}
	c.noteRule(Widened, o, "it becomes a fetch rule for every protocol; commands reach only what sandbox.hosts lists")
	c.carry(o, fetch, hostPatterns(host))
	return nil
}

func (c *codex) hostExecutable(source string, args starlark.Tuple, named []starlark.Tuple) error {
	var name string
	var paths *starlark.List
	if err := starlark.UnpackArgs("host_executable", args, named, "name", &name, "paths", &paths); err != nil {
		return err
	}
	c.note(Dropped, source, "host_executable %s: remit decides for itself which paths stand for a program", name)
	return nil
}
