package record

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestIDsAreOrdered(t *testing.T) {
	last := NewID()
	for range 1000 {
		id := NewID()
		if !isID(id) || id <= last {
			t.Fatalf("%q follows %q", id, last)
		}
		last = id
	}
}

func TestMarshal(t *testing.T) {
	r := &Record{Error: "a<b&é\u009b\u202e\U000e0041"}
	data, err := Marshal(r)
	var back Record
	must(t, err, json.Unmarshal(data, &back))
	text := string(data)
	if strings.Contains(text, "null") || !strings.Contains(text, `a<b&é\u009b\u202e\udb40\udc41`) || back.Error != r.Error || r.Next != nil {
		t.Errorf("got %s", text)
	}
}

func TestGetAndList(t *testing.T) {
	l := OpenLog(t.TempDir())
	if _, err := l.Last("/w"); err == nil || !strings.Contains(err.Error(), "nothing has run in /w") {
		t.Errorf("empty log: got %v", err)
	}
	const a, b, c = "100000000000000a", "110000000000000b", "200000000000000c"
	must(t,
		l.Save(&Record{Version: Version, ID: c, Workspace: "/w", Session: "s"}),
		l.Save(&Record{Version: Version, ID: a, Workspace: "/w"}),
		l.Save(&Record{Version: Version, ID: b, Session: "s"}),
		os.WriteFile(l.path("0000000000000001"), []byte(`{"version": 1, "id`), 0o600),
		os.WriteFile(l.path("0000000000000002"), []byte(`{"id": 5, "version": 2}`), 0o600))
	if l.Save(&Record{Version: Version, ID: "../x"}) == nil {
		t.Error("saved a record outside the log")
	}
	if r, err := l.Last("/w"); err != nil || r.ID != c {
		t.Errorf("the last is %v, %v", r, err)
	}
	for query, want := range map[string]string{a: a, "11": b, "0a": a} {
		if r, err := l.Get(query); err != nil || r.ID != want {
			t.Errorf("Get(%q) = %v, %v; want %s", query, r, err, want)
		}
	}
	for query, want := range map[string]string{
		"1": "matches 3", "zz": "no such", "": "not an ID", "../x": "not an ID", "01": "damaged", "02": "version 2",
	} {
		if _, err := l.Get(query); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Get(%q): got %v, want %q", query, err, want)
		}
	}
	for filter, want := range map[*Filter][]string{
		{}: {a, b, c}, {Workspace: "/w"}: {a, c}, {Session: "s"}: {b, c}, {Last: 2}: {b, c}, {Workspace: "/w", Last: 2}: {a, c},
	} {
		records, warnings, err := l.List(*filter)
		must(t, err)
		if !slices.EqualFunc(records, want, func(r *Record, id string) bool { return r.ID == id }) || filter.Last == 0 && len(warnings) != 2 {
			t.Errorf("List(%+v) = %v, %v; want %v", filter, records, warnings, want)
		}
	}
}

func TestConcurrentSavesLeaveOnlyRecords(t *testing.T) {
	l := OpenLog(t.TempDir())
	errs := make([]error, 20)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = l.Save(&Record{Version: Version, ID: NewID()}) })
	}
	wg.Wait()
	records, warnings, err := l.List(Filter{})
	must(t, slices.Concat(errs, warnings, []error{err})...)
	left, err := os.ReadDir(l.dir)
	if err != nil || len(records) != len(errs) || len(left) != len(errs) {
		t.Errorf("got %d records and the files %v, %v", len(records), left, err)
	}
}

func TestPruneRemovesWhatAKillLeft(t *testing.T) {
	log := OpenLog(t.TempDir())
	left := log.dir + "/.remit-0.tmp"
	if err := errors.Join(os.MkdirAll(log.dir, 0o700), os.WriteFile(left, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		ahead         time.Duration
		dryRun, stays bool
	}{{-time.Hour, false, true}, {time.Hour, true, true}, {time.Hour, false, false}} {
		_, err := log.Prune(time.Now().Add(step.ahead), step.dryRun)
		if _, statErr := os.Stat(left); err != nil || (statErr == nil) != step.stays {
			t.Errorf("%+v: %v, and the file: %v", step, err, statErr)
		}
	}
}
