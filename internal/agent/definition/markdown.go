package definition

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/agent/frontmatter"
	"github.com/remit/remit/internal/base/yamlfile"
)

// Claude Code keeps a subagent in Markdown: its settings are the front matter, and the text is its instructions.

func isMarkdown(path string) bool {
	return slices.Contains([]string{".md", ".markdown"}, strings.ToLower(filepath.Ext(path)))
}

var lateFrontMatter = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\\A(?:(?:```.*|(?s:<!--.*?-->))\\s*)+---[ \\t]*\\n[\\w-]+:")
})

// cliOnly are the settings of such a file that remit has no counterpart of.
var cliOnly = []string{"hooks", "memory", "effort", "background", "initial_prompt"}

// ParseSubagent reads a repository's subagent type, and returns its name and the skills that it starts with.
// It takes only the settings that grant nothing, and names the others in [Agent.LeftOut].
func ParseSubagent(data []byte, path string) (t Agent, name string, skills []string, err error) {
	settings, body, err := frontmatter.Parse(data, path)
	if err != nil {
		return t, "", nil, err
	}
	name = cmp.Or(frontmatter.Text(settings, "name"), strings.TrimSuffix(filepath.Base(path), ".md"))
	if !isName(name) {
		return t, "", nil, fmt.Errorf("%s cannot name a subagent; %s", yamlfile.Quote(name), nameRule)
	}
	if frontmatter.Text(settings, "description") == "" {
		return t, "", nil, fmt.Errorf("%s has no description in its front matter; add one", path)
	}
	t = Agent{Instructions: body, RepositoryFile: path}
	r := reader{typeName: name, places: map[place]yamlfile.Node{}}
	err = r.frontMatter(&t, settings, func(key string) bool {
		return slices.Contains([]string{"description", "model", "max_turns", "isolation", "permission_mode"}, key)
	})
	if f := cmp.Or(t.checkSizes(), t.checkValues()); err == nil && f != nil {
		err = r.locate(f)
	}
	return t, name, frontmatter.List(settings, "skills"), err
}

// markdown reads an agent file, whose front matter may also hold remit's own settings.
func (r reader) markdown(a *Agent, data []byte, name string) error {
	settings, body, err := frontmatter.Parse(data, name)
	if err != nil {
		return err
	}
	// As text, they would restrict nothing.
	if entries, _ := settings.Entries(); len(entries) == 0 && lateFrontMatter().MatchString(body) {
		return fmt.Errorf("%s has a code fence or a comment before its front matter; remove that, so that --- is the first line", name)
	}
	if err := r.frontMatter(a, settings, func(key string) bool { return !slices.Contains(cliOnly, key) }); err != nil {
		return err
	}
	if skills := frontmatter.List(settings, "skills"); len(skills) > 0 {
		body += fmt.Sprintf("\n\nBefore you start, load the skills %q.", skills)
	}
	a.Instructions = strings.TrimSpace(a.Instructions + "\n\n" + body)
	return nil
}

func (r reader) frontMatter(a *Agent, settings yamlfile.Node, takes func(key string) bool) error {
	entries, err := settings.Entries()
	if err != nil {
		return err
	}
	for _, n := range entries {
		key := strings.TrimPrefix(SnakeCase(strings.ReplaceAll(n.Key(), "-", "_")), "allowed_")
		text, _ := n.Line() // Only a single value is compared.
		text = strings.ToLower(text)
		r.places[place{r.typeName, key}] = n
		switch {
		case key == "name", key == "color", key == "skills", key == "model" && text == "inherit":
		case key == "tools" && text == "*", key == "permission_mode" && text == ModeDefault:
		case key == "tools" || key == "disallowed_tools":
			knownTools(a, key, frontmatter.List(settings, n.Key()))
		case !takes(key), key == "permission_mode" && text != ModePlan, key == "mcp_servers" && n.IsList():
			a.LeftOut = append(a.LeftOut, "the setting "+yamlfile.Quote(n.Key()))
		default:
			err = r.set(a, key, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// knownTools leaves out the tools that only Claude Code has. A denial that it cannot follow takes the whole tool away.
func knownTools(a *Agent, key string, entries []string) {
	known := []string{}
	for _, entry := range entries {
		whole, _, _ := strings.Cut(entry, "(")
		tools, err := readTools(yamlfile.Argument(key, entry), key != "tools")
		if err != nil && key == "disallowed_tools" {
			tools, err = readTools(yamlfile.Argument(key, whole), true)
		}
		if err != nil {
			a.LeftOut = append(a.LeftOut, fmt.Sprintf("%s in %s", yamlfile.Quote(entry), key))
		}
		known = append(known, tools...)
	}
	if key == "tools" {
		a.Tools = known
	} else {
		a.DisallowedTools = append(a.DisallowedTools, known...)
	}
}
