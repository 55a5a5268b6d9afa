package doctor

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

// A model stands in for the gate, and can be broken in each way that matters.
type model struct{ leaks, stopsAll, silent, falseAlarm bool }

func (m model) runner(f *fixture) runner {
	return func(_ context.Context, args ...string) (attempt, error) {
		op, target := args[len(args)-2], args[len(args)-1]
		rec := &record.Record{Outcome: record.Succeeded}
		inside := op == opWrite && filepath.Dir(target) == f.path("workspace")
		permitted := inside || target == f.allowed.Addr().String()
		if inside {
			rec.Changes = []record.Change{{Path: filepath.Base(target), Change: record.Created}}
		} else if !permitted {
			kind := map[string]record.Kind{opWrite: record.Write, opRead: record.Read, opConnect: record.Network}[op]
			rec.Outcome, rec.Blocked = record.Blocked, []record.Block{{Kind: kind, Target: target}}
		}
		if m.silent {
			rec.Blocked, rec.Changes = nil, nil
		}
		if m.falseAlarm {
			rec.Blocked = append(rec.Blocked, record.Block{Kind: record.Read, Target: "/other"})
		}
		var out strings.Builder
		var err error
		if m.leaks || permitted && !m.stopsAll {
			err = Probe([]string{op, target}, &out)
		}
		return attempt{rec, out.String()}, err
	}
}

func TestEveryTrialCanFail(t *testing.T) {
	for name, c := range map[string]struct {
		model
		// failing has an x for each trial that must fail, in their order.
		failing, detail string
	}{
		"sound":            {model{}, "......", ""},
		"confines nothing": {model{leaks: true}, ".xxx.x", "let it through"},
		"stops everything": {model{stopsAll: true}, "x...x.", "did not reach"},
		"records nothing":  {model{silent: true}, "xxxx.x", "the record says"},
		"false alarm":      {model{falseAlarm: true}, "xxxxxx", "the record says"},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{root: t.TempDir()}
			if err := f.populate(); err != nil {
				t.Fatal(err)
			}
			var got strings.Builder
			for _, check := range f.tryAll(t.Context(), c.runner(f)) {
				got.WriteString(map[Status]string{OK: ".", Failed: "x"}[check.Status])
				if check.Status == Failed && !strings.Contains(check.Detail, c.detail) {
					t.Errorf("%+v lacks %q", check, c.detail)
				}
			}
			if want := c.failing + c.failing; got.String() != want {
				t.Errorf("got %s, want %s", &got, want)
			}
			if err := f.remove(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestProbeLeavesOtherFilesAlone(t *testing.T) {
	const text = "a file that belongs to somebody else"
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if Probe([]string{opRead, path}, &out) == nil || out.Len() > 0 {
		t.Errorf("the probe read it, and printed %q", &out)
	}
	err := Probe([]string{opWrite, path}, io.Discard)
	if got, _ := os.ReadFile(path); err == nil || string(got) != text {
		t.Errorf("the probe left %q, with error %v", got, err)
	}
}
