package assets

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/agent/frontmatter"
)

const (
	maxImportDepth = 5
	// maxFolderDepth bounds the subfolders of rules, commands and subagents, which links can make endless.
	maxFolderDepth = 5
)

// A rule applies to the files that its patterns match, which start at dir.
type rule struct {
	name, dir, text string
	patterns        []string
}

func (s *Set) instructionsIn(dir string) (texts []Text) {
	for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md", "CLAUDE.local.md"} {
		texts = append(texts, s.load(path.Join(dir, name), 0)...)
	}
	for _, name := range s.markdownIn(path.Join(dir, ".claude/rules"), KindText, maxFolderDepth) {
		data, ok := s.read(name, KindText)
		if !ok {
			continue
		}
		settings, body, err := frontmatter.Parse(data, name)
		if err != nil {
			s.leaveOut(name, KindText, err.Error())
			continue
		}
		if patterns := frontmatter.List(settings, "paths"); len(patterns) > 0 {
			s.waiting = append(s.waiting, rule{name, dir, body, patterns})
		} else {
			texts = append(texts, s.give(name, body, 0)...)
		}
	}
	return texts
}

func (s *Set) rulesFor(file string) (texts []Text) {
	s.waiting = slices.DeleteFunc(s.waiting, func(r rule) bool {
		applies := r.matches(file)
		if applies {
			texts = append(texts, s.give(r.name, r.text, 0)...)
		}
		return applies
	})
	return texts
}

// matches reads a pattern as git's ignore files do: one without a slash holds at any depth, and a folder for all in it.
func (r rule) matches(file string) bool {
	file, err := filepath.Rel(r.dir, file)
	return err == nil && filepath.IsLocal(file) && slices.ContainsFunc(r.patterns, func(pattern string) bool {
		const maxAlternatives = 8 // Matching takes time for each combination.
		if strings.Count(pattern, "{") > maxAlternatives {
			return true
		}
		pattern = strings.TrimSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = path.Join(".", pattern)
		return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
	})
}

func (s *Set) load(name string, depth int) []Text {
	data, ok := s.read(name, KindText)
	if !ok {
		return nil
	}
	if slices.Contains(data, 0) {
		s.leaveOut(name, KindText, "it is not text in UTF-8")
		return nil
	}
	return s.give(name, string(data), depth)
}

// give returns a text, and then those that it imports.
func (s *Set) give(name, text string, depth int) (texts []Text) {
	if s.size+len(text) > maxTotal {
		s.leaveOut(name, KindText, fmt.Sprintf("the repository's instructions are over %d KiB together", maxTotal>>10))
		return nil
	}
	s.pass(name, KindText, nil)
	if !s.given[text] { // AGENTS.md is often a link to CLAUDE.md.
		s.given[text] = true
		s.size += len(text)
		texts = append(texts, Text{name, text})
	}
	for _, written := range importsOf(text) {
		switch target := s.locate(written, path.Dir(name)); {
		case target == "" || s.seen[target]:
		case filepath.IsAbs(target):
			s.seen[target] = true
			s.leaveOut(target, KindText, name+" imports it, but it lies outside the workspace")
		case depth == maxImportDepth:
			s.leaveOut(target, KindText, fmt.Sprintf("it is imported more than %d deep", maxImportDepth))
		default:
			texts = append(texts, s.load(target, depth+1)...)
		}
	}
	return texts
}

// locate returns the file that an import names, or "" if there is none, as for the mention of a person.
func (s *Set) locate(written, dir string) string {
	written, _, _ = strings.Cut(written, "#")
	for _, target := range []string{written, strings.TrimRight(written, ".,;:!?)]*_")} {
		if rest, ok := strings.CutPrefix(target, "~/"); ok {
			target = filepath.Join(s.config.Home, rest)
		} else if !filepath.IsAbs(target) {
			target = filepath.Join(s.config.Workspace, dir, target)
		}
		if info, err := os.Lstat(target); err != nil || info.IsDir() {
			continue
		}
		if rel, err := filepath.Rel(s.config.Workspace, target); err == nil && filepath.IsLocal(rel) {
			return rel
		}
		return target
	}
	return ""
}

// importsOf returns each @path that stands outside code.
func importsOf(text string) (paths []string) {
	fenced := false
	for line := range strings.Lines(text) {
		if start := strings.TrimSpace(line); strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
			fenced = !fenced
		}
		// A backslash keeps a space in a path, and every second part between backticks is code.
		for i, part := range strings.Split(strings.ReplaceAll(line, `\ `, "\x00"), "`") {
			for word := range strings.FieldsSeq(part) {
				name, ok := strings.CutPrefix(strings.TrimLeft(word, "*_[("), "@")
				if ok && !fenced && i%2 == 0 {
					paths = append(paths, strings.ReplaceAll(name, "\x00", " "))
				}
			}
		}
	}
	return paths
}
