package importer

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// A node is a JSON value that knows its place, and the order of its keys.
type node struct {
	source, key string
	kind        hujson.Kind
	text        string
	children    []*node
}

const (
	object hujson.Kind = '{'
	array  hujson.Kind = '['
	str    hujson.Kind = '"'
	yes    hujson.Kind = 't'
	no     hujson.Kind = 'f'
)

// parseJSON reads an object, with comments and final commas.
func parseJSON(f File) (*node, error) {
	// The parser recurses at each bracket, so their number bounds its stack.
	if bytes.Count(f.Data, []byte("["))+bytes.Count(f.Data, []byte("{")) > 5*maxRules {
		return nil, fmt.Errorf("%s is over the limit of %d brackets: import fewer rules", f.Name, 5*maxRules)
	}
	value, err := hujson.Parse(append(slices.Clip(f.Data), '\n'))
	if err != nil {
		return nil, fmt.Errorf("%s is not valid JSON: %s", f.Name, strings.TrimPrefix(err.Error(), "hujson: "))
	}
	root := (&lineCounter{file: f}).convert(value)
	return root, root.want(object, "an object")
}

// A lineCounter names the lines of offsets, which it must get in rising order.
type lineCounter struct {
	file           File
	offset, breaks int
}

func (c *lineCounter) source(offset int) string {
	c.breaks += bytes.Count(c.file.Data[c.offset:offset], []byte("\n"))
	c.offset = offset
	return fmt.Sprintf("%s:%d", c.file.Name, c.breaks+1)
}

func (c *lineCounter) convert(value hujson.Value) *node {
	n := &node{source: c.source(value.StartOffset), kind: value.Value.Kind()}
	switch v := value.Value.(type) {
	case hujson.Literal:
		n.text = v.String()
	case *hujson.Array:
		for _, element := range v.Elements {
			n.children = append(n.children, c.convert(element))
		}
	case *hujson.Object:
		// As in JavaScript, a repeated key keeps its first place and its last value.
		places := map[string]int{}
		for _, member := range v.Members {
			child := c.convert(member.Value)
			child.key = member.Name.Value.(hujson.Literal).String()
			i, repeated := places[child.key]
			if repeated {
				n.children[i] = child
			} else {
				places[child.key], n.children = len(n.children), append(n.children, child)
			}
		}
	}
	return n
}

func (n *node) is(kind hujson.Kind) bool { return n != nil && n.kind == kind }

// list returns the members or elements of n, which may be nil.
func (n *node) list() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

// get returns nil for an absent key.
func (n *node) get(key string) *node {
	i := slices.IndexFunc(n.list(), func(child *node) bool { return child.key == key })
	if i >= 0 {
		return n.children[i]
	}
	return nil
}

// want refuses a node that is present and of another kind.
func (n *node) want(kind hujson.Kind, name string) error {
	switch {
	case n == nil || n.kind == kind:
		return nil
	case n.key == "":
		return fmt.Errorf("%s: this value has the wrong type: write %s", n.source, name)
	}
	return fmt.Errorf("%s: %q has the wrong type: write %s", n.source, n.key, name)
}

// strings returns the elements of a list of strings. A lone string is such a list.
func (n *node) strings() ([]*node, error) {
	if n.is(str) {
		return []*node{n}, nil
	}
	for _, element := range n.list() {
		if err := element.want(str, "a string"); err != nil {
			return nil, err
		}
	}
	return n.list(), n.want(array, "a list of strings")
}

// merge lays over on n, key by key. A key keeps its first place.
func (n *node) merge(over *node) *node {
	if !n.is(object) || !over.is(object) {
		return over
	}
	places := map[string]int{}
	for i, child := range n.children {
		places[child.key] = i
	}
	for _, child := range over.children {
		if i, ok := places[child.key]; ok {
			n.children[i] = n.children[i].merge(child)
		} else {
			n.children = append(n.children, child)
		}
	}
	return n
}
