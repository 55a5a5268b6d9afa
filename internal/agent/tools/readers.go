package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
)

const (
	maxLineShown = 2000
	// maxListed bounds the bytes of a reader's result, below [maxShown].
	maxListed = 28_000
)

// ReaderSpecs returns the tools that [Set.Read] runs, for a runtime that has none of its own.
func ReaderSpecs() []Spec {
	const search = `"pattern": {"type": "string"}, "path": {"type": "string", "description": "Where to start; the shell's directory by default"}`
	const skips = " It skips .git and node_modules, unless it starts inside them."
	return []Spec{{
		Name: "read", Alias: "Read", Parallel: true, Description: "Read a text file, with numbered lines. A relative path starts at the shell's directory.",
		Schema: schema(`"file_path"`, `"file_path": {"type": "string"},
			"offset": {"type": "number", "description": "The first line, from 1"}, "limit": {"type": "number", "description": "How many lines"}`),
	}, {
		Name: "glob", Alias: "Glob", Parallel: true, Description: "List the files that match a pattern such as src/**/*.ts." + skips,
		Schema: schema(`"pattern"`, search),
	}, {
		Name: "grep", Alias: "Grep", Parallel: true, Description: "List the lines that match a regular expression, in RE2's syntax." + skips,
		Schema: schema(`"pattern"`, search+`, "glob": {"type": "string", "description": "Only files whose name or path matches, such as *.go"},
			"-i": {"type": "boolean", "description": "Ignore case"}`),
	}}
}

// A readerInput is the input of Read, Glob or Grep.
type readerInput struct {
	// Start is where the rules were told that it starts.
	Start         string
	Pattern, Glob string
	Offset, Limit number
	IgnoreCase    boolean `json:"-i"`
}

// FromDir makes the path in a reader's input start at the shell's directory, as that of an edit does.
// Call it once, so that the path that is permitted is the one that is read. It leaves faults to [Set.Permit].
func (s *Set) FromDir(tool string, input json.RawMessage) json.RawMessage {
	key := "path"
	if tool == "Read" {
		key = "file_path"
	}
	var fields jsonObject
	if json.Unmarshal(input, &fields) != nil || fields == nil || tool == "Read" && fields.text(key) == "" {
		return input
	}
	path, err := absolute(key, cmp.Or(fields.text(key), "."), s.Dir())
	if err != nil {
		return input
	}
	fields.set(key, filepath.Clean(path))
	input, _ = json.Marshal(fields) // Each part has been parsed.
	return input
}

// Read runs a call of Read, Glob or Grep that [Set.Permit] has let through, in a sandbox that can change nothing.
func (s *Set) Read(ctx context.Context, tool string, input json.RawMessage) (text string, isError bool) {
	var in readerInput
	permitted, err := Native(tool, input, s.config.Gate.Dir)
	if err != nil {
		return notRun(err), true
	}
	if err := decode(input, &in); err != nil {
		return notRun(err), true
	}
	in.Start = permitted.Tool.Subject
	stdin, err := json.Marshal(in)
	if err != nil {
		return notRun(err), true
	}
	out := new(output)
	rec, err := s.runReader(ctx, []string{action.Self, "tool", tool}, stdin, out, out)
	if err == nil && rec.Outcome == record.Succeeded {
		return out.take(maxShown).String(), false
	}
	return out.conclude(rec, err).String(), true
}

// ReadWhole is [Set.Read] for a program, which wants the very text of a file.
func (s *Set) ReadWhole(ctx context.Context, input json.RawMessage) (string, error) {
	permitted, err := Native("Read", input, s.config.Gate.Dir)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	failure := new(output)
	rec, err := s.runReader(ctx, []string{"head", "-c", fmt.Sprint(maxFile + 1), "--", permitted.Tool.Subject}, nil, &text, failure)
	switch {
	case err != nil || rec.Outcome != record.Succeeded:
		return "", errors.New(failure.conclude(rec, err).String())
	case text.Len() > maxFile || !utf8.ValidString(text.String()):
		return "", fmt.Errorf("the file is over %d MiB, or is not text in UTF-8: use a shell command", maxFile>>20)
	}
	return text.String(), nil
}

func (s *Set) runReader(ctx context.Context, argv []string, stdin []byte, stdout, stderr io.Writer) (*record.Record, error) {
	streams := s.streams("", nil)
	streams.Stdin, streams.Stdout, streams.Stderr = bytes.NewReader(stdin), stdout, stderr
	setup := &streams.Setup
	setup.Own, setup.Bare, setup.ReadOnly = "the agent's runtime", true, true
	ctx, cancel := context.WithTimeout(ctx, defaultTimeout)
	defer cancel()
	return s.config.Gate.Run(ctx, action.Action{Argv: argv}, streams)
}

func serveReader(tool string, input []byte) (string, error) {
	var in readerInput
	if err := decode(input, &in); err != nil {
		return "", err
	}
	var list listing
	var err error
	switch tool {
	case "Read":
		err = in.read(&list)
	case "Glob":
		_, pattern := doublestar.SplitPattern(in.Pattern)
		err = walk(in.Start, pattern, list.add)
	default:
		err = in.grep(&list)
	}
	return cmp.Or(strings.TrimSuffix(list.String(), "\n"), "(nothing)"), err
}

// A listing takes lines until it is full.
type listing struct{ strings.Builder }

func (l *listing) add(line string) (more bool) {
	line = fmt.Sprintf("%.*s\n", maxLineShown, strings.TrimRight(line, "\r\n"))
	if l.Len()+len(line) > maxListed {
		l.WriteString("[there is more: narrow the search, or read on from an offset]")
		return false
	}
	l.WriteString(line)
	return true
}

func readText(file string) ([]string, error) {
	data, err := readFile(file)
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s is not text: look at it with a shell command", file)
	}
	if len(data) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(data), "\n"), "\n"), err
}

func (in readerInput) read(list *listing) error {
	lines, err := readText(in.Start)
	first := max(int(in.Offset), 1)
	for n := first; n <= len(lines) && (in.Limit <= 0 || n-first < int(in.Limit)); n++ {
		if !list.add(fmt.Sprintf("%d\t%s", n, lines[n-1])) {
			break
		}
	}
	return err
}

func (in readerInput) grep(list *listing) error {
	if in.IgnoreCase {
		in.Pattern = "(?i)" + in.Pattern
	}
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return err
	}
	return walk(in.Start, path.Join("**", cmp.Or(in.Glob, "*")), func(file string) bool {
		lines, _ := readText(file) // What is hidden, huge or binary holds no lines.
		for i, line := range lines {
			if pattern.MatchString(line) && !list.add(fmt.Sprintf("%s:%d:%s", file, i+1, line)) {
				return false
			}
		}
		return true
	})
}

// walk visits the files beneath start that match pattern, or start itself if it is a file.
func walk(start, pattern string, visit func(file string) (more bool)) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a valid pattern", pattern)
	}
	start, err := filepath.EvalSymlinks(start)
	if err != nil {
		return err
	}
	return filepath.WalkDir(start, func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(strings.TrimPrefix(file, start), "/")
		switch {
		case err != nil && file == start:
			return err
		case err != nil, name != "" && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.Type().IsRegular() && (name == "" || doublestar.MatchUnvalidated(pattern, name)) && !visit(file):
			return fs.SkipAll
		}
		return nil
	})
}
