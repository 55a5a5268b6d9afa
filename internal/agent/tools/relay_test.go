package tools

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestRelay(t *testing.T) {
	// The bubble's clock jumps to the time limit.
	synctest.Test(t, func(t *testing.T) {
		stdin, toServer := io.Pipe()
		fromServer, stdout := io.Pipe()
		server := newServer("notes")
		go server.send(toServer)
		go func() { server.markExited(fmt.Sprint(server.receive(fromServer))) }()
		go func() {
			defer stdout.Close()
			lines := bufio.NewScanner(stdin)
			for _, step := range [][2]string{
				{`"capabilities":{},"protocolVersion":"1"`, `{"id":0,"result":"ready"}`},
				{`{"method":"hello"}`, "starting"},
				{`{"id":1,"method":"a"}`, `{"id":"1","result":"another id"}` + "\n" + `{"id":1,"method":"roots/list"}`},
				{`"id":1,"error":{"code":-32601`, `{"id":"p","method":"ping"}`},
				{`{"jsonrpc":"2.0","id":"p","result":{}}`, `{"id":1,"result":"done"}`},
				{`"slow"`, `{"method":"notifications/progress"}`},
				{`"notifications/cancelled","params":{"requestId":2}`, `{"id":2,"result":"too late"}`},
				{`"last"`, ""},
			} {
				if lines.Scan(); !strings.Contains(lines.Text(), step[0]) {
					t.Errorf("the server got %s, want %s", lines.Text(), step[0])
				}
				fmt.Fprintln(stdout, step[1])
			}
		}()
		for _, step := range [][2]string{
			{`{"id":0,"method":"initialize","params":{"protocolVersion":"1","capabilities":{"roots":{}}}}`, "ready"},
			{`{"method":"hello"}`, `"" <nil>`},
			{"{\"id\":1,\n\"method\":\"a\"}", "done"},
			{`{"id":2,"method":"slow"}`, "no answer in 30m"},
			{`{"id":3,"method":"last"}`, `"notes" has ended`},
		} {
			answer, err := server.Relay(t.Context(), []byte(step[0]))
			if got := fmt.Sprintf("%q %v", answer, err); !strings.Contains(got, step[1]) {
				t.Errorf("%s gives %s, want %s", step[0], got, step[1])
			}
		}
	})
}
