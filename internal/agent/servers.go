package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/remit/remit/internal/agent/definition"
	"github.com/remit/remit/internal/agent/tools"
	"github.com/remit/remit/internal/sandbox/egress/mask"
	"github.com/remit/remit/internal/sandbox/home"
)

// configureServer fills in a server's secrets from remit's environment.
func configureServer(server definition.Server, getenv func(string) string) (c tools.ServerConfig, err error) {
	c = tools.ServerConfig{Name: server.Name, Argv: server.Argv, Env: slices.Clone(server.Env), Hosts: server.Hosts, URL: server.URL, Header: http.Header{}}
	secret := func(name string) string {
		value := strings.TrimSpace(getenv(name))
		switch {
		case home.Withheld(name):
			err = cmp.Or(err, fmt.Errorf("the MCP server %q cannot have $%s, which is remit's own: remove it", server.Name, name))
		case value == "":
			err = cmp.Or(err, fmt.Errorf("the MCP server %q needs $%.80s, which is not set: set it before starting remit", server.Name, name))
		case len(value) >= mask.MinSecret: // A shorter one would be found by chance.
			c.Secrets = append(c.Secrets, value)
		}
		return value
	}
	for _, name := range server.Secrets {
		c.Env = append(c.Env, name+"="+secret(name))
	}
	for _, header := range server.Headers {
		name, template, _ := strings.Cut(header, "=")
		value := expand(template, secret)
		if !httpguts.ValidHeaderFieldValue(value) {
			err = cmp.Or(err, fmt.Errorf("the header %s of the MCP server %q holds a control character: correct its value", name, server.Name))
		}
		c.Header.Add(name, value)
	}
	return c, err
}

// expand replaces each ${NAME}. Unlike [os.Expand], it leaves any other $ alone.
func expand(template string, value func(name string) string) string {
	before, rest, _ := strings.Cut(template, "${")
	name, after, closed := strings.Cut(rest, "}")
	if !closed {
		return template
	}
	return before + value(name) + expand(after, value)
}
