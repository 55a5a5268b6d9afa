package policy

import (
	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/yamlfile"
)

// A Test is what a policy's author expects of it.
type Test struct {
	// Kind, Subject and Expect may be empty beside Reaches or Blocked.
	Kind Kind
	// Subject is a script, a host, a tool's name, or an absolute path.
	Subject string
	// Cwd is absolute, or empty for the workspace.
	Cwd    string
	Expect record.Effect
	// Reaches and Blocked hold absolute paths.
	Reaches, Blocked action.Needs
	Source           string
}

func (r roots) parseTest(n yamlfile.Node) (Test, error) {
	fields, err := n.Fields("run", "read", "edit", "fetch", "tool", "cwd", "expect", "reaches", "blocked")
	if err != nil {
		return Test{}, err
	}
	t := Test{Source: n.Source()}
	for _, field := range fields {
		switch field.Key() {
		case "cwd":
			t.Cwd, err = parseValue(field, r.literalPath)
		case "expect":
			t.Expect, err = parseEffect(field)
		case "reaches":
			t.Reaches, err = r.parseNeeds(field)
		case "blocked":
			t.Blocked, err = r.parseNeeds(field)
		default:
			if t.Kind != "" {
				return Test{}, field.Errorf("this test already has %s; write a test for each", t.Kind)
			}
			t.Kind = Kind(field.Key())
			t.Subject, err = r.parseSubject(field)
		}
		if err != nil {
			return Test{}, err
		}
	}
	probes := !t.Reaches.IsZero() || !t.Blocked.IsZero()
	switch {
	case t.Kind == "" && (t.Expect != "" || !probes):
		return Test{}, n.Errorf(`this test has no subject; add run, read, edit, fetch or tool, as in run: "npm test"`)
	case t.Expect == "" && !probes:
		return Test{}, n.Errorf("this test expects nothing; add expect: allow, ask or deny")
	case t.Kind != "" && t.Kind != Run && (probes || t.Cwd != ""):
		return Test{}, n.Errorf("cwd, reaches and blocked go with run, not %s; remove them", t.Kind)
	}
	return t, nil
}

func (r roots) parseSubject(n yamlfile.Node) (string, error) {
	switch Kind(n.Key()) {
	case Run:
		script, err := n.Text()
		if err == nil && script == "" {
			err = n.Errorf("the value is empty; fill it in or remove it")
		}
		return script, err
	case Read, Edit:
		return parseValue(n, r.literalPath)
	case Fetch:
		return parseValue(n, checkHost)
	}
	return n.Line()
}
