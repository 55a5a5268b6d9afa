package claude

import (
	"encoding/json"
	"slices"
	"sync"
)

// verbatim keeps each call's input as the model streamed it. The CLI drops a
// leading cd to its own directory, which is wrong for a shell that has moved
// on, and the spaces at the ends of a file's lines.
type verbatim struct {
	mu sync.Mutex
	// streaming maps a block's index to its call, and inputs a call to its input so far.
	streaming map[int]string
	inputs    map[string][]byte
}

func (v *verbatim) receive(raw []byte) error {
	var line struct {
		Event struct {
			Type  string
			Index int
			Block block `json:"content_block"`
			Delta struct {
				JSON string `json:"partial_json"`
			}
		}
	}
	if json.Unmarshal(raw, &line) != nil {
		return unreadable(raw)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	switch e := line.Event; {
	case e.Type == "message_start":
		v.streaming, v.inputs = map[int]string{}, map[string][]byte{}
	case e.Type == "content_block_start" && slices.Contains([]string{"Bash", "Write", "Edit"}, e.Block.Name) && v.streaming != nil:
		v.streaming[e.Index] = e.Block.ID
	case e.Type == "content_block_delta":
		if id, ok := v.streaming[e.Index]; ok && len(v.inputs[id]) < maxLine {
			v.inputs[id] = append(v.inputs[id], e.Delta.JSON...)
		}
	}
	return nil
}

// input returns the model's own input for a call, where that is known.
func (v *verbatim) input(id string, tidied json.RawMessage) json.RawMessage {
	v.mu.Lock()
	defer v.mu.Unlock()
	if own := v.inputs[id]; json.Valid(own) {
		return own
	}
	return tidied
}
