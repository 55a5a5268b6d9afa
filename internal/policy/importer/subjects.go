package importer

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

const globSpecials = `\*?[]{}`

// literalGlob keeps remit from reading a variable, an exception or a user's name into glob.
func literalGlob(glob string) string {
	glob = strings.ReplaceAll(glob, "$", "[$]")
	if strings.HasPrefix(glob, "!") || strings.HasPrefix(glob, "~") && !strings.HasPrefix(glob+"/", "~/") {
		return "./" + glob
	}
	return glob
}

// checkGlobs widens t to every path if remit cannot read one of its patterns.
func checkGlobs(t translation) translation {
	for i, glob := range t.patterns {
		t.patterns[i] = literalGlob(glob)
		if !doublestar.ValidatePattern(t.patterns[i]) || !isVisible(glob) {
			return translation{patterns: []string{"/**"}, inexact: "it is not a valid path pattern"}
		}
	}
	return t
}

// isVisible reports whether a policy would keep path as it is.
func isVisible(path string) bool {
	return path != "" && path == strings.TrimSpace(path) && safetext.Line(path) == path
}

// hostPatterns translates a host name that may hold wildcards.
func hostPatterns(host string) translation {
	if _, err := hosts.Parse(host); err == nil {
		return translation{patterns: []string{host}}
	}
	wider := "*"
	_, domain, found := strings.Cut(host[strings.LastIndexAny(host, "*?")+1:], ".")
	if found && hosts.ValidName(domain) && strings.ContainsAny(host, "*?") {
		wider = "*." + domain
	}
	return translation{patterns: []string{wider}, inexact: "remit takes a host's name, or *. before one"}
}

// toolPatterns translates a tool's name, in which * matches any text.
func toolPatterns(name string) translation {
	plain := strings.Map(func(c rune) rune {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.ContainsRune("_-.", c) {
			return c
		}
		return '*'
	}, name)
	if plain != name || name == "" {
		return translation{patterns: []string{plain + "*"}, inexact: "it is not a plain tool name"}
	}
	return translation{patterns: []string{name}}
}

// foreignTool translates the name of an MCP tool whose server and tool are
// joined by one underscore, which either of them may hold too.
func foreignTool(name string) translation {
	wider := toolPatterns("mcp__" + strings.ReplaceAll(name, "_", "*")).patterns[0]
	for strings.Contains(wider, "**") {
		wider = strings.ReplaceAll(wider, "**", "*")
	}
	return translation{patterns: []string{wider}, inexact: "remit names an MCP tool mcp__SERVER__TOOL, and this name does not show where the server's ends"}
}

// matchesAny reports whether a pattern of tool names matches one of names.
func matchesAny(pattern string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		matched, _ := path.Match(escape(pattern, `\[`), name) // Escaped, it is valid.
		return matched
	})
}

// addWritable lets commands write in dir.
func (d *draft) addWritable(o origin, dir string) {
	if !isVisible(dir) || literalGlob(dir) != dir || strings.ContainsAny(dir, globSpecials) {
		d.noteRule(Dropped, o, "sandbox.write takes a plain path")
	} else if !slices.Contains(d.write, dir) {
		d.write = append(d.write, dir)
	}
}
