package assets

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit/remit/internal/agent/definition"
)

// FuzzRepository puts one text in every kind of file. Nothing outside the workspace may be read, and each file must be reported.
func FuzzRepository(f *testing.F) {
	f.Add("See @../outside.md, @~/outside.md and @.claude/rules/a.md#top\n```\n@AGENTS.md\n```", "a b")
	f.Add("---\nname: a\ndescription: Use when: x\npaths: src/{a,b}/**, [\narguments: [x, y]\nskills: a\ntools: Read, Bash(ls *)\n---\n$0 $x $ARGUMENTS[1] !`ls`", "src/a/b.go $1")
	home := f.TempDir()
	files := []string{"CLAUDE.md", ".claude/rules/a.md", ".claude/skills/a/SKILL.md", ".claude/commands/b.md", ".claude/agents/a.md"}
	f.Fuzz(func(t *testing.T, text, args string) {
		workspace := filepath.Join(home, "w")
		for _, name := range append(files, "../outside.md") {
			path := filepath.Join(workspace, name)
			_ = os.MkdirAll(filepath.Dir(path), 0o755) // A failure shows below.
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		found := map[string]bool{}
		s := New(Config{Workspace: workspace, Home: home, Found: func(s Source) { found[s.Path] = true }, Read: func(path string) ([]byte, error) {
			if !strings.HasPrefix(path, workspace+"/") {
				t.Errorf("it read %q", path)
			}
			return os.ReadFile(path)
		}})
		s.Enter(workspace + "/")
		s.Enter(workspace + "/src/a/b.go")
		for _, name := range []string{"a", "b"} {
			if skill, _ := s.Skill(name, args, true); len(skill.Text) > 2*maxTotal+len(args) {
				t.Errorf("the skill grew to %d bytes", len(skill.Text))
			}
		}
		s.Subagents(definition.Agent{Tools: []string{"Agent", "Read"}})
		for _, name := range files {
			waits := len(s.waiting) > 0 && s.waiting[0].name == name
			if !found[name] && !waits {
				t.Errorf("%s is not reported", name)
			}
		}
	})
}
