package yamlfile

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Argument returns text from a command line as a single value, so that a flag
// is read like its key in a file. Messages call it name.
func Argument(name, text string) Node {
	return Node{file: name, raw: &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}}
}

// IsMapping reports whether the value is written as "key: value" pairs.
func (n Node) IsMapping() bool { return n.raw.Kind == yaml.MappingNode }

// Float returns a decimal number, quoted or not, which is finite.
func (n Node) Float() (float64, error) {
	text := strings.TrimSpace(n.raw.Value)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "0123456789+-.eE") != "" {
		return 0, n.mismatch("a plain number, such as 2 or 0.50")
	}
	return number, nil
}

// maxEntries bounds a mapping whose keys are the author's own.
const maxEntries = 1024

// Entries is [Node.Fields] for a mapping whose keys are the author's own.
func (n Node) Entries() ([]Node, error) {
	if !n.isNull() && !n.IsMapping() {
		return nil, n.mismatch(`"name: value" pairs`)
	}
	keys := n.appendKeys(nil)
	if len(keys) > maxEntries {
		return nil, n.Errorf("has more than the limit of %d keys; use fewer", maxEntries)
	}
	i := slices.IndexFunc(keys, func(key string) bool { return printable(key) != key })
	if i >= 0 {
		return nil, n.Errorf("the key %s holds a control character; remove it", Quote(keys[i]))
	}
	return n.Fields(keys...)
}

func (n Node) appendKeys(keys []string) []string {
	if !n.IsMapping() {
		return keys
	}
	for pair := range slices.Chunk(n.raw.Content, 2) {
		key := n.child(pair[0]).raw
		if key.Tag != mergeTag {
			keys = append(keys, key.Value)
			continue
		}
		for _, merged := range n.child(pair[1]).items() {
			keys = merged.appendKeys(keys)
		}
	}
	return keys
}

// JSON returns the value as JSON, with keys in their written order.
func (n Node) JSON() (json.RawMessage, error) { return n.appendJSON(nil) }

func (n Node) appendJSON(out []byte) (_ []byte, err error) {
	if n.raw.Kind == yaml.ScalarNode {
		return n.appendScalar(out)
	}
	brackets, items := "[]", n.items()
	if n.IsMapping() {
		brackets = "{}"
		items, err = n.Entries()
		if err != nil {
			return nil, err
		}
	}
	out = append(out, brackets[0])
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		if n.IsMapping() {
			out = append(appendString(out, item.key), ':')
		}
		out, err = item.appendJSON(out)
		if err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

func (n Node) appendScalar(out []byte) ([]byte, error) {
	switch n.raw.Tag {
	case nullTag:
		return append(out, "null"...), nil
	case "!!bool", "!!int", "!!float":
		text := strings.ToLower(n.raw.Value)
		if !json.Valid([]byte(text)) {
			return nil, n.mismatch("a number as JSON spells it, such as 10 or 0.5, or text in quotes")
		}
		return append(out, text...), nil
	}
	return appendString(out, n.raw.Value), nil
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}
