package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/remit/remit/internal/agent/messages"
	"github.com/remit/remit/internal/base/safefile"
)

// historyHead is the first line of a history, with its version.
const historyHead = `{"remit_messages":1}` + "\n"

// A history is the conversation of runtime api. Each further line of its file is a list of messages.
// The file lies where Claude Code's would, so that it is packed and resumed in the same way.
type history struct {
	file     *os.File
	messages []messages.Message
}

func (s *session) openHistory() (*history, error) {
	root, err := os.OpenRoot(s.folder.config)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name := path.Join("projects", "api", s.report.ID+".jsonl")
	data := []byte(historyHead)
	switch {
	case s.report.ID == s.Resume:
		data, err = safefile.ReadIn(root, name, maxUnpacked)
	case s.resumed():
		data, err = safefile.ReadIn(root, importedFile, maxUnpacked)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the conversation: %w: start a new one", err)
	}
	lines, ok := bytes.CutPrefix(data, []byte(historyHead))
	if !ok {
		return nil, errors.New("the conversation is that of another runtime, or of a newer remit: go on with that, or start a new one")
	}
	lines = lines[:bytes.LastIndexByte(lines, '\n')+1] // A killed remit may have left half a line.
	h := new(history)
	for line := range bytes.Lines(lines) {
		var added []messages.Message
		if err := json.Unmarshal(line, &added); err != nil {
			return nil, fmt.Errorf("the conversation is damaged (%w): start a new one", err)
		}
		h.join(added)
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return nil, err
	}
	if err := safefile.Replace(root, name, append([]byte(historyHead), lines...), safefile.Options{Mode: 0o600}); err != nil {
		return nil, err
	}
	h.file, err = root.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	return h, err
}

// join keeps the roles alternating, and leaves out an empty message.
func (h *history) join(added []messages.Message) {
	for _, m := range added {
		last := len(h.messages) - 1
		switch {
		case len(m.Content) == 0:
		case last >= 0 && h.messages[last].Role == m.Role:
			h.messages[last].Content = append(h.messages[last].Content, m.Content...)
		default:
			h.messages = append(h.messages, m)
		}
	}
}

func (h *history) add(added ...messages.Message) error {
	h.join(added)
	if err := json.NewEncoder(h.file).Encode(added); err != nil {
		return fmt.Errorf("cannot keep the conversation: %w: free some space", err)
	}
	return nil
}
