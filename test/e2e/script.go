//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/remit/remit/internal/base/record"
)

// RunScripts runs the area's testdata/script. Each starts in $WORK/ws, beside $WORK/home and $WORK/outside.
func RunScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:         "testdata/script",
		WorkdirRoot: ScratchDir(t),
		Setup: func(env *testscript.Env) error {
			vars, err := MakeFolders(env.WorkDir)
			env.Vars, env.Cd = append(env.Vars, vars...), env.WorkDir+"/ws"
			return err
		},
		Condition: func(name string) (bool, error) {
			if name != "reduced" {
				return false, errors.New("unknown condition")
			}
			return atReducedLevel, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "record": wantRecord, "request": noteRequest, "npm-project": npmProject(t),
		},
	})
}

// exits is "exits STATUS PROGRAM ARG...".
func exits(ts *testscript.TestScript, _ bool, args []string) {
	var status int
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the status is %d, want %s", status, args[0])
	}
}

// wantRecord is "record blocked 1, write $WORK/x, created a". It wants exactly
// those facts of the newest record, and leaves its JSON as stdout.
func wantRecord(ts *testscript.TestScript, _ bool, args []string) {
	rec := lastRecord(ts)
	if got, want := Facts(rec), strings.ReplaceAll(strings.Join(args, " "), ", ", "\n")+"\n"; got != want {
		ts.Fatalf("the record says\n%swant\n%s", got, want)
	}
}

// noteRequest is "request NAME". It sets $NAME to the request of the newest record, and $RECORD to its ID.
func noteRequest(ts *testscript.TestScript, _ bool, args []string) {
	rec := lastRecord(ts)
	if rec.Approval == nil {
		ts.Fatalf("the newest record has no request")
	}
	ts.Setenv(args[0], rec.Approval.Request)
	ts.Setenv("RECORD", rec.ID)
}

func lastRecord(ts *testscript.TestScript) *record.Record {
	ts.Check(ts.Exec("remit", "show", "--json", "last"))
	rec := new(record.Record)
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), rec))
	return rec
}

// npmProject is "npm-project PACKAGE...". It starts a registry at $REGISTRY, and locks the workspace to its packages.
func npmProject(t *testing.T) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		r := NewRegistry(&Fixture{T: t, Home: ts.Getenv("HOME"), Workspace: ts.MkAbs(".")})
		r.NpmProject(r.URL, args...)
		ts.Setenv("REGISTRY", r.Host)
	}
}
