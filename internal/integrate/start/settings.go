package start

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/integrate/setup/configfile"
)

const maxSettings = 16 << 20

// settings are files of the user's, of which a later one wins. A repository's
// are never among them, as they say where the login is sent.
type settings []*configfile.File

// readSettings passes over a file that does not exist.
func readSettings(paths ...string) (all settings, err error) {
	for _, path := range paths {
		data, err := readOptional(path, maxSettings)
		if err == nil && data != nil {
			err = all.add(path, data)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
	}
	return all, nil
}

func (s *settings) add(name string, data []byte) error {
	file, err := configfile.Parse(name, data)
	if err == nil {
		*s = append(*s, file)
	}
	return err
}

// get reads the value at path, if one of the right type is there.
func (s settings) get(into any, path ...string) {
	for _, file := range s {
		value, _ := file.Lookup(path)
		if value != nil {
			_ = json.Unmarshal(value, into) // The agent itself complains of a wrong type.
		}
	}
}

func (s settings) text(path ...string) (text string) {
	s.get(&text, path...)
	return strings.TrimSpace(text)
}

func (s settings) header(path ...string) http.Header {
	var values map[string]string
	s.get(&values, path...)
	header := http.Header{}
	for name, value := range values {
		header.Set(name, value)
	}
	return header
}

// readOptional returns nil for a file that does not exist.
func readOptional(path string, limit int64) ([]byte, error) {
	data, err := safefile.ReadFile(path, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}
