package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

// A Node is a value in a file: a mapping, a list or a single value.
type Node struct {
	file string
	line int
	key  string     // the nearest key above, for messages
	raw  *yaml.Node // never an alias
}

// Source returns the node's place as "file:line", or an [Argument]'s name.
func (n Node) Source() string {
	if n.line == 0 {
		return n.file
	}
	return n.file + ":" + strconv.Itoa(n.line)
}

// Key returns the key that holds the node, or that holds its list.
func (n Node) Key() string { return n.key }

// Errorf returns an error that starts with the node's place and key.
// Pass a user's text through [Quote].
func (n Node) Errorf(format string, args ...any) error {
	place := n.Source()
	if n.key != "" {
		place += ": " + n.key
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

func (n Node) child(raw *yaml.Node) Node {
	n.line, n.raw = raw.Line, raw
	if raw.Kind == yaml.AliasNode {
		n.raw = raw.Alias
	}
	return n
}

func (n Node) isNull() bool { return n.raw.Kind == yaml.ScalarNode && n.raw.Tag == nullTag }

func (n Node) mismatch(want string) error {
	found := Quote(n.raw.Value)
	switch {
	case n.raw.Kind == yaml.MappingNode:
		found = `"key: value" pairs`
	case n.raw.Kind == yaml.SequenceNode:
		found = "a list"
	case n.isNull():
		found = "no value"
	}
	return n.Errorf("found %s; write %s", found, want)
}

// Fields returns a mapping's values, each with its [Node.Key]. It refuses keys
// that repeat or are not among known. Merged values (<<) come last, and give
// way to the mapping's own. An empty value has no fields.
func (n Node) Fields(known ...string) ([]Node, error) {
	if n.isNull() {
		return nil, nil
	}
	if n.raw.Kind != yaml.MappingNode {
		return nil, n.mismatch(`"key: value" pairs, with keys among: ` + strings.Join(known, ", "))
	}
	fields := make([]Node, 0, min(len(n.raw.Content)/2, len(known)))
	var merge Node
	for pair := range slices.Chunk(n.raw.Content, 2) {
		key, value := n.child(pair[0]), n.child(pair[1])
		if key.raw.Kind != yaml.ScalarNode {
			return nil, key.mismatch("a name as the key")
		}
		name := key.raw.Value
		if key.raw.Tag == mergeTag {
			if merge.raw != nil {
				return nil, key.Errorf(`duplicate key "<<"; write one, with a list: <<: [*a, *b]`)
			}
			merge = value
			continue
		}
		if !slices.Contains(known, name) {
			return nil, key.Errorf("unknown key %s; %s", Quote(name), Suggest(name, known))
		}
		i := indexOfKey(fields, name)
		if i >= 0 {
			return nil, key.Errorf("duplicate key %q, first on line %d; keep one", name, fields[i].line)
		}
		value.key, value.line = name, key.line
		fields = append(fields, value)
	}
	if merge.raw == nil {
		return fields, nil
	}
	return merge.mergeInto(fields, known)
}

func (n Node) mergeInto(fields []Node, known []string) ([]Node, error) {
	for _, mapping := range n.items() {
		merged, err := mapping.Fields(known...)
		if err != nil {
			return nil, err
		}
		for _, field := range merged {
			if indexOfKey(fields, field.key) < 0 {
				fields = append(fields, field)
			}
		}
	}
	return fields, nil
}

func indexOfKey(fields []Node, key string) int {
	return slices.IndexFunc(fields, func(field Node) bool { return field.key == key })
}

// Peek returns one of a mapping's own values without judging the other keys.
// It serves to read a format's version first.
func (n Node) Peek(key string) (Node, bool) {
	if n.raw.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.raw.Content, 2) {
			if pair[0].Value == key {
				n.key = key
				return n.child(pair[1]), true
			}
		}
	}
	return Node{}, false
}

// List returns a list's items. An empty value has none, and any other value
// is a list of one.
func (n Node) List() ([]Node, error) {
	if n.raw.Kind == yaml.ScalarNode && n.raw.Style == 0 {
		if n.raw.Value == "~" {
			return nil, n.Errorf(`a bare ~ is ambiguous; write "~" for the home folder, or [] for an empty list`)
		}
		if strings.Contains(n.raw.Value, ", ") {
			return nil, n.Errorf("%s is ambiguous; put a list in [brackets], or one value in quotes", Quote(n.raw.Value))
		}
	}
	return n.items(), nil
}

// IsList reports whether the value is written as a list.
func (n Node) IsList() bool { return n.raw.Kind == yaml.SequenceNode }

// OneOrMore is [Node.List] for values in which a comma is ordinary. It refuses
// an empty list.
func (n Node) OneOrMore() ([]Node, error) {
	if n.raw.Kind != yaml.SequenceNode {
		return []Node{n}, nil
	}
	if len(n.raw.Content) == 0 {
		return nil, n.Errorf("the list is empty; fill it in or remove it")
	}
	return n.items(), nil
}

func (n Node) items() []Node {
	if n.isNull() {
		return nil
	}
	if n.raw.Kind != yaml.SequenceNode {
		return []Node{n}
	}
	items := make([]Node, len(n.raw.Content))
	for i, raw := range n.raw.Content {
		items[i] = n.child(raw)
	}
	return items
}

// Text returns a single value as it is spelt, so 1.10 and no stay text.
func (n Node) Text() (string, error) {
	text := n.raw.Value
	switch {
	case n.isNull() && text == "~":
		return "", n.Errorf(`a bare ~ means no value in YAML; write "~" for the home folder`)
	case n.isNull(), n.raw.Kind != yaml.ScalarNode:
		return "", n.mismatch("a single value")
	case strings.ContainsFunc(text, isNotText):
		return "", n.Errorf("%s holds a control or broken character; remove it", Quote(text))
	case n.raw.Style == 0 && inCurlyQuotes(text):
		return "", n.Errorf("%s is in curly quotes; use straight ones", Quote(text))
	}
	return text, nil
}

func inCurlyQuotes(s string) bool {
	return strings.HasPrefix(s, "“") && strings.HasSuffix(s, "”") || strings.HasPrefix(s, "‘") && strings.HasSuffix(s, "’")
}

// Line returns a single value that is one line and not empty, without the
// space around it.
func (n Node) Line() (string, error) {
	text, err := n.Text()
	text = strings.TrimSpace(text)
	switch {
	case err != nil:
		return "", err
	case text == "":
		return "", n.Errorf("the value is empty; fill it in or remove it")
	case strings.ContainsAny(text, "\r\n"):
		return "", n.Errorf("%s has several lines; write one", Quote(text))
	case utf8.RuneCountInString(text) < len(text) && strings.ContainsAny(text, "\u00ad\u200b\u2060\ufeff"):
		return "", n.Errorf("%s holds an invisible character; remove it", Quote(text))
	}
	return text, nil
}

// Int returns a whole decimal number, quoted or not.
func (n Node) Int() (int, error) {
	number, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(n.raw.Value), ".0"), 10, 32)
	if err != nil {
		return 0, n.mismatch("a whole number of at most nine digits")
	}
	return int(number), nil
}

// Bool returns true or false, quoted or not.
func (n Node) Bool() (bool, error) {
	choice, err := n.Choice("true", "false")
	return choice == "true", err
}

// Choice returns the one of choices that the value names, whatever its case.
func (n Node) Choice(choices ...string) (string, error) {
	if n.isNull() || n.raw.Kind != yaml.ScalarNode {
		return "", n.mismatch("one of: " + strings.Join(choices, ", "))
	}
	text := strings.TrimSpace(n.raw.Value)
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			return choice, nil
		}
	}
	return "", n.Errorf("unknown value %s; %s", Quote(text), Suggest(text, choices))
}
