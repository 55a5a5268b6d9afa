package remit_test

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/remit/remit"
)

// checkout and environ are where and with what the tests began, which the go command needs.
var (
	checkout string
	// These settings are those of make build, so that nothing is compiled again.
	environ = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-trimpath "+os.Getenv("GOFLAGS"))
)

// TestMain gives the examples a home and a workspace of their own.
func TestMain(m *testing.M) {
	root, err := os.MkdirTemp("/var/tmp", "remit-package-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	build := exec.Command("go", "build", "-o", root+"/bin/", "./cmd/remit-init")
	build.Env = environ
	if out, err := build.CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, out)
	}
	checkout, err = os.Getwd()
	err = errors.Join(err, os.Setenv("PATH", root+"/bin:"+os.Getenv("PATH")))
	err = errors.Join(err, os.Mkdir(root+"/home", 0o700), os.Mkdir(root+"/ws", 0o700), os.Chdir(root+"/ws"), os.Setenv("HOME", root+"/home"))
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"} {
		err = errors.Join(err, os.Unsetenv(name))
	}
	if err != nil {
		log.Panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns the gate of a new workspace, with rules as its policy's.
func open(t *testing.T, rules string, opts remit.Options) *remit.Gate {
	t.Helper()
	opts.PolicyFile = filepath.Join(t.TempDir(), "policy.yaml")
	must(t, os.WriteFile(opts.PolicyFile, []byte("{version: 1, rules: ["+rules+"]}"), 0o600))
	gate, err := remit.Open(t.TempDir(), &opts)
	must(t, err)
	return gate
}

func run(t *testing.T, gate *remit.Gate, cmd *remit.Cmd, want remit.Outcome) *remit.Record {
	t.Helper()
	rec, err := gate.Run(t.Context(), cmd)
	must(t, err)
	if rec.Outcome != want {
		t.Fatalf("the outcome is %s, want %s: %s", rec.Outcome, want, remit.Summary(rec))
	}
	return rec
}

func TestAnotherModuleReadsABlockedWrite(t *testing.T) {
	module := t.TempDir()
	for to, from := range map[string]string{"main.go": "testdata/importer/main.go", "go.sum": "go.sum", "go.mod": "go.mod"} {
		data, err := os.ReadFile(filepath.Join(checkout, from))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(module, to), data, 0o600))
	}
	const path = "github.com/remit/remit"
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.test/importer", "-require=" + path + "@v0.0.0", "-replace=" + path + "=" + checkout},
		{"build", "-buildvcs=false", "-o", "importer"},
	} {
		build := exec.CommandContext(t.Context(), "go", args...)
		build.Dir, build.Env, build.Stderr = module, environ, t.Output()
		must(t, build.Run())
	}
	out, err := exec.CommandContext(t.Context(), module+"/importer", t.TempDir(), "/usr/planted").CombinedOutput()
	if want := "blocked write /usr/planted\n"; err != nil || string(out) != want {
		t.Errorf("got %q and %v, want %q", out, err, want)
	}
}

func TestInvalidCommands(t *testing.T) {
	gate := open(t, "", remit.Options{})
	for name, cmd := range map[string]*remit.Cmd{
		"nil":              nil,
		"empty":            {},
		"both":             {Args: []string{"true"}, Script: "true"},
		"a folder outside": {Script: "true", Dir: ".."},
		"a missing folder": {Script: "true", Dir: "missing"},
		"a bad host":       {Script: "true", Needs: remit.Needs{Hosts: []string{"two words"}}},
		"an empty path":    {Script: "true", Needs: remit.Needs{Write: []string{""}}},
		"a negative time":  {Script: "true", Timeout: -time.Second},
	} {
		if rec, err := gate.Run(t.Context(), cmd); rec != nil || !errors.Is(err, remit.ErrInvalidCmd) {
			t.Errorf("%s: got %v and %v", name, rec, err)
		}
	}
}

func TestPolicyIsReadForEachCommand(t *testing.T) {
	workspace := t.TempDir()
	gate, err := remit.Open(workspace, nil)
	must(t, err)
	cmd := &remit.Cmd{Args: []string{"true"}}
	run(t, gate, cmd, remit.Succeeded)
	must(t, os.WriteFile(workspace+"/remit.yaml", []byte(`{version: 1, rules: [{run: "true", decision: deny}]}`), 0o600))
	run(t, gate, cmd, remit.Denied)
	must(t, os.WriteFile(workspace+"/remit.yaml", []byte(`{version: 1, rulez: []}`), 0o600))
	_, err = gate.Run(t.Context(), cmd)
	if _, ok := errors.AsType[*remit.PolicyError](err); !ok || !strings.Contains(err.Error(), "remit.yaml:1") {
		t.Errorf("an invalid policy gave %v", err)
	}
}

func TestAnswers(t *testing.T) {
	for want, approver := range map[remit.Outcome]remit.ApproverFunc{
		remit.Succeeded: func(context.Context, *remit.Request) (remit.Answer, error) {
			return remit.Answer{Scope: remit.ScopeOnce}, nil
		},
		remit.Refused:             func(context.Context, *remit.Request) (remit.Answer, error) { return remit.Answer{}, nil },
		remit.ApprovalUnavailable: func(context.Context, *remit.Request) (remit.Answer, error) { return remit.Answer{}, io.EOF },
	} {
		gate := open(t, `{run: "touch *", decision: ask}`, remit.Options{Approver: approver})
		rec := run(t, gate, &remit.Cmd{Script: "touch made"}, want)
		if made := len(rec.Changes) == 1; made != (want == remit.Succeeded) || rec.Decision.Effect != remit.Ask {
			t.Errorf("%s: %+v, with the changes %v", want, rec.Decision, rec.Changes)
		}
	}
}

func TestStreams(t *testing.T) {
	gate := open(t, "", remit.Options{})
	var both strings.Builder
	endless, _ := io.Pipe()
	defer endless.Close()
	run(t, gate, &remit.Cmd{Script: "echo 1; echo 2 >&2; echo 3", Stdin: endless, Stdout: &both, Stderr: &both}, remit.Succeeded)
	if both.String() != "1\n2\n3\n" {
		t.Errorf("one writer for both outputs got %q", both.String())
	}

	broken := errors.New("broken")
	rec, err := gate.Run(t.Context(), &remit.Cmd{Script: "cat", Stdin: iotest.ErrReader(broken)})
	streamErr, ok := errors.AsType[*remit.StreamError](err)
	if rec == nil || !ok || streamErr.Stream != "stdin" || !errors.Is(err, broken) {
		t.Errorf("a failing reader gave %v and %v", rec, err)
	}
}

func TestStop(t *testing.T) {
	ready, said := io.Pipe()
	process, err := open(t, "", remit.Options{}).Start(t.Context(), &remit.Cmd{Script: "printf x; exec sleep 1000", Stdout: said})
	must(t, err)
	_, err = ready.Read(make([]byte, 1))
	must(t, err)
	process.Stop()
	rec, err := process.Wait()
	if err != nil || rec.Outcome != remit.Interrupted {
		t.Errorf("got %+v and %v", rec, err)
	}
}

func TestDiffAndConflict(t *testing.T) {
	gate := open(t, "", remit.Options{})
	rec := run(t, gate, &remit.Cmd{Script: "echo new >file"}, remit.Succeeded)
	rec, err := gate.Record(rec.ID)
	must(t, err)
	diffs, err := gate.Diff(rec)
	if err != nil || len(diffs) != 1 || !strings.Contains(diffs[0].Patch, "\n+new\n") {
		t.Fatalf("got %+v and %v", diffs, err)
	}
	must(t, os.WriteFile(gate.Workspace()+"/file", []byte("the person's\n"), 0o600))
	results, err := gate.Undo(rec, nil)
	if !errors.Is(err, remit.ErrUndoIncomplete) || len(results) != 1 || results[0].Status != remit.UndoChanged {
		t.Errorf("got %+v and %v", results, err)
	}
}
