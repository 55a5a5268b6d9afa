// Package yamlfile reads the YAML files that people write, strictly.
//
// Call [Read], then walk the result with [Node.Fields], [Node.List] and the
// accessors for single values. Every error is one line that starts with the
// file's name and, where it is known, the line.
//
// A file is YAML or JSON, in UTF-8 or in UTF-16 with a byte order mark.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/remit/remit/internal/base/safefile"
)

const (
	// MaxSize bounds a file, and separately what its aliases stand for.
	MaxSize = 4 << 20
	// MaxDepth bounds the nesting of lists, mappings and aliases.
	MaxDepth = 64
)

// Read parses the regular file at path, which messages call name.
// The error for an absent file matches [fs.ErrNotExist].
func Read(path, name string) (Node, error) {
	data, err := ReadBytes(path, name)
	if err != nil {
		return Node{}, err
	}
	return Parse(data, name)
}

// ReadBytes is the first half of [Read], for a caller that needs the very bytes
// that it gives to [Parse].
func ReadBytes(path, name string) ([]byte, error) {
	data, err := safefile.ReadFile(path, MaxSize)
	_, tooLarge := errors.AsType[*safefile.TooLargeError](err)
	if tooLarge {
		return nil, errTooLarge(printable(name))
	}
	if errors.Is(err, safefile.ErrNotRegular) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s: is a folder; name a YAML file", printable(name))
		}
		return nil, fmt.Errorf("%s: is a pipe or device; save the YAML in a regular file", printable(name))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", printable(name), err)
	}
	return data, nil
}

func errTooLarge(name string) error {
	return fmt.Errorf("%s: is larger than the limit of %d MiB; shorten it", name, MaxSize>>20)
}

// Parse parses data, which messages call name. A file with no content gives
// a node that reads as an empty mapping or list.
func Parse(data []byte, name string) (Node, error) {
	name = printable(name)
	if len(data) > MaxSize {
		return Node{}, errTooLarge(name)
	}
	root := Node{file: name, line: 1, raw: &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag}}
	decoder := yaml.NewDecoder(bytes.NewReader(respellJSON(data)))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Node{}, syntaxError(name, data, err)
		}
		content := root.child(document.Content[0])
		if content.isNull() {
			continue
		}
		if !root.isNull() {
			return Node{}, root.child(&document).Errorf("a second document starts here; remove the --- and join the two")
		}
		root = content
	}
	c := checker{root: root}
	if err := c.check(root.raw, nil, 0); err != nil {
		return Node{}, err
	}
	return root, nil
}

// A checker walks a document once, so that later walks are known to be short.
type checker struct {
	root    Node
	aliased int // bytes reached through aliases
}

// nodeCost makes empty values count towards the limit on aliases.
const nodeCost = 8

// check visits n, which is reached through the alias via unless that is nil.
func (c *checker) check(n, via *yaml.Node, depth int) error {
	if via != nil {
		c.aliased += nodeCost + len(n.Value)
		if c.aliased > MaxSize {
			return c.root.child(via).Errorf("aliases expand to more than the limit of %d MiB; use fewer", MaxSize>>20)
		}
	}
	if depth > MaxDepth {
		return c.root.child(n).Errorf("nested deeper than the limit of %d levels; flatten it, and let no alias contain itself", MaxDepth)
	}
	if n.Style&yaml.TaggedStyle != 0 && !isCoreTag(n.Tag) {
		return c.root.child(n).Errorf("%s is a YAML tag, which has no meaning here; put the value in quotes", Quote(n.Tag))
	}
	if n.Kind == yaml.AliasNode {
		if via == nil {
			via = n
		}
		return c.check(n.Alias, via, depth+1)
	}
	for _, child := range n.Content {
		if err := c.check(child, via, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func isCoreTag(tag string) bool {
	switch tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!seq", "!!map", mergeTag:
		return true
	}
	return false
}
