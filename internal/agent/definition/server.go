package definition

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

func (r reader) servers(n yamlfile.Node) ([]Server, error) {
	entries, err := n.Entries()
	if err != nil {
		return nil, err
	}
	return readEach(entries, r.server)
}

func (r reader) server(n yamlfile.Node) (Server, error) {
	keys, kinds := []string{"command", "args", "env", "hosts", "secrets", "type"}, []string{"stdio"}
	if _, ok := n.Peek("url"); ok {
		keys, kinds = []string{"url", "headers", "type"}, []string{"http", "streamable-http"}
	}
	fields, err := n.Fields(keys...)
	if err != nil {
		return Server{}, err
	}
	s, program := Server{Name: n.Key()}, ""
	for _, field := range fields {
		switch field.Key() {
		case "command":
			// A bare name is looked up in the sandbox.
			program, err = field.Line()
			if strings.Contains(program, "/") {
				program, err = r.path(field)
			}
		case "args":
			s.Argv, err = readList(field, yamlfile.Node.Text)
		case "env":
			s.Env, err = readEnv(field)
		case "hosts":
			s.Hosts, err = readList(field, readHost)
		case "secrets":
			s.Secrets, err = readList(field, readSecretName)
		case "url":
			s.URL, err = cleaned(field, checkURL)
		case "headers":
			s.Headers, err = readEnv(field)
		case "type":
			_, err = field.Choice(kinds...)
		}
		if err != nil {
			return Server{}, err
		}
	}
	if s.URL == "" {
		s.Argv = append([]string{program}, s.Argv...)
	}
	if err := s.check(); err != nil {
		return Server{}, n.Errorf("%w", err)
	}
	return s, nil
}

// readSecretName quotes no value, which may be a pasted secret.
func readSecretName(n yamlfile.Node) (string, error) {
	name, err := n.Line()
	if err != nil || !isName(name) || strings.Contains(name, "-") {
		return "", n.Errorf("this is not a variable's name; write a list such as [GITHUB_TOKEN], without $ or a value")
	}
	return name, nil
}

// checkURL does not quote it either.
func checkURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.Contains(text, "${") {
		return "", errors.New("this is not a plain URL; write one such as https://example.test/mcp, and put any credential in headers")
	}
	return text, nil
}

func readEnv(n yamlfile.Node) ([]string, error) {
	entries, err := n.Entries()
	if err != nil {
		return nil, err
	}
	return readEach(entries, func(entry yamlfile.Node) (string, error) {
		if !isName(entry.Key()) {
			return "", entry.Errorf("is not a valid name; %s", nameRule)
		}
		value, err := entry.Text()
		return entry.Key() + "=" + value, err
	})
}

func (s Server) check() error {
	name := yamlfile.Quote(s.Name)
	switch {
	case strings.EqualFold(s.Name, hostServer):
		return fmt.Errorf("the name %s is remit's own; choose another", name)
	case !isName(s.Name) || strings.Contains(s.Name+"_", "__"):
		return fmt.Errorf("%s cannot name a server; %s, with no __ and no final _", name, nameRule)
	case s.URL == "" && (len(s.Argv) == 0 || s.Argv[0] == ""):
		return fmt.Errorf("the server %s has no command; add one, or a url", name)
	case len(s.Headers) > 0 && !hosts.Confidential(s.URL):
		return fmt.Errorf("the headers of the server %s would be sent without TLS; use an https URL", name)
	}
	return nil
}
