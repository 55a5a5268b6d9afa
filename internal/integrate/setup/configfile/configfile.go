// Package configfile edits another program's JSON, JSONC or TOML settings by
// splicing their text, so that order, layout and comments stay.
// Call [Parse], edit the [File], and write its [File.Bytes].
//
// Whatever the format, values go in and come out as JSON.
package configfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Path leads from the top of a file through the keys of its objects.
type Path []string

func (p Path) String() string { return strings.Join(p, ".") }

// Child returns the path of a key of the object at p.
func (p Path) Child(key string) Path { return append(slices.Clip(p), key) }

func (p Path) hasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// A syntax is one parsed text. Its edits return the new text.
type syntax interface {
	lookup(Path) (json.RawMessage, error)
	// span locates the text of a value that lookup found.
	span(Path) (span, bool)
	// render writes a value that replaces another.
	render(value json.RawMessage) string
	// add sets a key that lookup did not find.
	add(Path, json.RawMessage) string
	remove(Path) string
}

// A File is the text of a settings file. An edit that fails leaves it as it was.
type File struct {
	parse  func(text string) (syntax, error)
	mark   string // the byte order mark, if any
	text   string
	syntax syntax
}

// Parse reads data as TOML if name ends in .toml, and else as JSON with
// optional comments and trailing commas. An empty file holds no settings.
func Parse(name string, data []byte) (*File, error) {
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text")
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	f := &File{parse: parseJSON, mark: string(data[:len(data)-len(text)])}
	if strings.HasSuffix(name, ".toml") {
		f.parse = parseTOML
	} else if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	return f, f.reparse(text)
}

func (f *File) reparse(text string) error {
	parsed, err := f.parse(text)
	if err == nil {
		f.text, f.syntax = text, parsed
	}
	return err
}

func (f *File) edit(path Path, text string) error {
	if err := f.reparse(text); err != nil {
		return fmt.Errorf("%s is written in a way that remit cannot edit", path)
	}
	return nil
}

// Bytes returns the file with the edits so far.
func (f *File) Bytes() []byte { return []byte(f.mark + f.text) }

// Blank reports whether the file holds neither a setting nor a comment.
func (f *File) Blank() bool {
	text := strings.Join(strings.Fields(f.text), "")
	return text == "" || text == "{}"
}

// Lookup returns the value at path, or nil if there is none.
func (f *File) Lookup(path Path) (json.RawMessage, error) { return f.syntax.lookup(path) }

// Source returns the value at path as it is written, for [File.Restore].
func (f *File) Source(path Path) string {
	s, _ := f.syntax.span(path)
	return f.text[s.start:s.end]
}

// Restore puts what [File.Source] returned in the place of the value at path.
func (f *File) Restore(path Path, source string) error {
	s, ok := f.syntax.span(path)
	if !ok {
		return fmt.Errorf("%s is not a single value", path)
	}
	return f.edit(path, splice(f.text, s, source))
}

// Set gives path a value, and adds the objects that lead to it.
func (f *File) Set(path Path, value json.RawMessage) error {
	old, err := f.Lookup(path)
	if err != nil {
		return err
	}
	if old != nil {
		return f.Restore(path, f.syntax.render(value))
	}
	return f.edit(path, f.syntax.add(path, value))
}

// Remove takes out the key at path, if it is there.
func (f *File) Remove(path Path) error {
	if old, err := f.Lookup(path); err != nil || old == nil {
		return err
	}
	return f.edit(path, f.syntax.remove(path))
}

// Encode returns a value that holds only strings, numbers and booleans as JSON.
func Encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Such a value always encodes.
	return bytes.TrimSpace(out.Bytes())
}

// Equal reports whether a and b are the same value, in any order and spelling.
func Equal(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// A Member is a key of an object, with its value.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Members returns an object's members in order, and nil for any other value.
func Members(object json.RawMessage) (members []Member) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	open, _ := decoder.Token()
	if open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var m Member
		key, _ := decoder.Token()
		m.Key, _ = key.(string)
		if decoder.Decode(&m.Value) != nil {
			return nil
		}
		members = append(members, m)
	}
	return members
}

// Items returns a list's items, and nil for any other value.
func Items(list json.RawMessage) (items []json.RawMessage) {
	if json.Unmarshal(list, &items) != nil {
		return nil
	}
	return items
}
