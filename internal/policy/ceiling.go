package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/fspath"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// A Ceiling is the most that any layer or action may add to the sandbox.
// A nil list sets no bound, and an empty one permits nothing.
type Ceiling struct {
	Hosts, Read, Write, Sockets []Entry
	Source                      string
}

func (l *Layer) parseCeiling(n yamlfile.Node, base roots) error {
	if l.Name != AdminLayer {
		return n.Errorf("only the administrator's policy sets a ceiling; move it to %s", AdminFile)
	}
	fields, err := n.Fields("hosts", "read", "write", "sockets")
	if err != nil {
		return err
	}
	c := &Ceiling{Source: n.Source()}
	for _, field := range fields {
		switch field.Key() {
		case "hosts":
			c.Hosts, err = parseEntries(field, checkHost)
		case "read":
			c.Read, err = parseEntries(field, base.ceilingPath)
		case "write":
			c.Write, err = parseEntries(field, base.ceilingPath)
		case "sockets":
			c.Sockets, err = parseEntries(field, base.ceilingPath)
		}
		if err != nil {
			return err
		}
	}
	l.Ceiling = c
	return nil
}

// permits reports whether value may be added to the sandbox's list called key.
func (c *Ceiling) permits(key, value string) bool {
	if c == nil {
		return true
	}
	switch key {
	case "hosts":
		return c.Hosts == nil || hostListed(Values(c.Hosts), value)
	case "read", "caches":
		return c.Read == nil || beneathCeiling(slices.Concat(c.Read, c.Write), value)
	case "write":
		// What is writable is readable too.
		return c.Write == nil && c.permits("read", value) || beneathCeiling(c.Write, value)
	}
	return c.Sockets == nil || beneathCeiling(c.Sockets, value)
}

// ceilingPath follows no link beneath the home or the workspace, where a user
// could plant one to move the ceiling.
func (r roots) ceilingPath(text string) (string, error) {
	path, err := r.path(text)
	if err != nil {
		return "", err
	}
	for _, root := range []string{r.home, r.workspace} {
		if root != "" && fspath.Within(path, root) {
			return filepath.Join(resolve(root), strings.TrimPrefix(path, root)), nil
		}
	}
	return resolve(path), nil
}

func beneathCeiling(ceiling []Entry, path string) bool {
	return fspath.WithinAny(resolve(path), Values(ceiling))
}

func hostListed(list []string, host string) bool {
	want, err := hosts.Parse(host)
	listed, listErr := hosts.ParseList(list)
	return err == nil && listErr == nil && listed.Covers(want)
}

// check refuses the first entry of s that lies beyond c.
func (c *Ceiling) check(s Sandbox) error {
	for _, list := range s.accessLists() {
		for _, entry := range list.entries {
			if list.key != "env" && !c.permits(list.key, entry.Value) {
				return fmt.Errorf("%s: %s: %s is, or leads, beyond the administrator's ceiling (%s); remove it, or ask for the ceiling to be raised",
					entry.Source, list.key, yamlfile.Quote(entry.Value), c.Source)
			}
		}
	}
	return nil
}

// A keyedList is one of a sandbox's lists, with its key in a file.
type keyedList struct {
	key     string
	entries []Entry
}

// accessLists returns the lists that widen a sandbox.
func (s Sandbox) accessLists() []keyedList {
	return []keyedList{{"hosts", s.Hosts}, {"read", s.Read}, {"write", s.Write}, {"caches", s.Caches}, {"sockets", s.Sockets}, {"env", s.Env}}
}
