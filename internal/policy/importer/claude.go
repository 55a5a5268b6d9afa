package importer

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// importClaude pools the rules of Claude Code's settings files. The strictest match wins.
func importClaude(d *draft, files []File) error {
	d.note(Implicit, "", "Claude Code runs a built-in set of read-only commands (ls, cat, grep, git status and more) without asking; here each needs a rule")
	var roots []*node
	for _, f := range files {
		root, err := parseJSON(f)
		if err != nil {
			return err
		}
		roots = append(roots, root)
	}
	isManaged := func(root *node) bool { return root.get("allowManagedPermissionRulesOnly").is(yes) }
	managedOnly := slices.ContainsFunc(roots, isManaged)
	var modes []*node
	for i, root := range roots {
		c := claudeFile{draft: d, name: files[i].Name, overruled: managedOnly && !isManaged(root)}
		if err := c.settings(root); err != nil {
			return err
		}
		mode := root.get("permissions").get("defaultMode")
		if mode != nil {
			modes = append(modes, mode)
		}
	}
	err := applyClaudeMode(d, modes)
	d.strictestWins()
	d.exceptRunners()
	if d.fallback != allow {
		// remit's default does not reach paths inside the sandbox.
		d.rules = slices.Insert(d.rules, 0, rule{origin: origin{text: "Claude Code wants a rule for an edit or a redirect", effect: d.fallback}, kind: edit, pattern: "/**"})
	}
	return err
}

// applyClaudeMode takes the strictest mode, since the files do not say which outranks which.
func applyClaudeMode(d *draft, modes []*node) error {
	order := []string{"bypassPermissions", "acceptEdits", "auto", "default", "manual", "plan", "dontAsk"}
	for _, mode := range modes {
		if !slices.Contains(order, mode.text) {
			return fmt.Errorf("%s: %q is not a mode: write one of %s", mode.source, mode.text, strings.Join(order, ", "))
		}
	}
	if len(modes) == 0 {
		return nil
	}
	strictest := slices.MaxFunc(modes, func(a, b *node) int { return slices.Index(order, a.text) - slices.Index(order, b.text) })
	for _, mode := range modes {
		if mode.text != strictest.text {
			d.note(Dropped, mode.source, "defaultMode %s: %s sets the stricter %s", mode.text, strictest.source, strictest.text)
		}
	}
	o := origin{source: strictest.source, text: "defaultMode " + strictest.text, effect: allow}
	switch strictest.text {
	case "bypassPermissions":
		d.fallback = allow
	case "acceptEdits":
		d.add(o, edit, "**")
	case "auto":
		d.note(Narrowed, o.source, "%s: no model judges unmatched actions here, so they ask", o.text)
	case "plan":
		o.effect = deny
		d.add(o, edit, "/**")
	case "dontAsk":
		d.fallback = deny
		d.note(Implicit, o.source, "%s turns every prompt into a denial, so each ask is a deny here", o.text)
		for i, r := range d.rules {
			if r.effect == ask {
				d.rules[i].effect = deny
			}
		}
	}
	return nil
}

type claudeFile struct {
	*draft
	name string
	// overruled is set if another file lets only its own rules count.
	overruled bool
}

func (c claudeFile) settings(root *node) error {
	for _, key := range []string{"hooks", "sandbox"} {
		n := root.get(key)
		if n != nil {
			c.note(Dropped, n.source, "%s: only permissions are imported; write what this restricts by hand", key)
		}
	}
	permissions := root.get("permissions")
	if permissions == nil {
		c.note(Implicit, c.name, "the file has no permissions")
	}
	if err := permissions.want(object, "an object with allow, ask and deny"); err != nil {
		return err
	}
	for _, n := range permissions.list() {
		e := effect(slices.Index([]string{"allow", "ask", "deny"}, n.key) + 1)
		if e == unset && n.key != "additionalDirectories" {
			if n.key != "defaultMode" {
				c.note(Dropped, n.source, "%s: remit has no such setting", n.key)
			}
			continue
		}
		entries, err := n.strings()
		if err != nil {
			return err
		}
		for _, entry := range entries {
			o := origin{source: entry.source, text: entry.text, effect: max(e, allow)}
			switch {
			case e == unset:
				c.addWritable(o, entry.text)
			case c.overruled:
				c.noteRule(Dead, o, "allowManagedPermissionRulesOnly is set in another file")
			default:
				if err := c.rule(o); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c claudeFile) rule(o origin) error {
	name, rest, hasSpecifier := strings.Cut(strings.TrimSpace(o.text), "(")
	specifier, closed := strings.CutSuffix(rest, ")")
	switch {
	case name == "" || hasSpecifier && !closed || strings.Contains(name, " "):
		return fmt.Errorf("%s: %q is not a rule: write Tool or Tool(specifier)", o.source, o.text)
	case specifier == "" && hasSpecifier && o.effect == allow:
		c.noteRule(Dropped, o, "its parentheses are empty")
	case specifier == "" || specifier == "*" && name != "Read" && name != "Edit":
		c.wholeTool(o, name)
	case name == "Bash":
		c.command(o, specifier)
	case name == "Read" || name == "Edit":
		c.path(o, name, specifier)
	case name == "WebFetch" && strings.HasPrefix(specifier, "domain:"):
		c.carry(o, fetch, hostPatterns(strings.ToLower(strings.TrimPrefix(specifier, "domain:"))))
	case name == "WebFetch":
		c.approximate(o, "it names no domain", fetch, "*")
	case slices.Contains([]string{"Write", "Glob", "MultiEdit", "NotebookEdit"}, name):
		c.noteRule(Dead, o, "Claude Code consults only Read and Edit for paths; write a read or edit rule to enforce it")
	default:
		c.approximate(o, "a tool rule matches the name alone", tool, toolPatterns(name).patterns...)
	}
	return c.checkSize()
}

func (c claudeFile) wholeTool(o origin, name string) {
	server, isMCP := strings.CutPrefix(name, "mcp__")
	server, _, namesTool := strings.Cut(server, "__")
	if o.effect == allow && strings.Contains(name, "*") && (!isMCP || strings.Contains(server, "*")) {
		c.noteRule(Dead, o, "Claude Code takes such a wildcard only in deny and ask")
		return
	}
	if isMCP && !namesTool && !strings.HasSuffix(name, "*") {
		name += "__*"
	}
	names := []string{"Bash", "Read", "Edit", "WebFetch"}
	for i, k := range []kind{run, read, edit, fetch} {
		if matchesAny(name, names[i]) || k == edit && name == "Read" && o.effect == deny {
			c.add(o, k, k.everything(o.effect))
		}
	}
	if !slices.Contains(names, name) || name == "WebFetch" && o.effect != allow {
		c.carry(o, tool, toolPatterns(name))
	}
}

// path translates a pattern in the style of .gitignore.
func (c claudeFile) path(o origin, name, text string) {
	if strings.HasPrefix(text, "!") {
		c.noteRule(Dropped, o, "exceptions are not imported")
		return
	}
	// Braces are literal in the source, and so is whatever follows a backslash.
	glob := strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`, `\(`, "(", `\)`, ")", `\!`, "!", `\#`, "#").Replace(text)
	glob, isFolder := strings.CutSuffix(glob, "/")
	relative, anchored := strings.CutPrefix(glob, "./")
	switch {
	case strings.HasPrefix(text, "//"):
		glob = glob[1:]
	case glob == "~" || strings.HasPrefix(glob, "~/"):
	case strings.HasPrefix(text, "/"):
		glob = c.root() + glob
	case relative == "**" || o.effect == allow && (anchored || strings.Contains(glob, "/")):
		glob = relative
	case !strings.Contains(strings.TrimSuffix(relative, "/**"), "/"):
		glob = "**/" + relative
	}
	if isFolder {
		glob += "/**"
	}
	t := checkGlobs(translation{patterns: []string{glob}})
	if name == "Read" {
		c.carry(o, read, t)
	}
	if name == "Edit" || o.effect == deny {
		c.carry(o, edit, t)
	}
}

// root returns the pattern for the folder at which the file's "/x" starts.
func (c claudeFile) root() string {
	dir, err := filepath.Abs(filepath.Dir(c.name))
	switch {
	case dir == filepath.Join(c.home, ".claude") && filepath.Base(c.name) == "settings.json":
		return "~/.claude"
	case err != nil || filepath.Base(dir) == ".claude":
		return "."
	}
	c.note(Implicit, c.name, "the file is not in a .claude folder, so a path with one leading / starts at the file's own folder")
	return escape(filepath.ToSlash(dir), globSpecials)
}
