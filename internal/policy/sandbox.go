package policy

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// An Entry is one item of a list in a policy file.
type Entry struct {
	Value string
	// Source is "file:line".
	Source string
}

// Values returns the entries without their sources.
func Values(entries []Entry) []string {
	var values []string
	for _, entry := range entries {
		values = append(values, entry.Value)
	}
	return values
}

// Sandbox is what the layers change in the default sandbox.
type Sandbox struct {
	// Read and Write hold clean absolute paths. Symbolic links are not resolved.
	Read, Write []Entry
	// Caches holds clean absolute paths, of which each workspace gets a copy that lasts.
	Caches []Entry
	// Hide and Protect hold absolute doublestar patterns. Glob characters in
	// the name of the workspace or home are escaped with a backslash.
	Hide, Protect []Entry
	// Shown holds the exceptions to Hide, which are written there with a "!". Each
	// counts for its own layer's patterns and, if that is trusted, for .env files.
	Shown []Entry
	// Hosts holds entries that [hosts.Parse] accepts.
	Hosts []Entry
	// HTTP holds the limits and secrets of hosts.
	HTTP []HTTPEntry
	// Sockets holds clean absolute paths.
	Sockets []Entry
	// Env holds variable names, each with an optional final *.
	Env []Entry
	// Sign is set if remit may sign commits and tags with the user's key.
	Sign bool
	// WatchWritesOnly is set if a layer says "watch: writes" and none says "all".
	WatchWritesOnly bool
	Limits          Limits
	// Reduced is the place that says "level: reduced", unless a layer says "full".
	Reduced string
}

// Limits holds the smallest of each limit that a layer sets. Zero is no limit.
type Limits struct {
	Timeout   time.Duration
	Processes int
	// Memory is in bytes.
	Memory int64

	TimeoutSource, ProcessesSource, MemorySource string
}

const (
	watchAll    = "all"
	watchWrites = "writes"
)

func (l *Layer) parseSandbox(n yamlfile.Node, base roots) error {
	fields, err := n.Fields("read", "write", "caches", "hide", "protect", "hosts", "http", "sockets", "env", "watch", "level", "limits")
	if err != nil {
		return err
	}
	s := &l.Sandbox
	for _, field := range fields {
		switch field.Key() {
		case "read":
			s.Read, err = parseEntries(field, base.path)
		case "write":
			s.Write, err = parseEntries(field, base.path)
		case "caches":
			s.Caches, err = parseEntries(field, base.path)
		case "hide":
			s.Hide, s.Shown, err = base.parseHide(field)
		case "protect":
			s.Protect, err = parseEntries(field, base.glob)
			s.Protect = base.withWorkspaceReadings(s.Protect)
		case "hosts":
			s.Hosts, err = parseEntries(field, checkHost)
		case "http":
			s.HTTP, err = base.parseHTTP(field)
		case "sockets":
			s.Sockets, err = parseEntries(field, base.path)
		case "env":
			s.Env, err = parseEntries(field, checkEnvName)
		case "watch":
			l.watch.Value, err = field.Choice(watchAll, watchWrites)
			l.watch.Source, s.WatchWritesOnly = field.Source(), l.watch.Value == watchWrites
		case "level":
			l.level.Source = field.Source()
			l.level.Value, err = field.Choice(record.Full, record.Reduced)
		case "limits":
			s.Limits, err = parseLimits(field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// maxEntry is Linux's limit on a path. It also bounds the nesting of a glob.
const maxEntry = 4096

func parseEntries(n yamlfile.Node, normalize func(string) (string, error)) ([]Entry, error) {
	return parseList(n, func(item yamlfile.Node) (Entry, error) {
		value, err := parseValue(item, normalize)
		return Entry{Value: value, Source: item.Source()}, err
	})
}

func parseValue[T any](n yamlfile.Node, parse func(string) (T, error)) (value T, err error) {
	text, err := n.Line()
	if err != nil {
		return value, err
	}
	if len(text) > maxEntry {
		return value, n.Errorf("the entry is longer than the limit of %d bytes; shorten it", maxEntry)
	}
	value, err = parse(text)
	if err != nil {
		return value, n.Errorf("%w", err)
	}
	return value, nil
}

// badEntry puts the entry before the words that say what is wrong with it.
func badEntry(text, problem string) error {
	return fmt.Errorf("%s %s", yamlfile.Quote(text), problem)
}

func checkHost(text string) (string, error) {
	_, err := hosts.Parse(text)
	return text, err
}

func checkEnvName(text string) (string, error) {
	if strings.Contains(text, "=") {
		// The value may be a secret, so the message leaves it out.
		return "", errors.New("the entry holds a value; list only the name, and set the variable before starting remit")
	}
	for i, c := range strings.TrimSuffix(text, "*") {
		if c == '_' || 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' || i > 0 && '0' <= c && c <= '9' {
			continue
		}
		return "", badEntry(text, "is not a variable name; write one such as CI, or a prefix such as NODE_*")
	}
	return text, nil
}

func parseLimits(n yamlfile.Node) (Limits, error) {
	fields, err := n.Fields("timeout", "processes", "memory")
	if err != nil {
		return Limits{}, err
	}
	var limits Limits
	for _, field := range fields {
		switch field.Key() {
		case "timeout":
			limits.TimeoutSource = field.Source()
			limits.Timeout, err = field.Duration()
		case "processes":
			limits.ProcessesSource = field.Source()
			limits.Processes, err = field.Int()
			if err == nil && limits.Processes <= 0 {
				err = field.Errorf("found %d; write a number above zero, or remove the key for the default", limits.Processes)
			}
		case "memory":
			limits.MemorySource = field.Source()
			limits.Memory, err = field.Bytes()
		}
		if err != nil {
			return Limits{}, err
		}
	}
	return limits, nil
}

func mergeSandboxes(layers []*Layer) Sandbox {
	var s Sandbox
	watch := ""
	var level Entry
	for _, l := range layers {
		s.Read = append(s.Read, l.Sandbox.Read...)
		s.Write = append(s.Write, l.Sandbox.Write...)
		s.Caches = append(s.Caches, l.Sandbox.Caches...)
		s.Hide = append(s.Hide, l.Sandbox.Hide...)
		if l.Trusted {
			s.Shown = append(s.Shown, l.Sandbox.Shown...)
		}
		s.Protect = append(s.Protect, l.Sandbox.Protect...)
		s.Hosts = append(s.Hosts, l.Sandbox.Hosts...)
		s.HTTP = append(s.HTTP, l.Sandbox.HTTP...)
		s.Sockets = append(s.Sockets, l.Sandbox.Sockets...)
		s.Env = append(s.Env, l.Sandbox.Env...)
		s.Sign = s.Sign || l.Sandbox.Sign
		s.Limits.tighten(l.Sandbox.Limits)
		if watch == "" || l.watch.Value == watchAll {
			watch = l.watch.Value
		}
		if level.Value == "" || l.level.Value == record.Full {
			level = l.level
		}
	}
	s.Hide = append(s.Hide, s.secretFiles()...)
	s.WatchWritesOnly = watch == watchWrites
	if level.Value == record.Reduced {
		s.Reduced = level.Source
	}
	return s
}

func (l *Limits) tighten(other Limits) {
	if tighter(other.Timeout, l.Timeout) {
		l.Timeout, l.TimeoutSource = other.Timeout, other.TimeoutSource
	}
	if tighter(other.Processes, l.Processes) {
		l.Processes, l.ProcessesSource = other.Processes, other.ProcessesSource
	}
	if tighter(other.Memory, l.Memory) {
		l.Memory, l.MemorySource = other.Memory, other.MemorySource
	}
}

func tighter[T ~int | ~int64](a, b T) bool { return a != 0 && (b == 0 || a < b) }
