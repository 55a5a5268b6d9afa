package definition

import (
	"fmt"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
)

func (r reader) servers(n yamlfile.Node) ([]Server, error) {
	entries, err := n.Entries()
	if err != nil {
		return nil, err
	}
	return readEach(entries, r.server)
}

func (r reader) server(n yamlfile.Node) (Server, error) {
	const onlyStdio = "only servers that remit starts and confines are supported; give command and args"
	if url, ok := n.Peek("url"); ok {
		return Server{}, url.Errorf(onlyStdio)
	}
	fields, err := n.Fields("command", "args", "env", "type")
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
		case "type":
			if _, err = field.Choice("stdio"); err != nil {
				err = field.Errorf(onlyStdio)
			}
		}
		if err != nil {
			return Server{}, err
		}
	}
	s.Argv = append([]string{program}, s.Argv...)
	if err := s.check(); err != nil {
		return Server{}, n.Errorf("%w", err)
	}
	return s, nil
}

func readEnv(n yamlfile.Node) ([]string, error) {
	entries, err := n.Entries()
	if err != nil {
		return nil, err
	}
	return readEach(entries, func(entry yamlfile.Node) (string, error) {
		if !isName(entry.Key()) {
			return "", entry.Errorf("is no variable's name; %s", nameRule)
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
	case len(s.Argv) == 0 || s.Argv[0] == "":
		return fmt.Errorf("the server %s has no command; add one", name)
	}
	return nil
}
