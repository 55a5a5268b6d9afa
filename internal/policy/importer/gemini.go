package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A geminiRule is a [[rule]] table. Each field of type any is a string or a list of some.
type geminiRule struct {
	ToolName, CommandPrefix        any
	Decision                       string
	Priority                       *int
	CommandRegex, ArgsPattern      string
	MCPName, Subagent, DenyMessage string
	SnakeDenyMessage               string `toml:"deny_message"`
	ToolAnnotations                map[string]bool
	Modes                          []string
	Interactive                    *bool
	AllowRedirection               bool
	SnakeAllowRedirection          bool `toml:"allow_redirection"`
	Name, Description              string
	source                         string
	tier                           int
}

// importGemini orders Gemini CLI's rules by tier and priority. Among equals the first loaded wins.
func importGemini(d *draft, files []File) error {
	d.note(Implicit, "", "Gemini CLI's built-in rules allow its read-only tools and some safe commands; here whatever no rule matches asks")
	d.note(Implicit, "", "Gemini CLI asks before an allowed command redirects; here a redirect is an edit of its target, whatever allowRedirection says")
	d.add(origin{text: "Gemini CLI asks before an edit or a redirect", effect: ask}, edit, "/**")
	var rules []geminiRule
	for _, f := range files {
		loaded, err := parseGemini(d, f)
		if err != nil {
			return err
		}
		rules = append(rules, loaded...)
	}
	slices.Reverse(rules)
	slices.SortStableFunc(rules, func(a, b geminiRule) int { return cmp.Or(a.tier-b.tier, *a.Priority-*b.Priority) })
	for _, r := range rules {
		if err := r.addTo(d); err != nil {
			return err
		}
	}
	return nil
}

func parseGemini(d *draft, f File) ([]geminiRule, error) {
	var file struct {
		Rule          []geminiRule
		SafetyChecker []any `toml:"safety_checker"`
	}
	err := toml.NewDecoder(bytes.NewReader(f.Data)).DisallowUnknownFields().Decode(&file)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("%s:%d: %s is not a key of a Gemini policy: correct or remove it", f.Name, line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return nil, fmt.Errorf("%s:%d: not a valid Gemini policy: %w", f.Name, line, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a valid Gemini policy: %w", f.Name, err)
	}
	if len(file.SafetyChecker) > 0 {
		d.note(Dropped, f.Name, "safety_checker: remit runs no checkers")
	}
	sources := ruleSources(f)
	for i := range file.Rule {
		r := &file.Rule[i]
		r.source, r.tier = f.Name, geminiTier(f.Name, d.home)
		if len(sources) == len(file.Rule) {
			r.source = sources[i]
		}
		if r.Priority == nil || *r.Priority < 0 || *r.Priority > 999 {
			return nil, fmt.Errorf("%s: the rule has no valid priority: give it one from 0 to 999", r.source)
		}
	}
	return file.Rule, nil
}

// ruleSources returns the place of each [[rule]].
func ruleSources(f File) []string {
	var sources []string
	var parser unstable.Parser
	lines := lineCounter{file: f}
	for parser.Reset(f.Data); parser.NextExpression(); {
		table := parser.Expression()
		if table.Kind == unstable.ArrayTable {
			key := table.Key()
			if key.Next() && string(key.Node().Data) == "rule" {
				sources = append(sources, lines.source(int(key.Node().Raw.Offset)))
			}
		}
	}
	return sources
}

// geminiTier ranks a file by its folder. One in no known folder is the user's.
func geminiTier(name, home string) int {
	const extension, workspace, user, administrator = 2, 3, 4, 5
	dir, err := filepath.Abs(filepath.Dir(name))
	slashed := strings.ToLower(filepath.ToSlash(dir))
	switch {
	case err != nil, dir == filepath.Join(home, ".gemini", "policies"):
		return user
	case strings.HasSuffix(slashed, "/gemini-cli/policies"), strings.HasSuffix(slashed, "/geminicli/policies"):
		return administrator
	case strings.Contains(slashed, "/.gemini/extensions/"):
		return extension
	case strings.HasSuffix(slashed, "/.gemini/policies"):
		return workspace
	}
	return user
}

func (r geminiRule) addTo(d *draft) error {
	e, err := effectNamed(r.source, r.Decision, "allow", "ask_user", "deny")
	if err != nil {
		return err
	}
	names, namesOK := stringsOf(r.ToolName)
	prefixes, prefixesOK := stringsOf(r.CommandPrefix)
	if !namesOK || !prefixesOK {
		return fmt.Errorf("%s: toolName or commandPrefix has the wrong type: write a string, or a list of some", r.source)
	}
	switch {
	case len(names) > 0:
	case r.MCPName != "":
		names = []string{"*"}
	case len(prefixes) > 0 || r.CommandRegex != "":
		names = []string{"run_shell_command"}
	default:
		return fmt.Errorf("%s: the rule names no tool: add toolName", r.source)
	}
	for _, name := range names {
		o := origin{r.source, strings.TrimSpace(name + " " + r.CommandRegex + r.ArgsPattern), e, cmp.Or(r.DenyMessage, r.SnakeDenyMessage)}
		if len(r.Modes) > 0 && !slices.Contains(r.Modes, "default") {
			d.noteRule(Dropped, o, "it is not in force in the default mode, which is the one imported")
			continue
		}
		r.addTool(d, o, name, prefixes)
		if err := d.checkSize(); err != nil {
			return err
		}
	}
	return nil
}

func (r geminiRule) addTool(d *draft, o origin, name string, prefixes []string) {
	carry := func(o origin, k kind, t translation) {
		if r.condition() != "" {
			t.inexact, t.scripts = r.condition(), nil
		}
		d.carry(o, k, t)
	}
	isShell := r.MCPName == "" && (name == "run_shell_command" || name == "*")
	switch {
	case isShell && len(prefixes) > 0:
		for _, prefix := range prefixes {
			o.text = fmt.Sprintf("commandPrefix %q", prefix)
			if strings.TrimSpace(prefix) != prefix || prefix == "" {
				if o.effect == allow {
					d.noteRule(Dead, o, "Gemini CLI wants a space after the prefix, so one that is empty or padded does not match")
					continue
				}
				d.noteRule(Widened, o, "the spaces around it are left out")
			}
			carry(o, run, commandPatterns(prefix+" "+star))
		}
	case isShell && strings.HasPrefix(r.CommandRegex, "^") && !strings.Contains(r.CommandRegex, "|"):
		d.noteRule(Dead, o, "Gemini CLI puts the expression after other text, so ^ never matches; remove it and import again")
	case isShell && r.CommandRegex != "":
		carry(o, run, regexPatterns(r.CommandRegex))
	case len(prefixes) > 0 || r.CommandRegex != "":
		d.approximate(o, "it matches a command, which only the shell tool has", tool, toolPatterns(name).patterns...)
	case r.MCPName != "":
		carry(o, tool, toolPatterns("mcp__"+r.MCPName+"__"+name))
	case name == "mcp_*":
		carry(o, tool, toolPatterns("mcp__*"))
	case strings.HasPrefix(name, "mcp_"):
		carry(o, tool, foreignTool(strings.TrimPrefix(name, "mcp_")))
	case name == "*":
		for _, k := range []kind{run, read, edit, fetch, tool} {
			carry(o, k, translation{patterns: []string{k.everything(o.effect)}})
		}
	default:
		k, t := r.builtinTool(name, o.effect)
		carry(o, k, t)
	}
}

// condition says what else the rule depends on, that remit cannot see.
func (r geminiRule) condition() string {
	switch {
	case r.ArgsPattern != "":
		return "remit has no equal of argsPattern"
	case r.Subagent != "":
		return "it holds for one subagent"
	case len(r.ToolAnnotations) > 0:
		return "remit has no equal of toolAnnotations"
	case r.Interactive != nil:
		return "it depends on whether the session is interactive"
	}
	return ""
}

func (r geminiRule) builtinTool(name string, e effect) (kind, translation) {
	k, isKind := map[string]kind{"run_shell_command": run, "read_file": read, "read_many_files": read, "write_file": edit, "replace": edit, "web_fetch": fetch}[name]
	if !isKind {
		renamed := map[string]string{"glob": "Glob", "grep_search": "Grep", "search_file_content": "Grep", "list_directory": "LS", "google_web_search": "WebSearch"}
		return tool, toolPatterns(cmp.Or(renamed[name], name))
	}
	t := translation{patterns: []string{k.everything(e)}}
	names, _ := stringsOf(r.ToolName)
	has := func(name string) bool { return slices.Contains(names, name) }
	if k == edit && (!has("write_file") || !has("replace")) || k == read && !has("read_file") {
		t.inexact = fmt.Sprintf("remit's %s rules cover other tools as well", k)
	}
	return k, t
}

func stringsOf(value any) ([]string, bool) {
	if text, ok := value.(string); ok {
		return []string{text}, true
	}
	list, ok := value.([]any)
	var texts []string
	for _, element := range list {
		text, isText := element.(string)
		texts, ok = append(texts, text), ok && isText
	}
	return texts, ok || value == nil
}
