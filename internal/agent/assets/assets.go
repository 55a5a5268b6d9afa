// Package assets finds what a team has written for Claude Code in its repository:
// instructions, rules, skills and subagents. All of it is text, and grants nothing.
//
// Make a [New] set for a conversation. [Set.Enter] returns what newly applies to a
// path: call it with the folder in which the agent starts, then with each file that it works on.
package assets

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	// MaxFile bounds each file, and maxTotal the instructions of one conversation, in bytes.
	MaxFile  = 128 << 10
	maxTotal = 512 << 10
	// maxRead bounds all that is read, skills and subagents too.
	maxRead = 16 << 20
	// maxEntries bounds what is looked at in each folder of rules, skills or subagents.
	maxEntries = 1000
)

// The kinds of [Source].
const (
	KindText     = "repository"
	KindSkill    = "skill"
	KindSubagent = "subagent"
	KindSettings = "settings"
)

// A Source is a file that was found. Its path is relative to the workspace, if it lies there.
type Source struct {
	Path, Kind string
	// Passed says that the model gets it, and Note what of it is left out, or why.
	Passed bool
	Note   string
}

// Config says where a set looks.
type Config struct {
	Workspace string
	// Home is the user's, whose own files are only reported.
	Home string
	// Read returns a file of the workspace, of at most [MaxFile] bytes, if the agent may read it.
	Read func(path string) ([]byte, error)
	// Found is told of each source.
	Found func(Source)
	// NoSkills is set for an agent that lacks the tool.
	NoSkills bool
}

// A Set is what one conversation has been given. It is safe for concurrent use.
type Set struct {
	config Config

	mu sync.Mutex
	// seen holds the files and folders that were looked at, and given the texts that were passed on.
	seen, given map[string]bool
	// size counts the bytes that were passed on, and bytesRead all.
	size, bytesRead int
	// waiting holds the rules whose paths have not come up yet.
	waiting []rule
	skills  []Skill
}

// New reads nothing yet.
func New(config Config) *Set {
	return &Set{config: config, seen: map[string]bool{}, given: map[string]bool{}}
}

// A Text is the content of a file of instructions.
type Text struct{ Path, Text string }

// Enter returns the instructions and skills that apply to an absolute path, and were not returned before.
// Only a folder has a final slash.
func (s *Set) Enter(target string) (texts []Text, skills []Skill) {
	dir, file := filepath.Split(target)
	dir, err := filepath.Rel(s.config.Workspace, dir)
	if err != nil || !filepath.IsLocal(dir) {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	known, at := len(s.skills), "."
	for name := range strings.SplitSeq("./"+dir, "/") {
		at = path.Join(at, name)
		if !s.seen[at+"/"] {
			s.seen[at+"/"] = true
			texts = append(texts, s.instructionsIn(at)...)
			s.findSkills(at)
		}
	}
	if file != "" {
		texts = append(texts, s.rulesFor(path.Join(dir, file))...)
	}
	return texts, slices.DeleteFunc(slices.Clone(s.skills[known:]), func(skill Skill) bool { return skill.UserOnly })
}

// read reports a file that exists and cannot be had. It returns each file only once.
func (s *Set) read(name, kind string) (data []byte, ok bool) {
	if s.seen[name] {
		return nil, false
	}
	s.seen[name] = true
	data, err := s.config.Read(filepath.Join(s.config.Workspace, name))
	s.bytesRead += len(data)
	if s.bytesRead > maxRead {
		err = fmt.Errorf("the repository's files for agents are over %d MiB together", maxRead>>20)
	}
	if err != nil && s.exists(name) {
		s.leaveOut(name, kind, err.Error())
	}
	return data, err == nil
}

func (s *Set) exists(name string) bool {
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.config.Workspace, name)
	}
	_, err := os.Lstat(name)
	return err == nil
}

func (s *Set) leaveOut(name, kind, why string) {
	s.config.Found(Source{Path: name, Kind: kind, Note: why})
}

// pass reports a file that the model gets, but for the parts that leftOut names.
func (s *Set) pass(name, kind string, leftOut []string) {
	source := Source{Path: name, Kind: kind, Passed: true}
	if len(leftOut) > 0 {
		source.Note = "without " + strings.Join(leftOut, ", ")
	}
	s.config.Found(source)
}

// markdownIn returns the Markdown files of a folder, and those up to depth folders beneath it.
// It follows the links that stay in the workspace.
func (s *Set) markdownIn(dir, kind string, depth int) (names []string) {
	if !s.exists(dir) {
		return nil
	}
	root, err := os.OpenRoot(s.config.Workspace)
	if err != nil {
		s.leaveOut(dir, kind, err.Error())
		return nil
	}
	defer root.Close()
	queue := []string{dir}
	for i := 0; i < len(queue); i++ {
		name := queue[i]
		if i == maxEntries {
			s.leaveOut(dir, kind, fmt.Sprintf("only its first %d entries were looked at", maxEntries))
			break
		}
		info, err := root.Stat(name)
		var entries []fs.DirEntry
		switch {
		case err != nil:
		case !info.IsDir() && path.Ext(name) == ".md":
			names = append(names, name)
		case info.IsDir() && strings.Count(name[len(dir):], "/") <= depth:
			entries, err = fs.ReadDir(root.FS(), name)
		}
		if err != nil {
			s.leaveOut(name, kind, err.Error())
		}
		for _, entry := range entries {
			queue = append(queue, path.Join(name, entry.Name()))
		}
	}
	return names
}

// ReportIgnored names what Claude Code would load by itself, and remit does not.
func (s *Set) ReportIgnored() {
	ignore := func(kind, why string, names ...string) {
		for _, name := range names {
			if s.exists(name) {
				s.leaveOut(name, kind, why)
			}
		}
	}
	ignore(KindSettings, "a repository's hooks, plugins and permissions are not used; the policy and the agent file decide",
		".claude/settings.json", ".claude/settings.local.json", ".claude/output-styles")
	ignore(KindSettings, "only the agent file's mcp_servers are started", ".mcp.json")
	const outside = "it lies outside the workspace"
	for dir := s.config.Workspace; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		ignore(KindText, outside, filepath.Join(dir, "CLAUDE.md"), filepath.Join(dir, "CLAUDE.local.md"))
		if dir != s.config.Home {
			ignore(KindText, outside, filepath.Join(dir, ".claude"))
		}
	}
	for _, name := range []string{"CLAUDE.md", "rules", "skills", "commands", "agents"} {
		ignore(KindText, "it is the user's own, outside the workspace", filepath.Join(s.config.Home, ".claude", name))
	}
}
