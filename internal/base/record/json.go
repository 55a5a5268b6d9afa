package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/remit/remit/internal/base/safetext"
)

// Marshal returns r as indented JSON that ends in a newline and is safe to print
// on a terminal. Bytes that are not UTF-8 become U+FFFD.
func Marshal(r *Record) ([]byte, error) { return JSON(r.Filled()) }

// Filled returns a copy of r in which no list is null.
func (r *Record) Filled() *Record {
	c := *r
	c.Action.Argv = orEmpty(c.Action.Argv)
	c.Blocked = orEmpty(c.Blocked)
	c.Changes = orEmpty(c.Changes)
	c.Isolation.Missing = orEmpty(c.Isolation.Missing)
	c.Next = orEmpty(c.Next)
	return &c
}

// JSON is [Marshal] for anything that remit prints or stores beside records.
func JSON(value any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("cannot encode JSON: %w", err)
	}
	return escapeUnseen(buf.Bytes()), nil
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// escapeUnseen escapes the control and invisible characters that JSON permits
// in a string.
func escapeUnseen(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r <= '~' || safetext.Line(string(r)) == string(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// unmarshal reads the record that is stored as id. Undo finds its files by the ID, so the two must agree.
func unmarshal(data []byte, id string) (*Record, error) {
	var r Record
	// A field of another type does not keep the version from being decoded.
	err := json.Unmarshal(data, &r)
	switch {
	case r.Version > Version:
		return nil, fmt.Errorf("it has version %d, and this remit reads %d; upgrade remit", r.Version, Version)
	case err != nil:
		return nil, fmt.Errorf("it is damaged (%w); delete it", err)
	case r.Version < 1 || r.ID != id:
		return nil, fmt.Errorf("it is damaged (version %d, ID %+.40q); delete it", r.Version, r.ID)
	}
	return &r, nil
}
