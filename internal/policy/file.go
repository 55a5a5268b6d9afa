package policy

import (
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/yamlfile"
)

// Version is the newest format of policy file that this program reads.
const Version = 1

// The names of the layers, in the order in which they load.
const (
	AdminLayer     = "admin"
	UserLayer      = "user"
	WorkspaceLayer = "workspace"
	FileLayer      = "file"
)

// A Layer is one policy file.
type Layer struct {
	Name string
	// Path is absolute, or a URL.
	Path   string
	Digest string
	// Trusted is false for a workspace's file whose digest is not pinned.
	Trusted          bool
	Default, Outside Setting
	Rules            []Rule
	// Expired holds the rules whose time was up when the file was read.
	Expired   []Rule
	Tests     []Test
	Approvals ApprovalSettings
	// Ceiling is nil unless the administrator sets one.
	Ceiling *Ceiling
	// LeftOut describes the settings that wait for the file to be trusted.
	LeftOut []Entry
	Sandbox Sandbox

	// watch holds watchAll, watchWrites, or nothing.
	watch Entry
	// level holds the least level of isolation that the file accepts, or nothing.
	level Entry
}

// A Setting is a default. Its Effect is empty if the file does not set it.
type Setting struct {
	Effect record.Effect
	Source string
}

// parse fills in l, whose Name is set, from the file that messages call name.
func (l *Layer) parse(data []byte, name string, base roots) error {
	root, err := yamlfile.Parse(data, name)
	if err != nil {
		return err
	}
	// A newer file has newer keys, and its version is the better explanation.
	if version, ok := root.Peek("version"); ok {
		if err := checkVersion(version); err != nil {
			return err
		}
	}
	fields, err := root.Fields("version", "default", "outside", "rules", "sandbox", "tests", "ceiling", "approvals")
	if err != nil {
		return err
	}
	for _, field := range fields {
		switch field.Key() {
		case "version":
			err = checkVersion(field)
		case "default":
			l.Default, err = parseSetting(field)
		case "outside":
			l.Outside, err = parseSetting(field)
		case "rules":
			err = l.parseRules(field, base)
		case "sandbox":
			err = l.parseSandbox(field, base)
		case "tests":
			l.Tests, err = parseList(field, base.parseTest)
		case "approvals":
			err = l.parseApprovals(field, base)
		case "ceiling":
			err = l.parseCeiling(field, base)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func parseSetting(n yamlfile.Node) (Setting, error) {
	effect, err := parseEffect(n)
	return Setting{Effect: effect, Source: n.Source()}, err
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
		list[i], err = parse(item)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}
