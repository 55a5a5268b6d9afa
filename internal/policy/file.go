package policy

import (
	"strings"

	"github.com/remit/remit/internal/record"
	"github.com/remit/remit/internal/yamlfile"
)

// Version is the newest format of policy file that this program reads.
const Version = 1

// A layer is one policy file.
type layer struct {
	path string
	// fallback is the file's default. Its Effect is empty if the file sets none.
	fallback record.Decision
	rules    []rule
	sandbox  Sandbox
	// watch is watchAll, watchWrites, or empty if the file says nothing.
	watch string
}

type rule struct {
	run pattern
	// decision is what the rule says of an action that it matches.
	decision record.Decision
}

func parseLayer(root yamlfile.Node, base roots) (*layer, error) {
	// A newer file has newer keys, and its version is the better explanation.
	if version, ok := root.Peek("version"); ok {
		if err := checkVersion(version); err != nil {
			return nil, err
		}
	}
	fields, err := root.Fields("version", "default", "rules", "sandbox")
	if err != nil {
		return nil, err
	}
	l := new(layer)
	for _, field := range fields {
		switch field.Key() {
		case "version":
			err = checkVersion(field)
		case "default":
			l.fallback = defaultDecision(field.Source())
			l.fallback.Effect, err = parseEffect(field)
		case "rules":
			l.rules, err = parseList(field, parseRule)
		case "sandbox":
			err = l.parseSandbox(field, base)
		}
		if err != nil {
			return nil, err
		}
	}
	return l, nil
}

func checkVersion(n yamlfile.Node) error {
	version, err := n.Int()
	switch {
	case err != nil:
		return err
	case version > Version:
		return n.Errorf("%d is newer than this remit reads (%d); upgrade remit", version, Version)
	case version < 1:
		return n.Errorf("there is no version %d; write %d", version, Version)
	}
	return nil
}

func parseRule(n yamlfile.Node) (rule, error) {
	fields, err := n.Fields("id", "run", "decision", "reason")
	if err != nil {
		return rule{}, err
	}
	r := rule{decision: record.Decision{Source: n.Source()}}
	for _, field := range fields {
		switch field.Key() {
		case "id":
			r.decision.Rule, err = field.Line()
		case "run":
			r.run, err = parseRun(field)
		case "decision":
			r.decision.Effect, err = parseEffect(field)
		case "reason":
			r.decision.Reason, err = parseReason(field)
		}
		if err != nil {
			return rule{}, err
		}
	}
	switch {
	case r.run.text == "":
		return rule{}, n.Errorf(`this rule names no command; add one, such as run: "npm test *"`)
	case r.decision.Effect == "":
		return rule{}, n.Errorf("this rule has no decision; add decision: allow, ask or deny")
	case r.decision.Rule == "":
		r.decision.Rule = r.run.text
	}
	return r, nil
}

func parseRun(n yamlfile.Node) (pattern, error) {
	text, err := n.Line()
	if err != nil {
		return pattern{}, err
	}
	p, err := parsePattern(text)
	if err != nil {
		return pattern{}, n.Errorf("%s %w", yamlfile.Quote(text), err)
	}
	return p, nil
}

func parseEffect(n yamlfile.Node) (record.Effect, error) {
	effect, err := n.Choice(string(record.Allow), string(record.Ask), string(record.Deny))
	return record.Effect(effect), err
}

// parseReason joins the lines of a reason, which is shown inside one-line messages.
func parseReason(n yamlfile.Node) (string, error) {
	text, err := n.Text()
	return strings.Join(strings.Fields(text), " "), err
}

func parseList[T any](n yamlfile.Node, parse func(yamlfile.Node) (T, error)) ([]T, error) {
	items, err := n.List()
	if err != nil {
		return nil, err
	}
	list := make([]T, len(items))
	for i, item := range items {
		if list[i], err = parse(item); err != nil {
			return nil, err
		}
	}
	return list, nil
}
