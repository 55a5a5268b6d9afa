package policy

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/yamlfile"
)

const (
	defaultApprovalTimeout = 2 * time.Minute
	scopeAlways            = "always"
)

func allScopes() []string { return []string{"once", "session", "workspace", scopeAlways} }

// Approvals is how the layers together let an ask be answered.
type Approvals struct {
	// Scopes is never empty, and starts with the narrowest.
	Scopes []string
	// Command is the approver, if any. Its program is absolute or a bare name.
	Command []string
	// Timeout bounds Command.
	Timeout time.Duration
	// CommandIsAdmins is set if Command comes from the administrator's file.
	CommandIsAdmins bool
}

// ApprovalSettings is what one layer says under approvals. Zero is unset.
type ApprovalSettings struct {
	Scopes, Command []string
	Timeout         time.Duration
	// AdminOnly reserves every ask for administrators.
	AdminOnly bool

	ScopesSource, CommandSource, TimeoutSource, AdminOnlySource string
}

func (l *Layer) parseApprovals(n yamlfile.Node, base roots) error {
	fields, err := n.Fields("scopes", "command", "timeout", "approver")
	if err != nil {
		return err
	}
	a := &l.Approvals
	for _, field := range fields {
		key := field.Key()
		switch {
		case key == "scopes":
			a.ScopesSource = field.Source()
			a.Scopes, err = parseList(field, func(item yamlfile.Node) (string, error) { return item.Choice(allScopes()...) })
			if err == nil && len(a.Scopes) == 0 {
				err = field.Errorf("the list is empty, so nothing could be approved; name a scope such as once, or remove the key")
			}
		case key == "approver":
			a.AdminOnly, a.AdminOnlySource = true, field.Source()
			err = l.checkApprover(field)
		case l.Name == WorkspaceLayer:
			err = field.Errorf("a workspace's policy cannot set the approver; move this to your own policy")
		case key == "command":
			a.CommandSource = field.Source()
			a.Command, err = base.parseCommand(field)
		default:
			a.TimeoutSource = field.Source()
			a.Timeout, err = field.Duration()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Layer) checkApprover(n yamlfile.Node) error {
	if l.Name != AdminLayer {
		return n.Errorf("only the administrator's policy reserves an ask; move it to %s", AdminFile)
	}
	_, err := n.Choice(AdminLayer)
	return err
}

func (r roots) parseCommand(n yamlfile.Node) ([]string, error) {
	argv, err := commandWords(n)
	switch {
	case err != nil:
		return nil, err
	case len(argv) == 0 || argv[0] == "":
		return nil, n.Errorf("the command names no program; fill it in or remove it")
	case strings.HasPrefix(argv[0], "~") || hasVariable(argv[0]):
		argv[0], err = r.literalPath(argv[0])
		if err != nil {
			return nil, n.Errorf("%w", err)
		}
	case !filepath.IsAbs(argv[0]) && (strings.Contains(argv[0], "/") || strings.Trim(argv[0], ".") == ""):
		return nil, n.Errorf("%s is relative, so a workspace could supply it; write the full path, ~/ and a path, or a bare name", yamlfile.Quote(argv[0]))
	}
	return argv, nil
}

func commandWords(n yamlfile.Node) ([]string, error) {
	if n.IsList() {
		return parseList(n, yamlfile.Node.Text)
	}
	line, err := n.Line()
	if err != nil {
		return nil, err
	}
	words, err := parsePattern(line)
	if err != nil {
		return nil, n.Errorf("%s has an open quote or a shell operator, and no shell reads it; write a list, as in [sh, -c, SCRIPT]", yamlfile.Quote(line))
	}
	return words.plain(), nil
}

// mergeApprovals takes the administrator's command and timeout, else the latest.
func (p *Policy) mergeApprovals() error {
	merged := Approvals{Scopes: allScopes()}
	var adminTimeout time.Duration
	for _, l := range p.trusted() {
		own := l.Approvals
		common := own.narrow(merged.Scopes)
		if len(common) == 0 {
			return fmt.Errorf("%s: scopes: none is among those that the layers before it leave (%s); add one of them", own.ScopesSource, strings.Join(merged.Scopes, ", "))
		}
		merged.Scopes, merged.Timeout = common, cmp.Or(own.Timeout, merged.Timeout)
		if l.Name == AdminLayer {
			adminTimeout = own.Timeout
		}
		if own.Command != nil && !merged.CommandIsAdmins {
			merged.Command, merged.CommandIsAdmins = own.Command, l.Name == AdminLayer
		}
	}
	merged.Timeout = cmp.Or(adminTimeout, merged.Timeout, defaultApprovalTimeout)
	l := p.Untrusted()
	if l != nil && l.Approvals.Scopes != nil {
		// With only always left, an untrusted file would make every yes a lasting rule.
		common := l.Approvals.narrow(merged.Scopes)
		if len(common) > 0 && common[0] != scopeAlways {
			merged.Scopes = common
		} else {
			l.LeftOut = append(l.LeftOut, Entry{"approvals.scopes: " + strings.Join(l.Approvals.Scopes, ", "), l.Approvals.ScopesSource})
			l.Approvals = ApprovalSettings{}
		}
	}
	p.Approvals = merged
	return nil
}

func (a ApprovalSettings) narrow(scopes []string) []string {
	return slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return a.Scopes != nil && !slices.Contains(a.Scopes, scope) })
}
