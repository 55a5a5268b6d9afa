package tools

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

// withProgram plays a server that answers each line which holds a step's first text with its second, and then stops reading.
func withProgram(t *testing.T, steps [][2]string, test func(*testing.T, *Server)) {
	// The bubble's clock jumps to the time limits.
	synctest.Test(t, func(t *testing.T) {
		stdin, toServer := io.Pipe()
		fromServer, stdout := io.Pipe()
		defer stdin.Close()
		defer stdout.Close()
		server := newServer(ServerConfig{Name: "notes", Secrets: []string{"secret&value"}})
		go func() { server.markExited(fmt.Sprint(server.serveStreams(t.Context(), toServer, fromServer))) }()
		go func() {
			lines := bufio.NewScanner(stdin)
			for _, step := range steps {
				if lines.Scan() && !strings.Contains(lines.Text(), step[0]) {
					t.Errorf("the server got %s, want %s", lines.Text(), step[0])
				}
				if step[1] == "exit" {
					stdout.Close()
				}
				fmt.Fprintln(stdout, strings.Replace(step[1], `{"id"`, `{"jsonrpc":"2.0","id"`, 1))
			}
		}()
		test(t, server)
	})
}

var opening = [][2]string{
	{`"capabilities":{}`, "starting\n{\"level\":\"info\"}\n" + `{"id":1,"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}}}}`},
	{"notifications/initialized", ""},
	{"tools/list", `{"id":2,"result":{"tools":[{"name":"a","description":"secret&value","inputSchema":{"type":"string"}}],"nextCursor":"more"}}`},
	{`"cursor":"more"`, `{"id":3,"result":{"tools":[{"name":"b"}]}}`},
}

func TestServerProgram(t *testing.T) {
	withProgram(t, slices.Concat(opening, [][2]string{
		{`"name":"a"`, `{"id":"p","method":"ping"}`},
		{`"id":"p","result":{}`, `{"id":4,"result":{"content":[{"type":"text","text":"it is secret&value"},{"type":"image"}]}}`},
		{`"name":"a"`, `{"id":5,"result":{"content":[],"structuredContent":{"id":9007199254740993}}}`},
		{`"name":"a"`, `{"id":6,"error":{"code":-32602,"message":"not secret&value"}}`},
		{`"name":"a"`, ""},
		{`"requestId":7`, `{"id":7,"result":{"content":[]}}`},
		{`"name":"a"`, "exit"},
	}), func(t *testing.T, server *Server) {
		if tools := server.Tools(t.Context()); len(tools) != 2 || strings.Trim(tools[0].Description, "*") != "" {
			t.Fatalf("got the tools %+v, and %v", tools, server.Await(t.Context()))
		}
		server.Proxy() // It must not panic at their schemas.
		for _, want := range []string{"****\n[content that is not", "9007199254740993", "not ************", "no answer in time", "has ended", "has ended"} {
			if text, _ := server.CallTool(t.Context(), "a", []byte("{}")); !strings.Contains(text, want) {
				t.Errorf("got %q, want %q in it", text, want)
			}
			synctest.Wait()
		}
	})
}

func TestServerThatHangs(t *testing.T) {
	withProgram(t, [][2]string{{"initialize", ""}}, func(t *testing.T, server *Server) {
		if err := server.Await(t.Context()); err == nil || !strings.Contains(err.Error(), "no answer in time") {
			t.Errorf("got %v", err)
		}
	})
	withProgram(t, opening, func(t *testing.T, server *Server) {
		server.Tools(t.Context())
		if text, isError := server.CallTool(t.Context(), "a", []byte("{}")); !isError || !strings.Contains(text, "no answer in time") {
			t.Errorf("a call that is never read gives %q", text)
		}
	})
}

func TestServerIsNotFollowedElsewhere(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer other.Close()
	first := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer first.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	config := ServerConfig{Name: "notes", URL: first.URL + "/?key=hidden"}
	if cause := newServer(config).serveHTTP(ctx, config); !strings.Contains(cause, "HTTP 307") || strings.Contains(cause, "hidden") {
		t.Errorf("got %q", cause)
	}
}
