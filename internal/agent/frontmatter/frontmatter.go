// Package frontmatter reads the Markdown files in which Claude Code keeps rules, skills and subagents. Call [Parse].
package frontmatter

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
)

// Parse returns the settings between the opening --- lines, which may be absent, and the text after them.
func Parse(data []byte, name string) (settings yamlfile.Node, body string, err error) {
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	if strings.ContainsRune(text, 0) {
		return settings, "", fmt.Errorf("%s is not text in UTF-8; save it as that", name)
	}
	lines := strings.Split(text, "\n")
	isFence := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	end := slices.IndexFunc(lines[1:], isFence) + 1
	if !isFence(lines[0]) || end == 0 {
		settings, err = yamlfile.Parse(nil, name)
		return settings, strings.TrimSpace(text), err
	}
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

// quoteIfInvalid takes a line such as "description: Use when: ..." as Claude Code does, although it is not YAML.
func quoteIfInvalid(line string) string {
	key, value, found := strings.Cut(line, ": ")
	if !found || strings.ContainsAny(key, " \t") {
		return line
	}
	if _, err := yamlfile.Parse([]byte(line), ""); err == nil {
		return line
	}
	quoted, _ := json.Marshal(strings.TrimSpace(value)) // A string always encodes.
	return key + ": " + string(quoted)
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
