package configfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

type jsonText struct {
	text string
	root hujson.Value
}

// maxDepth keeps hujson, which has no limit of its own, within its stack. It is
// generous because brackets in strings count too.
const maxDepth = 50_000

func tooDeep(text string) bool {
	depth := 0
	for i := 0; i < len(text) && depth <= maxDepth; i++ {
		switch text[i] {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	return depth > maxDepth
}

func parseJSON(text string) (syntax, error) {
	if tooDeep(text) {
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	// hujson wants a newline after a last comment.
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	return &jsonText{text, root}, nil
}

// An element is an object's member or a list's item.
type element struct {
	key   string
	start int
	value *hujson.Value
}

func elements(container *hujson.Value) (all []element) {
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i, m := range c.Members {
			all = append(all, element{m.Name.Value.(hujson.Literal).String(), m.Name.StartOffset, &c.Members[i].Value})
		}
	case *hujson.Array:
		for i, item := range c.Elements {
			all = append(all, element{"", item.StartOffset, &c.Elements[i]})
		}
	}
	return all
}

// comma returns where the comma after e is, or would be.
func (e element) comma() span {
	offset := e.value.EndOffset + len(e.value.AfterExtra)
	return span{offset, offset + 1}
}

// hasTrailingComma relies on hujson, which otherwise gives what follows the
// last element to its container.
func hasTrailingComma(all []element) bool { return all[len(all)-1].value.AfterExtra != nil }

// walk follows path as far as it exists, and returns the keys that are left.
func (j *jsonText) walk(path Path) (value *hujson.Value, missing Path, err error) {
	value = &j.root
	for i, key := range path {
		if value.Value.Kind() != '{' {
			return nil, nil, fmt.Errorf("line %d: %s is not an object", j.line(value.StartOffset), path[:i])
		}
		found := slices.DeleteFunc(elements(value), func(e element) bool { return e.key != key })
		if len(found) == 0 {
			return value, path[i:], nil
		}
		if len(found) > 1 {
			return nil, nil, fmt.Errorf("line %d: %s is set twice", j.line(found[1].start), path[:i+1])
		}
		value = found[0].value
	}
	return value, nil, nil
}

func (j *jsonText) line(offset int) int { return strings.Count(j.text[:offset], "\n") + 1 }

func (j *jsonText) lookup(path Path) (json.RawMessage, error) {
	value, missing, err := j.walk(path)
	if err != nil || missing != nil {
		return nil, err
	}
	plain := value.Clone()
	plain.Minimize()
	return plain.Pack(), nil
}

func (j *jsonText) span(path Path) (span, bool) {
	value, missing, err := j.walk(path)
	if err != nil || missing != nil {
		return span{}, false
	}
	return span{value.StartOffset, value.EndOffset}, true
}

func (j *jsonText) render(value json.RawMessage) string {
	var out bytes.Buffer
	_ = json.Compact(&out, value) // The edited text is parsed again.
	return out.String()
}

func (j *jsonText) add(path Path, value json.RawMessage) string {
	object, missing, _ := j.walk(path)
	for _, key := range slices.Backward(missing[1:]) {
		value = fmt.Appendf(nil, "{%s:%s}", string(hujson.String(key)), value)
	}
	return j.insert(object, string(hujson.String(missing[0]))+": ", value)
}

// insert ends a container with label and value, laid out like its other elements.
func (j *jsonText) insert(container *hujson.Value, label string, value json.RawMessage) string {
	all := elements(container)
	inside := j.text[container.StartOffset : container.EndOffset-1]
	if len(all) > 0 && !strings.Contains(j.text[container.StartOffset:all[len(all)-1].start], "\n") {
		return splice(j.text, at(all[len(all)-1].value.EndOffset), ", "+label+j.render(value))
	}
	step, outer := "  ", indentAt(j.text, container.StartOffset)
	top := elements(&j.root)
	if len(top) > 0 {
		step = cmp.Or(indentAt(j.text, top[0].start), step)
	}
	indent := outer + step
	if len(all) > 0 {
		indent = indentAt(j.text, all[len(all)-1].start)
	}
	var body bytes.Buffer
	_ = json.Indent(&body, bytes.TrimSpace(value), indent, step) // The edited text is parsed again.
	added := strings.ReplaceAll("\n"+indent+label+body.String(), "\n", newline(j.text))
	// The last element keeps the comments that follow it.
	end := container.StartOffset + len(strings.TrimRight(inside, " \t\r\n"))
	end = min(lineEnd(j.text, end), container.EndOffset-1)
	if end == container.EndOffset-1 && len(all) == 0 {
		added += newline(j.text) + outer
	}
	switch {
	case len(all) == 0:
		return splice(j.text, at(end), added)
	case hasTrailingComma(all):
		return splice(j.text, at(end), added+",")
	}
	return splice(splice(j.text, at(end), added), at(all[len(all)-1].value.EndOffset), ",")
}

func (j *jsonText) remove(path Path) string {
	object, _, _ := j.walk(path[:len(path)-1])
	return j.delete(object, slices.IndexFunc(elements(object), func(e element) bool { return e.key == path[len(path)-1] }))
}

// delete takes out a container's element i with one comma, and leaves the comments around it.
func (j *jsonText) delete(container *hujson.Value, i int) string {
	all := elements(container)
	own := span{all[i].start, all[i].value.EndOffset}
	inside := span{container.StartOffset + 1, container.EndOffset - 1}
	switch {
	case strings.Trim(j.text[inside.start:own.start]+j.text[own.end:inside.end], ", \t\r\n") == "":
		return splice(j.text, inside, "")
	case i < len(all)-1 || hasTrailingComma(all):
		return cut(splice(j.text, all[i].comma(), ""), own)
	case i > 0:
		return splice(cut(j.text, own), all[i-1].comma(), "")
	}
	return cut(j.text, own)
}

// list finds a JSON file's list, which is nil if path has no value.
func (f *File) list(path Path) (*jsonText, *hujson.Value, error) {
	j, ok := f.syntax.(*jsonText)
	if !ok {
		return nil, nil, fmt.Errorf("%s: remit edits lists in JSON only", path)
	}
	list, missing, err := j.walk(path)
	if err != nil || missing != nil {
		return j, nil, err
	}
	if list.Value.Kind() != '[' {
		return nil, nil, fmt.Errorf("line %d: %s is not a list", j.line(list.StartOffset), path)
	}
	return j, list, nil
}

// Append ends the list at path with item, and adds the list if need be.
func (f *File) Append(path Path, item json.RawMessage) error {
	j, list, err := f.list(path)
	if err != nil {
		return err
	}
	if list == nil {
		return f.Set(path, fmt.Appendf(nil, "[%s]", item))
	}
	return f.edit(path, j.insert(list, "", item))
}

// RemoveItem takes item i out of the list at path.
func (f *File) RemoveItem(path Path, i int) error {
	j, list, err := f.list(path)
	if err != nil || list == nil {
		return err
	}
	return f.edit(path, j.delete(list, i))
}
