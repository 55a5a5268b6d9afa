package yamlfile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Append adds items, each a flow mapping on one line, to the list under the
// top-level key. It works on the text, so comments and layout stay, and JSON
// stays JSON. It refuses unless the result reads as data plus exactly the items.
func Append(data []byte, name, key string, items []string) ([]byte, error) {
	d, err := parseDocument(string(data), name, key)
	if err != nil {
		return nil, err
	}
	if strings.Count(d.text, "\r") != strings.Count(d.text, "\r\n") {
		return nil, fmt.Errorf("%s: a line ends in a carriage return alone; save it with LF or CRLF, or change it by hand", printable(name))
	}
	for _, item := range items {
		n, err := Parse([]byte(item), name)
		if err != nil || n.raw.Kind != yaml.MappingNode || !isFlow(n.raw) || strings.ContainsAny(item, "\r\n") {
			return nil, fmt.Errorf("%s: %s is not one {key: value} mapping on one line", printable(name), Quote(item))
		}
		if isJSON(d.text) {
			item = asJSON(n.raw)
		}
		d = d.first(d.withItem(item), append(d.items(), n.raw))
		if d == nil {
			return nil, fmt.Errorf("%s: its layout leaves no safe place to add to %s; write them as a plain list, or add to it by hand", printable(name), key)
		}
	}
	return []byte(d.text), nil
}

// Delete removes the items with the given id from the list under the top-level
// key. It undoes [Append] byte for byte, though a key without a value may come
// back spelt otherwise, and refuses to change anything else.
func Delete(data []byte, name, key, id string) ([]byte, error) {
	d, err := parseDocument(string(data), name, key)
	if err != nil {
		return nil, err
	}
	for {
		i := slices.IndexFunc(d.items(), func(item *yaml.Node) bool {
			n, ok := Node{raw: item}.Peek("id")
			return ok && n.raw.Value == id
		})
		if i < 0 {
			return []byte(d.text), nil
		}
		d = d.first(d.withoutItem(i), slices.Delete(d.items(), i, i+1))
		if d == nil {
			return nil, fmt.Errorf("%s: its layout leaves no safe way to take out %s; remove that by hand", printable(name), Quote(id))
		}
		bare := d.first(d.withoutAddedList(), d.items())
		if bare != nil {
			d = bare
		}
	}
}

// A document is a file's text, with the nodes around one top-level key.
type document struct {
	text, name, key string
	root            *yaml.Node
	// label and list are the key and its value, or nil. next is the key after it.
	label, list, next *yaml.Node
	// others holds the remaining keys and values.
	others []*yaml.Node
	// shown is text with the columns that the parser saw.
	shown string
}

func parseDocument(text, name, key string) (*document, error) {
	if !utf8.ValidString(text) {
		return nil, fmt.Errorf("%s: only UTF-8 can be edited; save it as that, or change it by hand", printable(name))
	}
	root, err := Parse([]byte(text), name)
	if err != nil {
		return nil, err
	}
	if !root.isNull() && root.raw.Kind != yaml.MappingNode {
		return nil, root.mismatch(`"key: value" pairs`)
	}
	d := &document{text: text, name: name, key: key, root: root.raw, shown: string(respellJSON([]byte(text)))}
	for pair := range slices.Chunk(d.root.Content, 2) {
		if d.label == nil && pair[0].Value == key {
			d.label, d.list = pair[0], pair[1]
			continue
		}
		if d.label != nil && d.next == nil {
			d.next = pair[0]
		}
		d.others = append(d.others, pair...)
	}
	// A key that a merge brings in would give way to one that is added.
	if d.label == nil && slices.ContainsFunc(d.others, func(n *yaml.Node) bool { return n.Tag == mergeTag }) {
		return nil, fmt.Errorf("%s: a merge (<<) may supply %s; write that key out, or change it by hand", printable(name), key)
	}
	return d, nil
}

func (d *document) items() []*yaml.Node {
	switch {
	case d.list == nil || d.list.Tag == nullTag:
		return nil
	case d.list.Kind == yaml.SequenceNode:
		return slices.Clone(d.list.Content)
	}
	return []*yaml.Node{d.list}
}

// first returns the first of texts that means what d does, but with items as its list.
func (d *document) first(texts []string, items []*yaml.Node) *document {
	for _, text := range texts {
		edited, err := parseDocument(text, d.name, d.key)
		if err == nil && sameNodes(edited.others, d.others) && sameNodes(edited.items(), items) && (isJSON(text) || !isJSON(d.text)) {
			return edited
		}
	}
	return nil
}

// sameNodes overlooks final line breaks, which a | value at the end of a file gains.
func sameNodes(a, b []*yaml.Node) bool {
	return slices.EqualFunc(a, b, func(a, b *yaml.Node) bool {
		return a.Kind == b.Kind && a.Anchor == b.Anchor && (a.Tag == nullTag) == (b.Tag == nullTag) &&
			strings.TrimRight(a.Value, "\n") == strings.TrimRight(b.Value, "\n") && sameNodes(a.Content, b.Content)
	})
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func isJSON(text string) bool {
	text = strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	return strings.HasPrefix(text, "{") && json.Valid([]byte(text))
}

// asJSON writes every single value as a string.
func asJSON(n *yaml.Node) string {
	var parts []string
	switch n.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			parts = append(parts, asJSON(pair[0])+": "+asJSON(pair[1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case yaml.SequenceNode:
		for _, item := range n.Content {
			parts = append(parts, asJSON(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return string(appendString(nil, n.Value))
}
