package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/gate/approval"
)

// formTimeout keeps a form that nobody watches from holding a call for ever.
const formTimeout = 5 * time.Minute

// asking never turns to the terminal, which is the client's.
func asking(session *mcp.ServerSession) gate.Asking {
	client := session.InitializeParams()
	if client == nil || client.Capabilities == nil || client.Capabilities.Elicitation == nil {
		return gate.Asking{}
	}
	// A client that names no mode takes forms.
	modes := client.Capabilities.Elicitation
	if modes.Form == nil && modes.URL != nil {
		return gate.Asking{}
	}
	return gate.Asking{Approver: form{session}}
}

// A form asks the person at the client.
type form struct{ session *mcp.ServerSession }

// Ask shows the request and reads the answer.
func (f form) Ask(ctx context.Context, req *approval.Request) (answer approval.Answer, err error) {
	if req.AdminOnly && os.Geteuid() != 0 {
		return answer, approval.ErrUnanswered
	}
	var message strings.Builder
	approval.Describe(&message, req)
	// It has no default, so a client that accepts forms by itself grants nothing.
	scope := &jsonschema.Schema{Type: "string", Title: "Approve for", Description: "How far the approval reaches. Decline to refuse."}
	for _, offered := range req.Scopes {
		scope.Enum = append(scope.Enum, string(offered))
	}
	ctx, cancel := context.WithTimeout(ctx, formTimeout)
	defer cancel()
	reply, err := f.session.Elicit(ctx, &mcp.ElicitParams{
		Message:         message.String(),
		RequestedSchema: &jsonschema.Schema{Type: "object", Required: []string{"scope"}, Properties: map[string]*jsonschema.Schema{"scope": scope}},
	})
	switch {
	case ctx.Err() != nil:
		return answer, approval.ErrUnanswered
	case err != nil:
		return answer, fmt.Errorf("the client's form gave no answer: %.200s", err.Error())
	case reply.Action == "accept":
		chosen, _ := reply.Content["scope"].(string)
		answer.Scope, err = approval.ParseScope(chosen)
		if err != nil {
			return answer, errors.New("the client accepted the form without a scope")
		}
	case reply.Action != "decline":
		return answer, approval.ErrUnanswered
	}
	answer.By, answer.Admin = approval.Person("MCP client")
	return answer, nil
}
