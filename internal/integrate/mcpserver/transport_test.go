package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const longestLine = 200

// exchange reads all of input, then answers each call, and returns the messages that got through and the output.
func exchange(t *testing.T, input string) (messages []jsonrpc.Message, output string) {
	var out bytes.Buffer
	conn := newTransport(t.Context(), bufio.NewReaderSize(strings.NewReader(input), longestLine), &out)
	for {
		message, err := conn.Read(t.Context())
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		messages = append(messages, message)
	}
	for _, message := range messages {
		if call, ok := message.(*jsonrpc.Request); ok && call.IsCall() {
			if err := conn.Write(t.Context(), &jsonrpc.Response{ID: call.ID, Result: []byte("{}")}); err != nil {
				t.Fatal(err)
			}
		}
	}
	return messages, out.String()
}

const (
	ping   = `{"jsonrpc":"2.0","id":7,"method":"ping"}`
	pong   = `{"jsonrpc":"2.0","id":7,"result":{}}`
	cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":`
)

// Each of these gets one line that starts as given, or none.
var answers = map[string]string{
	ping: pong,
	ping + "\n" + cancel + `{"requestId":7}}`:                        "",
	ping + "\n" + cancel + `{"requestId":"7"}}`:                      pong,
	ping + "\n" + cancel + `[]}`:                                     pong,
	cancel + `{"requestId":7}}` + "\n" + ping:                        pong,
	`{"jsonrpc":"1.0","id":"a","method":"ping"}`:                     `{"jsonrpc":"2.0","id":"a","error":{"code":-32600`,
	`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping","par`:    `{"jsonrpc":"2.0","id":9007199254740993,"error":{"code":-32700`,
	`{"jsonrpc":"2.0","id":1,"method":"a","params":"` + "\xff\"}":    `{"jsonrpc":"2.0","id":1,"error":{"code":-32700`,
	`{"jsonrpc":"1.0","id":1,"result":{}}`:                           `{"jsonrpc":"2.0","error":{"code":-32600`,
	"[" + ping + "]":                                                 `{"jsonrpc":"2.0","error":{"code":-32600`,
	`{"jsonrpc":"2.0","error":{"code":-32700,"message":"not JSON"}}`: "",
}

func TestAnswers(t *testing.T) {
	for input, want := range answers {
		_, got := exchange(t, input)
		if !strings.HasPrefix(got, want) || strings.Count(got, "\n") != min(len(want), 1) {
			t.Errorf("%s\ngets %s\nwant %s", input, got, want)
		}
	}
}

func TestALongCallIsRefusedUnderItsID(t *testing.T) {
	_, got := exchange(t, `{"jsonrpc":"2.0","id":1,"method":"a","params":`+strings.Repeat("x", longestLine)+"\n"+ping)
	if !strings.HasPrefix(got, `{"jsonrpc":"2.0","id":1,"error"`) || !strings.HasSuffix(got, pong+"\n") {
		t.Errorf("got %s", got)
	}
}

// FuzzTransport holds that only protocol goes out, and that the call after any input gets through.
func FuzzTransport(f *testing.F) {
	for input := range answers {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		messages, output := exchange(t, input+"\n"+ping)
		if last, ok := messages[len(messages)-1].(*jsonrpc.Request); !ok || last.Method != "ping" || !strings.Contains(output, pong) {
			t.Errorf("the last call is lost: %s", output)
		}
		for line := range strings.Lines(output) {
			var answer struct {
				JSONRPC           string
				ID, Result, Error json.RawMessage
			}
			err := json.Unmarshal([]byte(line), &answer)
			if err != nil || !utf8.ValidString(line) || answer.JSONRPC != "2.0" || string(answer.ID) == "null" || (answer.Result == nil) == (answer.Error == nil) {
				t.Errorf("%q is no answer: %v", line, err)
			}
		}
	})
}
