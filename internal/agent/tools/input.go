package tools

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
)

const (
	maxInput = 32 << 20
	maxNeeds = 32
	maxPath  = 4096

	defaultTimeout = 2 * time.Minute
	maxTimeout     = 10 * time.Minute
	maxJobTimeout  = 2 * time.Hour
)

// decode ignores unknown keys, which therefore grant nothing.
func decode(input json.RawMessage, into any) error {
	if len(input) > maxInput {
		return fmt.Errorf("the input is over %d MiB: split the work", maxInput>>20)
	}
	err := json.Unmarshal(input, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("%s cannot be a JSON %s: follow the tool's schema", wrong.Field, wrong.Value)
	}
	if err != nil {
		return errors.New("the input is not a JSON object: follow the tool's schema")
	}
	return nil
}

// A jsonObject is read by exact keys, and keeps the members that remit does not know. It is written with sorted keys.
type jsonObject map[string]json.RawMessage

func (o jsonObject) text(key string) (value string) {
	_ = json.Unmarshal(o[key], &value) // Any other type is no text.
	return value
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// A number and a boolean may be in quotes, as models often write them and Claude Code accepts.
type (
	number  float64
	boolean bool
)

func (n *number) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(unquoted(data), (*float64)(n))
}
func (b *boolean) UnmarshalJSON(data []byte) error { return json.Unmarshal(unquoted(data), (*bool)(b)) }

// unquoted returns the JSON that a string holds, and any other value as it is.
func unquoted(data []byte) []byte {
	var text string
	if json.Unmarshal(data, &text) == nil && json.Valid([]byte(text)) {
		return []byte(text)
	}
	return data
}

// timeLimit reads a timeout in milliseconds, where zero is unset.
func timeLimit(ms number, most time.Duration) (time.Duration, error) {
	switch {
	case ms == 0:
		return defaultTimeout, nil
	case ms < 1 || ms > number(most.Milliseconds()):
		return 0, fmt.Errorf("timeout is %.0f: give 1 to %d milliseconds, or with run_in_background up to %d", ms, maxTimeout.Milliseconds(), maxJobTimeout.Milliseconds())
	}
	return time.Duration(ms) * time.Millisecond, nil
}

// An accessInput is the part of a tool's input that asks for more access.
type accessInput struct {
	Needs json.RawMessage `json:"needs,omitempty"`
	Why   string          `json:"why"`
}

// needs resolves links now, so that whoever approves sees the real place.
func (p accessInput) needs(dir string) (needs action.Needs, err error) {
	if len(p.Why) > approval.MaxText {
		return needs, fmt.Errorf("why is over %d bytes: shorten it", approval.MaxText)
	}
	if len(p.Needs) == 0 {
		return needs, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(unquoted(p.Needs)))
	decoder.DisallowUnknownFields()
	switch {
	case decoder.Decode(&needs) != nil:
		return needs, errors.New(`needs is malformed: give an object with any of "hosts", "read" and "write", each a list of strings`)
	case len(needs.Hosts)+len(needs.Read)+len(needs.Write) > maxNeeds:
		return needs, fmt.Errorf("needs has over %d entries: ask for fewer", maxNeeds)
	case !needs.IsZero() && strings.TrimSpace(p.Why) == "":
		return needs, errors.New("needs comes without why: say why the access is needed")
	}
	for _, paths := range [][]string{needs.Read, needs.Write} {
		for i, path := range paths {
			paths[i], err = absolute("a path in needs", path, dir)
			if err != nil {
				return needs, err
			}
		}
	}
	return gate.ResolveNeeds(needs, dir)
}

// absolute does not clean the path, as ".." after a link is not its lexical parent.
func absolute(field, path, dir string) (string, error) {
	switch {
	case path == "":
		return "", fmt.Errorf("%s is missing: give a path", field)
	case len(path) > maxPath || strings.ContainsRune(path, 0):
		return "", fmt.Errorf("%s is over %d bytes or holds a NUL: give a real path", field, maxPath)
	case path == "~" || strings.HasPrefix(path, "~/"):
		return "", fmt.Errorf("%s starts with ~, which is not expanded: give the full path", field)
	case filepath.IsAbs(path):
		return path, nil
	}
	return dir + "/" + path, nil
}
