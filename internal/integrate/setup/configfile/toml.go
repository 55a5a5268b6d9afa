package configfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

type tomlText struct {
	text    string
	root    any
	entries []entry
}

// An entry is a table's header, or a key with its value.
type entry struct {
	path Path
	// table is the header or the inline table that a key stands in.
	table        Path
	whole, value span
	isHeader     bool
	isInline     bool // its value is an inline table
	inInline     bool
}

func parseTOML(text string) (syntax, error) {
	t := &tomlText{text: text}
	if err := toml.Unmarshal([]byte(text), &t.root); err != nil {
		place := ""
		if decoding, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := decoding.Position()
			place = fmt.Sprintf("line %d: ", line)
		}
		return nil, fmt.Errorf("it is not valid TOML: %s%s", place, strings.TrimPrefix(err.Error(), "toml: "))
	}
	var parser unstable.Parser
	var table Path
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			t.addKey(node, table, false)
			continue
		}
		var key span
		table, key = keyOf(node, nil)
		whole := span{strings.LastIndexByte(text[:key.start], '['), key.end + strings.IndexByte(text[key.end:], ']') + 1}
		if node.Kind == unstable.ArrayTable {
			whole = span{whole.start - 1, whole.end + 1}
		}
		t.entries = append(t.entries, entry{path: table, whole: whole, isHeader: true})
	}
	return t, parser.Error()
}

func keyOf(node *unstable.Node, table Path) (path Path, key span) {
	path = table
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		if len(path) == len(table) {
			key.start = int(part.Raw.Offset)
		}
		path, key.end = path.Child(string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return path, key
}

func (t *tomlText) addKey(node *unstable.Node, table Path, inInline bool) {
	path, key := keyOf(node, table)
	end := int(node.Raw.Offset + node.Raw.Length)
	start := len(t.text) - len(strings.TrimLeft(t.text[key.end:], " \t="))
	isInline := node.Value().Kind == unstable.InlineTable
	t.entries = append(t.entries, entry{
		path: path, table: table, whole: span{key.start, end}, value: span{start, end}, isInline: isInline, inInline: inInline,
	})
	for members := node.Value().Children(); isInline && members.Next(); {
		t.addKey(members.Node(), path, true)
	}
}

func (t *tomlText) lookup(path Path) (json.RawMessage, error) {
	value := reflect.ValueOf(t.root)
	for i, key := range path {
		if !value.IsValid() {
			return nil, nil
		}
		if value.Kind() != reflect.Map {
			return nil, fmt.Errorf("%s is not a table", path[:i])
		}
		value = value.MapIndex(reflect.ValueOf(key))
		if !value.IsValid() {
			return nil, nil
		}
		value = value.Elem()
	}
	data, err := json.Marshal(value.Interface())
	if err != nil {
		return nil, fmt.Errorf("%s holds a number that is not finite", path)
	}
	return data, nil
}

// last returns the last entry that passes test.
func (t *tomlText) last(test func(entry) bool) (entry, bool) {
	for _, e := range slices.Backward(t.entries) {
		if test(e) {
			return e, true
		}
	}
	return entry{}, false
}

func (t *tomlText) span(path Path) (span, bool) {
	e, ok := t.last(func(e entry) bool { return !e.isHeader && slices.Equal(e.path, path) })
	return e.value, ok
}

// render relies on TOML spelling strings, numbers and booleans as JSON does.
func (t *tomlText) render(value json.RawMessage) string {
	var parts []string
	switch value[0] {
	case '{':
		for _, m := range Members(value) {
			parts = append(parts, t.assignment(Path{m.Key}, m.Value))
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	case '[':
		for _, item := range Items(value) {
			parts = append(parts, t.render(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return string(value)
}

// assignment takes keys that need no quotes.
func (t *tomlText) assignment(key Path, value json.RawMessage) string {
	return key.String() + " = " + t.render(value)
}

func (t *tomlText) add(path Path, value json.RawMessage) string {
	if table, ok := t.last(func(e entry) bool { return e.isInline && path.hasPrefix(e.path) }); ok {
		added := t.assignment(path[len(table.path):], value)
		if member, ok := t.last(func(e entry) bool { return slices.Equal(e.table, table.path) }); ok {
			return splice(t.text, at(member.whole.end), ", "+added)
		}
		return splice(t.text, at(table.value.start+1), added)
	}
	if value[0] == '{' {
		return t.addTable(path, Members(value))
	}
	parent := path[:len(path)-1]
	sibling, ok := t.last(func(e entry) bool {
		if e.isHeader {
			return slices.Equal(e.path, parent)
		}
		return !e.inInline && e.path.hasPrefix(parent) && parent.hasPrefix(e.table)
	})
	if !ok && len(parent) == 0 {
		return t.assignment(path, value) + newline(t.text) + t.text
	}
	if !ok {
		return t.addTable(parent, []Member{{path[len(parent)], value}})
	}
	if sibling.isHeader {
		sibling.table = parent
	}
	added := newline(t.text) + indentAt(t.text, sibling.whole.start) + t.assignment(path[len(sibling.table):], value)
	return splice(t.text, at(lineEnd(t.text, sibling.whole.end)), added)
}

func (t *tomlText) addTable(path Path, members []Member) string {
	text, nl := t.text, newline(t.text)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += nl
	}
	if text != "" {
		text += nl
	}
	lines := []string{"[" + path.String() + "]"}
	for _, m := range members {
		lines = append(lines, t.assignment(Path{m.Key}, m.Value))
	}
	return text + strings.Join(lines, nl) + nl
}

func (t *tomlText) remove(path Path) string {
	text := t.text
	for _, e := range slices.Backward(t.entries) {
		switch {
		case !e.path.hasPrefix(path), e.inInline && e.table.hasPrefix(path):
		case e.inInline:
			text = cutMember(text, e.whole)
		case e.isHeader:
			text = cutBlankLineBefore(cut(text, e.whole), lineStart(text, e.whole.start))
		default:
			text = cut(text, e.whole)
		}
	}
	return text
}

// cutMember removes a member of an inline table, with a comma beside it.
func cutMember(text string, s span) string {
	if before, ok := strings.CutSuffix(strings.TrimRight(text[:s.start], " \t"), ","); ok {
		return before + text[s.end:]
	}
	// The comma may be on a later line, past comments.
	next := strings.TrimLeft(text[s.end:], " \t\r\n")
	for strings.HasPrefix(next, "#") {
		next = strings.TrimLeft(next[lineEnd(next, 0):], " \t\r\n")
	}
	if after, ok := strings.CutPrefix(next, ","); ok {
		text = text[:len(text)-len(next)] + after
	}
	return cut(text, s)
}

func cutBlankLineBefore(text string, offset int) string {
	nl := newline(text)
	if strings.HasSuffix(text[:offset], nl+nl) {
		return splice(text, span{offset - len(nl), offset}, "")
	}
	return text
}
