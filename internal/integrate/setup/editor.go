package setup

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/remit/remit/internal/integrate/setup/configfile"
)

// A step is one edit, with what it takes to revert it in a file that has changed since.
type step struct {
	Path  configfile.Path `json:"path"`
	Value json.RawMessage `json:"value"`
	// Item is set if Value was appended to a list.
	Item bool `json:"item,omitempty"`
	// Replaced is the text of the earlier value or item, if there was one.
	Replaced string `json:"replaced,omitempty"`
	// Existed counts the leading keys of Path that were there already.
	Existed int `json:"existed"`
}

// An editor changes what differs in a file, and notes each step.
type editor struct {
	file  *configfile.File
	steps []step
}

func (e *editor) note(s step) {
	for ; s.Existed < len(s.Path); s.Existed++ {
		value, _ := e.file.Lookup(s.Path[:s.Existed+1])
		if value == nil {
			break
		}
	}
	e.steps = append(e.steps, s)
}

func (e *editor) set(path configfile.Path, value json.RawMessage) error {
	old, err := e.file.Lookup(path)
	if err != nil || configfile.Equal(old, value) {
		return err
	}
	e.note(step{Path: path, Value: value, Replaced: e.file.Source(path)})
	return e.file.Set(path, value)
}

// offer sets path unless the user has.
func (e *editor) offer(path configfile.Path, value json.RawMessage) error {
	if old, err := e.file.Lookup(path); err != nil || old != nil {
		return err
	}
	return e.set(path, value)
}

// include appends item to the list at path, unless it is there.
func (e *editor) include(path configfile.Path, item json.RawMessage) error {
	list, err := e.file.Lookup(path)
	if err != nil || indexOf(list, item) >= 0 {
		return err
	}
	e.note(step{Path: path, Value: item, Item: true})
	return e.file.Append(path, item)
}

// exchange takes old out of the list at path and appends item, unless they are the same.
func (e *editor) exchange(path configfile.Path, old, item json.RawMessage) error {
	list, err := e.file.Lookup(path)
	if err != nil || configfile.Equal(old, item) {
		return err
	}
	e.note(step{Path: path, Value: item, Item: true, Replaced: string(old)})
	return exchangeItem(e.file, path, indexOf(list, old), item)
}

// exchangeItem appends item to the list at path, in place of its item i.
func exchangeItem(file *configfile.File, path configfile.Path, i int, item json.RawMessage) error {
	if err := file.Append(path, item); err != nil {
		return err
	}
	return file.RemoveItem(path, i)
}

// words returns the list of strings at path, and nil for any other value.
func (e *editor) words(path configfile.Path) (words []string) {
	list, _ := e.file.Lookup(path)
	if json.Unmarshal(list, &words) != nil {
		return nil
	}
	return words
}

func indexOf(list, item json.RawMessage) int {
	return slices.IndexFunc(configfile.Items(list), func(other json.RawMessage) bool { return configfile.Equal(other, item) })
}

// register adds remit's MCP server to the servers under key. A new entry is
// one step, since an undo that left a part of it would leave it invalid. In an
// entry that exists, only the required keys are replaced.
func (e *editor) register(key string, entry json.RawMessage, required ...string) error {
	path := configfile.Path{key, "remit"}
	old, err := e.file.Lookup(path)
	if err != nil {
		return err
	}
	if old == nil {
		return e.set(path, entry)
	}
	if slices.ContainsFunc(configfile.Members(old), func(m configfile.Member) bool { return m.Key == "url" || m.Key == "httpUrl" }) {
		return fmt.Errorf("%s is a remote server, which needs another name", path)
	}
	args := e.words(path.Child("args"))
	if args != nil && slices.Index(args, "mcp") != 0 {
		return startedOtherwise(path)
	}
	for _, m := range configfile.Members(entry) {
		change := e.offer
		if slices.Contains(required, m.Key) {
			change = e.set
		}
		if err := change(path.Child(m.Key), m.Value); err != nil {
			return err
		}
	}
	return nil
}

// startedOtherwise refuses an entry such as sh -c "remit mcp", whose arguments would not suit remit.
func startedOtherwise(server configfile.Path) error {
	return fmt.Errorf("%s must be removed or renamed, as its first argument is not mcp", server)
}

// revert takes the step back, unless its value has been edited since.
func (s step) revert(file *configfile.File) (edited bool, err error) {
	now, unreachable := file.Lookup(s.Path)
	if now == nil {
		return unreachable != nil, nil
	}
	i := indexOf(now, s.Value)
	switch {
	case s.Item && i >= 0 && s.Replaced != "":
		return false, exchangeItem(file, s.Path, i, []byte(s.Replaced))
	case s.Item && i >= 0:
		err = file.RemoveItem(s.Path, i)
	case !s.Item && configfile.Equal(now, s.Value) && s.Replaced != "":
		return false, file.Restore(s.Path, s.Replaced)
	case !s.Item && configfile.Equal(now, s.Value):
		err = file.Remove(s.Path)
	default:
		return s.Replaced == "" || file.Source(s.Path) != s.Replaced, nil
	}
	// The lists and objects that the step added go too, once they are empty.
	for depth := len(s.Path); err == nil && depth > s.Existed; depth-- {
		left, _ := file.Lookup(s.Path[:depth])
		if string(left) == "{}" || string(left) == "[]" {
			err = file.Remove(s.Path[:depth])
		}
	}
	return false, err
}
