package assets

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/frontmatter"
	"github.com/remit/remit/internal/base/yamlfile"
)

// A Skill is a text that the model loads when it needs it. A command in .claude/commands is one too.
type Skill struct {
	Name, Description, Path string
	// UserOnly is set if only a prompt can invoke it, with /NAME.
	UserOnly bool
	// declared is the name in its front matter.
	declared, body string
	arguments      []string
}

func (s *Set) findSkills(dir string) {
	for _, name := range s.markdownIn(path.Join(dir, ".claude/skills"), KindSkill, 1) {
		if path.Base(name) == "SKILL.md" {
			s.addSkill(name, path.Base(path.Dir(name)), dir)
		}
	}
	commands := path.Join(dir, ".claude/commands")
	for _, name := range s.markdownIn(commands, KindSkill, maxFolderDepth) {
		s.addSkill(name, strings.ReplaceAll(strings.TrimSuffix(name[len(commands)+1:], ".md"), "/", ":"), dir)
	}
}

func (s *Set) addSkill(file, name, dir string) {
	data, ok := s.read(file, KindSkill)
	if !ok {
		return
	}
	settings, body, err := frontmatter.Parse(data, file)
	if err != nil {
		s.leaveOut(file, KindSkill, err.Error())
		return
	}
	if slices.ContainsFunc(s.skills, func(other Skill) bool { return other.Name == name }) {
		name = dir + ":" + name
	}
	firstLine, _, _ := strings.Cut(body, "\n")
	about := cmp.Or(frontmatter.Text(settings, "description"), firstLine) + " " + frontmatter.Text(settings, "when_to_use")
	skill := Skill{
		Name: name, Path: file, Description: fmt.Sprintf("%.1536s", strings.Join(strings.Fields(about), " ")),
		UserOnly: strings.EqualFold(frontmatter.Text(settings, "disable-model-invocation"), "true"),
		declared: frontmatter.Text(settings, "name"), body: body,
		arguments: strings.Fields(strings.Join(frontmatter.List(settings, "arguments"), " ")),
	}
	s.skills = append(s.skills, skill)
	if s.config.NoSkills {
		s.leaveOut(file, KindSkill, "Skill is not among the agent's tools")
	} else if !skill.UserOnly {
		s.pass(file, KindSkill, unusedIn(settings, body))
	}
}

func unusedIn(settings yamlfile.Node, body string) (unused []string) {
	for _, key := range []string{"allowed-tools", "disallowed-tools", "hooks", "model", "effort", "context", "agent"} {
		if _, ok := settings.Peek(key); ok {
			unused = append(unused, fmt.Sprintf("the setting %q", key))
		}
	}
	if hasCommands(body) {
		unused = append(unused, "the output of its ! commands, which the model must run itself")
	}
	return unused
}

func hasCommands(body string) bool {
	return strings.Contains(body, "!`") || strings.Contains(body, "```!")
}

// Skill returns a skill's text with its arguments filled in. byUser says that a prompt or a subagent's file asks for it.
func (s *Set) Skill(name, args string, byUser bool) (Text, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.skills, func(skill Skill) bool { return skill.Name == name })
	if i < 0 {
		i = slices.IndexFunc(s.skills, func(skill Skill) bool { return skill.declared == name })
	}
	if i < 0 || name == "" || s.skills[i].UserOnly && !byUser {
		return Text{}, false
	}
	skill := s.skills[i]
	if skill.UserOnly || s.config.NoSkills {
		s.pass(skill.Path, KindSkill, nil)
	}
	return Text{skill.Path, skill.expand(args, s.config.Workspace)}, true
}

func (skill Skill) expand(args, workspace string) string {
	var pairs []string
	// A later word comes first, so that $10 is not read as $1.
	for i, word := range slices.Backward(strings.Fields(args)) {
		pairs = append(pairs, fmt.Sprintf("$ARGUMENTS[%d]", i), word, fmt.Sprint("$", i), word)
		if i < len(skill.arguments) {
			pairs = append(pairs, "$"+skill.arguments[i], word)
		}
	}
	text := skill.body
	if strings.Count(text, "$")*len(args) <= maxTotal {
		text = strings.NewReplacer(append(pairs, "$ARGUMENTS", args)...).Replace(text)
	}
	if text == skill.body && args != "" {
		text += "\n\nARGUMENTS: " + args
	}
	if hasCommands(skill.body) {
		text += "\n\nThe commands marked with ! have not been run: run those whose output you need."
	}
	dir := filepath.Join(workspace, path.Dir(skill.Path))
	return "Its folder is " + dir + "\n\n" + strings.NewReplacer("${CLAUDE_SKILL_DIR}", dir, "${CLAUDE_PROJECT_DIR}", workspace).Replace(text)
}

// Subagents returns the types in .claude/agents that parent can use, by name. Call it after [Set.Enter].
func (s *Set) Subagents(parent definition.Agent) map[string]definition.Agent {
	types := map[string]definition.Agent{}
	for _, file := range s.markdownIn(".claude/agents", KindSubagent, maxFolderDepth) {
		s.mu.Lock()
		data, ok := s.read(file, KindSubagent)
		s.mu.Unlock()
		if !ok {
			continue
		}
		t, name, skills, err := definition.ParseSubagent(data, file)
		_, own := parent.Subagents.Types[name]
		_, taken := types[name]
		switch {
		case err != nil:
			s.leaveOut(file, KindSubagent, err.Error())
		case !parent.Permits("Agent"):
			s.leaveOut(file, KindSubagent, "the agent may not start subagents")
		case own || taken:
			s.leaveOut(file, KindSubagent, "another subagent has the name "+name)
		default:
			types[name] = s.withSkills(t, skills)
			s.pass(file, KindSubagent, types[name].LeftOut)
		}
	}
	return types
}

func (s *Set) withSkills(t definition.Agent, skills []string) definition.Agent {
	for _, name := range skills {
		skill, ok := s.Skill(name, "", true)
		if ok && len(t.Instructions) < maxTotal {
			t.Instructions += "\n\nThe skill " + name + ":\n" + skill.Text
		} else {
			t.LeftOut = append(t.LeftOut, "the skill "+yamlfile.Quote(name))
		}
	}
	return t
}
