// Package frontmatter reads the Markdown files in which Claude Code keeps rules, skills and subagents. Call [Parse].
package frontmatter

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/yamlfile"
)

// Parse returns the settings between the opening --- lines, which may be absent, and the text after them.
func Parse(data []byte, name string) (settings yamlfile.Node, body string, err error) {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(data), "\ufeff"))
	if strings.ContainsRune(text, 0) {
		return settings, "", fmt.Errorf("%s is not text in UTF-8; save it as that", name)
	}
	lines := strings.Split(text, "\n")
	isFence := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	start := max(0, slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" }))
	rest := lines[start+1:]
	if !isFence(lines[start]) || !slices.ContainsFunc(rest, isFence) {
		// Settings that were taken for text would restrict nothing.
		if isFence(lines[start]) && len(rest) > 0 && strings.Contains(rest[0], ":") {
			return settings, "", fmt.Errorf("%s:%d: the front matter has no end; add a line of --- after its settings", name, start+1)
		}
		settings, err = yamlfile.Parse(nil, name)
		return settings, strings.TrimSpace(text), err
	}
	end := start + 1 + slices.IndexFunc(rest, isFence)
	head := lines[:end]
	settings, err = yamlfile.Parse([]byte(strings.Join(head, "\n")+"\n"), name)
	if err != nil {
		for i, line := range head {
			head[i] = quoteIfInvalid(line)
		}
		settings, err = yamlfile.Parse([]byte(strings.Join(head, "\n")+"\n"), name)
	}
	return settings, strings.TrimSpace(strings.Join(lines[end+1:], "\n")), err
}

var entry = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:(\S+: )(.*)|(\s*- )(\*.*))`) })

// quoteIfInvalid takes a line such as "description: Use when: ..." or "- **/*.go" as it is meant, although it is not YAML.
func quoteIfInvalid(line string) string {
	parts := entry().FindStringSubmatch(line)
	if parts == nil {
		return line
	}
	lead, value := parts[1]+parts[3], parts[2]+parts[4]
	if _, err := yamlfile.Parse([]byte("key: "+value), ""); err == nil {
		return line
	}
	quoted, _ := json.Marshal(strings.TrimSpace(value)) // A string always encodes.
	return lead + string(quoted)
}

// Text returns a setting that is a single value, or "".
func Text(settings yamlfile.Node, key string) string {
	n, ok := settings.Peek(key)
	if !ok {
		return ""
	}
	text, _ := n.Text() // Any other value has no text.
	return strings.TrimSpace(text)
}

// List returns the items of a setting, which is a list or is parted by commas outside brackets.
func List(settings yamlfile.Node, key string) (items []string) {
	n, ok := settings.Peek(key)
	if !ok {
		return nil
	}
	values := []yamlfile.Node{n}
	if n.IsList() {
		values, _ = n.List() // A list is never ambiguous.
	}
	for _, value := range values {
		text, _ := value.Text() // Any other value has no text.
		depth, start := 0, 0
		for i, r := range text + "," {
			switch {
			case r == '(' || r == '{':
				depth++
			case r == ')' || r == '}':
				depth--
			case r == ',' && (depth == 0 || i == len(text)):
				items, start = append(items, strings.TrimSpace(text[start:i])), i+1
			}
		}
	}
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}
