package messages

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestThinkingGoesBackUnchanged(t *testing.T) {
	stream := `data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}
data: {"type":"content_block_delta","index":0,"delta":{"signature":"sig"}}
data: {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"Bash","input":{}}}
data: {"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"a\":"}}
data: {"type":"content_block_delta","index":1,"delta":{"partial_json":"1}"}}
`
	if _, err := readStream(strings.NewReader(stream)); err == nil {
		t.Error("half an answer passed for a whole one")
	}
	answer, err := readStream(strings.NewReader(stream + `data: {"type":"message_delta","delta":{"stop_reason":"tool_use"}}`))
	got, _ := json.Marshal(answer.Content)
	if want := `[{"type":"thinking","thinking":"","signature":"sig"},{"type":"tool_use","id":"t","name":"Bash","input":{"a":1}}]`; string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
