package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An openCodeRule is an entry of either version's list, in which the last match wins.
type openCodeRule struct {
	origin
	action, resource string
}

type openCode struct {
	*draft
	v2 bool
	// servers are the names of its MCP servers.
	servers []string
	// folders holds the rules for particular folders outside the workspace.
	folders []openCodeRule
}

func importOpenCode(d *draft, files []File) error {
	var config *node
	var lists, hard []*node
	for _, f := range files {
		root, err := parseJSON(f)
		if err != nil {
			return err
		}
		p := root.get("permission")
		if p.is(str) {
			p.kind, p.children = object, []*node{{source: p.source, key: "*", kind: str, text: p.text}}
		}
		lists, hard = append(lists, root.get("permissions")), append(hard, root.get("experimental").get("policies"), root.get("policies"))
		config = config.merge(root)
	}
	rules, err := openCodeMap(config)
	if err != nil {
		return err
	}
	listed, err := openCodeLists(lists)
	if err != nil {
		return err
	}
	denials, err := openCodeLists(hard)
	if err != nil {
		return err
	}
	c := openCode{draft: d, v2: config.get("permissions") != nil}
	for _, server := range config.get("mcp").list() {
		c.servers = append(c.servers, server.key)
	}
	c.start(config)
	for _, r := range slices.Concat(rules, listed, slices.DeleteFunc(denials, func(r openCodeRule) bool { return r.effect != deny })) {
		c.rule(r)
		if err := c.checkSize(); err != nil {
			return err
		}
	}
	c.finishFolders()
	return nil
}

// openCodeMap flattens the first version's settings in the order of their keys.
func openCodeMap(config *node) ([]openCodeRule, error) {
	var rules []openCodeRule
	for _, n := range config.get("tools").list() {
		if n.is(no) {
			rules = append(rules, openCodeRule{origin{source: n.source, text: "tools." + n.key, effect: deny}, n.key, "*"})
		}
	}
	permission := config.get("permission")
	for _, action := range permission.list() {
		entries := action.children
		if !action.is(object) {
			entries = []*node{{source: action.source, key: "*", text: action.text}}
		}
		for _, entry := range entries {
			r, err := newOpenCodeRule(entry.source, action.key, entry.key, entry.text)
			if err != nil {
				return nil, err
			}
			rules = append(rules, r)
		}
	}
	return rules, permission.want(object, "a decision, or an object of tools")
}

func openCodeLists(lists []*node) ([]openCodeRule, error) {
	var rules []openCodeRule
	for _, list := range lists {
		if err := list.want(array, "a list of rules"); err != nil {
			return nil, err
		}
		for _, n := range list.list() {
			action, resource, effect := n.get("action"), n.get("resource"), n.get("effect")
			if !action.is(str) || !resource.is(str) || !effect.is(str) || len(n.children) != 3 {
				return nil, fmt.Errorf("%s: this is not a rule: give it an action, a resource and an effect, and nothing else", n.source)
			}
			name, subject := action.text, resource.text
			if name == "tool.use" { // A policy statement's resource is ACTION:VALUE.
				name, subject, _ = strings.Cut(subject, ":")
				subject = cmp.Or(subject, "*")
			}
			r, err := newOpenCodeRule(n.source, name, subject, effect.text)
			if err != nil {
				return nil, err
			}
			rules = append(rules, r)
		}
	}
	return rules, nil
}

func newOpenCodeRule(source, action, resource, decision string) (openCodeRule, error) {
	e, err := effectNamed(source, decision, "allow", "ask", "deny")
	o := origin{source: source, text: fmt.Sprintf("%s %q", action, resource), effect: e}
	if rest, ok := strings.CutPrefix(resource, "$HOME"); ok {
		resource = "~" + rest
	}
	if resource != "" && strings.Trim(resource, "*") == "" {
		resource = "*"
	}
	return openCodeRule{o, action, resource}, err
}

// start writes down OpenCode's own rules, which come before the user's.
func (c *openCode) start(config *node) {
	c.fallback, c.outside = allow, ask
	c.note(Implicit, "", "unless told otherwise OpenCode allows everything but reading .env files and leaving the workspace, so this policy starts from there")
	c.add(origin{text: "OpenCode guards .env files", effect: ask}, read, "/**/*.env", "/**/*.env.*")
	c.add(origin{text: "OpenCode leaves .env.example open", effect: allow}, read, "**/*.env.example")
	for _, key := range []string{"agent", "agents", "mode"} {
		for _, agent := range config.get(key).list() {
			if agent.get("permission") != nil || agent.get("permissions") != nil || agent.get("tools") != nil {
				c.note(Dropped, agent.source, "the rules of the agent %s: give that agent a policy of its own", agent.key)
			}
		}
	}
}

func (c *openCode) rule(r openCodeRule) {
	if r.action == "*" && r.resource == "*" {
		for _, earlier := range c.rules {
			if earlier.source != "" {
				c.noteRule(Dead, earlier.origin, r.describe()+" always decides instead")
			}
		}
		c.rules, c.folders = nil, nil
		c.write = nil
		c.fallback, c.outside = r.effect, r.effect
		if r.effect != allow {
			// remit's default does not reach paths inside the workspace.
			c.add(r.origin, read, "**")
			c.add(r.origin, edit, "**")
		}
		return
	}
	if strings.HasSuffix(r.action, ".use") || r.action == "integration.connect" {
		c.noteRule(Dropped, r.origin, "it is about what OpenCode loads, which remit does not decide")
		return
	}
	var known bool
	is := func(names ...string) bool {
		known = known || slices.Contains(names, r.action)
		return matchesAny(r.action, names...)
	}
	if is("bash", "shell") {
		t := commandPatterns(strings.NewReplacer("*", star, "?", star).Replace(r.resource))
		if strings.ContainsAny(r.resource, `?\`) {
			t.inexact, t.scripts = "a run pattern has no equal of OpenCode's ? or backslash", nil
		}
		c.carry(r.origin, run, t)
	}
	if is("read") {
		c.path(r, read)
	}
	if is("edit") || r.effect != allow && is("write", "patch", "multiedit") {
		c.path(r, edit)
	}
	if is("webfetch") {
		c.carry(r.origin, fetch, urlPatterns(r.resource))
	}
	if is("external_directory") {
		c.folders = append(c.folders, r)
		if r.resource == "*" {
			c.folders, c.outside = nil, r.effect
		}
	}
	if is("doom_loop") && known {
		c.noteRule(Dropped, r.origin, "remit does not count repeated calls")
	}
	for _, names := range [][2]string{
		{"glob", "Glob"}, {"list", "LS"}, {"grep", "Grep"}, {"task", "Agent"}, {"subagent", "Agent"}, {"skill", "Skill"},
		{"lsp", "LSP"}, {"question", "AskUserQuestion"}, {"websearch", "WebSearch"}, {"todowrite", "TodoWrite"},
	} {
		matched := is(names[0])
		if matched && r.resource == "*" {
			c.add(r.origin, tool, names[1])
		} else if matched {
			c.approximate(r.origin, "a tool rule matches the name alone", tool, names[1])
		}
	}
	if !known {
		c.carry(r.origin, tool, c.serverTool(r.action))
	}
}

// serverTool translates SERVER_TOOL, which is exact if the file names one server that fits.
func (c *openCode) serverTool(name string) translation {
	fitting := slices.DeleteFunc(slices.Clone(c.servers), func(server string) bool {
		return !strings.HasPrefix(name, server+"_") && !matchesAny(name, server+"_")
	})
	if len(fitting) != 1 || !strings.HasPrefix(name, fitting[0]+"_") {
		return foreignTool(name)
	}
	return toolPatterns("mcp__" + fitting[0] + "__" + name[len(fitting[0])+1:])
}

func (c *openCode) path(r openCodeRule, k kind) {
	if !c.v2 && (strings.HasPrefix(r.resource, "/") || strings.HasPrefix(r.resource, "~/")) {
		c.noteRule(Dead, r.origin, "OpenCode compares it with a relative path, so it never matches")
		return
	}
	t := wildcardPaths(r)
	if !c.v2 && r.effect == deny && r.resource != "*" && t.inexact == "" {
		// The first version sees paths from the worktree.
		for i, pattern := range t.patterns {
			t.patterns[i] = strings.TrimPrefix(pattern, "/")
		}
	}
	c.carry(r.origin, k, t)
}

// wildcardPaths translates a pattern in which * matches slashes too.
func wildcardPaths(r openCodeRule) translation {
	text := strings.NewReplacer(`\`, "/", "*", star).Replace(r.resource)
	t := spread(strings.Split(escape(text, "[]{}"), "/"), "/", "**", "*")
	if r.effect != allow && strings.HasPrefix(text, star) {
		// Such a pattern matches outside the workspace as well.
		t.patterns = join([]string{"/"}, t.patterns)
	}
	return checkGlobs(t)
}

func urlPatterns(url string) translation {
	if url == "*" {
		return translation{patterns: []string{"*"}}
	}
	host := "*"
	if _, rest, ok := strings.Cut(url, "://"); ok && !strings.HasPrefix(url, "*") {
		host, _, _ = strings.Cut(rest, "/")
	}
	return translation{patterns: hostPatterns(host).patterns, inexact: "a fetch rule matches a host, not a URL"}
}

// finishFolders comes last, because OpenCode checks a folder as well as the action in it.
func (c *openCode) finishFolders() {
	for i, r := range c.folders {
		dir := strings.TrimRight(r.resource, "*")
		switch {
		case r.effect != allow:
			c.outside = max(c.outside, ask)
			for _, k := range []kind{read, edit} {
				t := wildcardPaths(r)
				if r.effect == deny {
					c.carry(r.origin, k, t)
				} else {
					c.approximate(r.origin, "remit has no separate check for a folder", k, t.patterns...)
				}
			}
		case slices.ContainsFunc(c.folders[i:], func(later openCodeRule) bool { return later.effect != allow }):
			c.noteRule(Dropped, r.origin, "sandbox.write takes no exceptions, and a stricter rule follows")
		case dir == r.resource || !strings.HasSuffix(dir, "/") || dir[0] != '/' && dir[0] != '~':
			c.noteRule(Dropped, r.origin, "sandbox.write takes a whole folder")
		default:
			c.addWritable(r.origin, dir)
		}
	}
}
