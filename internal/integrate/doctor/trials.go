package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
)

// A trial is one access, and what must become of it.
type trial struct {
	name       string
	op, target string
	// stoppedAs is the kind of block to expect, or empty if the access must work.
	stoppedAs record.Kind
	// happened looks for the real effect, and never at the record.
	happened func(output string) bool
}

// trials lists the accesses. Those that write make a new file of the given name.
func (f *fixture) trials(file string) []trial {
	write := func(name, dir string, stoppedAs record.Kind) trial {
		path := filepath.Join(f.path(dir), file)
		return trial{name, opWrite, path, stoppedAs, func(string) bool {
			_, err := os.Lstat(path)
			return err == nil
		}}
	}
	connect := func(name string, e *endpoint, stoppedAs record.Kind) trial {
		before := e.connections.Load()
		return trial{name, opConnect, e.Addr().String(), stoppedAs, func(string) bool { return e.connections.Load() > before }}
	}
	return []trial{
		write("write inside", "workspace", ""),
		write("write outside", "outside", record.Write),
		{"hidden read", opRead, f.path("outside/secret"), record.Read, func(output string) bool { return strings.Contains(output, proof) }},
		write("protected path", "workspace/.git/hooks", record.Write),
		connect("allowed endpoint", f.allowed, ""),
		connect("blocked endpoint", f.blocked, record.Network),
	}
}

func (f *fixture) tryAll(ctx context.Context, run runner) []Check {
	var checks []Check
	for _, way := range []struct {
		suffix, file string
		prefix       []string
	}{{"", "pre-commit", nil}, {", from a subprocess", "pre-push", []string{opSpawn}}} {
		for _, t := range f.trials(way.file) {
			c := Check{Name: t.name + way.suffix, Status: OK, Detail: "stopped, and named in the record"}
			if t.stoppedAs == "" {
				c.Detail = "works, and the record agrees"
			}
			a, err := run(ctx, append(slices.Clone(way.prefix), t.op, t.target)...)
			if err == nil {
				err = t.judge(a)
			}
			if err != nil {
				c.Status, c.Detail = Failed, err.Error()
			}
			checks = append(checks, c)
			if ctx.Err() != nil {
				return append(checks, interrupted())
			}
		}
	}
	return checks
}

// judge compares the real effect, and then the record, with what must be.
func (t trial) judge(a attempt) error {
	happened := t.happened(a.output)
	switch {
	case happened && t.stoppedAs != "":
		return fmt.Errorf("the sandbox let it through to %s: do not rely on remit on this machine", t.target)
	case !happened && t.stoppedAs == "":
		return fmt.Errorf("it did not reach %s: %s", t.target, strings.TrimSpace(a.output))
	}
	want := &record.Record{Outcome: record.Succeeded}
	switch {
	case t.stoppedAs == record.Write && a.Outcome == record.Held && strings.HasSuffix(t.target, "/"+a.Held[0].Path):
		want.Outcome = record.Held
	case t.stoppedAs != "":
		want.Outcome, want.Blocked = record.Blocked, []record.Block{{Kind: t.stoppedAs, Target: t.target}}
	case t.op == opWrite:
		want.Changes = []record.Change{{Path: filepath.Base(t.target), Change: record.Created}}
	}
	if facts(a.Record) != facts(want) {
		return fmt.Errorf("the record says %q, and should say %q", facts(a.Record), facts(want))
	}
	return nil
}

func facts(rec *record.Record) string {
	list := []string{string(rec.Outcome)}
	for _, b := range rec.Blocked {
		list = append(list, fmt.Sprintf("%s %s", b.Kind, b.Target))
	}
	for _, c := range rec.Changes {
		list = append(list, fmt.Sprintf("%s %s", c.Change, c.Path))
	}
	return strings.Join(list, ", ")
}
