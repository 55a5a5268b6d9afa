package gate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/action"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/approval"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/wire"
)

// A fixture is a gate whose decisions are tested. It starts no sandbox.
type fixture struct {
	*testing.T
	*Gate
	root string
}

func newFixture(t *testing.T, policy string, environ ...string) *fixture {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	f := &fixture{T: t, root: root}
	f.must(errors.Join(err, os.MkdirAll(root+"/home", 0o700), os.MkdirAll(root+"/ws/sub", 0o700)))
	f.setPolicy(policy)
	environ = append(environ, "HOME="+root+"/home", "PATH=/usr/bin:/bin")
	f.Gate, err = Open(Options{Workspace: root + "/ws", PolicyFile: root + "/policy.yaml", Environ: environ})
	f.must(err)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) setPolicy(text string) {
	f.must(os.WriteFile(f.root+"/policy.yaml", []byte("{version: 1, "+text+"}"), 0o600))
}

type approverFunc func() (approval.Answer, error)

func (f approverFunc) Ask(context.Context, *approval.Request) (approval.Answer, error) { return f() }

func answer(scope approval.Scope) approverFunc {
	return func() (approval.Answer, error) { return approval.Answer{Scope: scope, By: "test"}, nil }
}

// want takes script as far as the sandbox. Its outcome is to be Succeeded if it got there.
func (f *fixture) want(outcome record.Outcome, script string, approver approval.Approver) {
	f.Helper()
	streams := Streams{Asking: Asking{Approver: approver}}
	rec, err := f.pass(f.Context(), action.FromScript(script), streams, func(_ *Gate, rec *record.Record, _ map[string]string) error {
		rec.Outcome = record.Succeeded
		return nil
	})
	f.must(err)
	if rec.Outcome != outcome {
		f.Fatalf("%s: %s, want %s: %s", script, rec.Outcome, outcome, rec.Error)
	}
}

const askAboutSh = `rules: [{run: "sh *", decision: ask}, {run: "rm *", decision: deny}]`

func TestOnlyAnAskReachesTheApprover(t *testing.T) {
	f := newFixture(t, askAboutSh)
	never := approverFunc(func() (approval.Answer, error) { panic("it was asked") })
	f.want(record.Succeeded, "true", never)
	f.want(record.Denied, "rm x", never)
	f.want(record.Denied, "sh x; rm x", never)
	f.want(record.ApprovalUnavailable, "sh x", nil)
	f.want(record.ApprovalUnavailable, "sh x", approverFunc(func() (approval.Answer, error) {
		return approval.Answer{Scope: approval.Once}, errors.New("broken")
	}))
}

func TestHowLongAnAnswerLasts(t *testing.T) {
	f := newFixture(t, askAboutSh)
	f.want(record.Succeeded, "sh once", answer(approval.Once))
	f.want(record.ApprovalUnavailable, "sh once", nil)
	f.want(record.Refused, "sh refused", answer(""))
	f.want(record.Refused, "sh refused", answer(approval.Once))
	f.want(record.Succeeded, "sh session", answer(approval.Session))
	f.want(record.Succeeded, "sh session", nil)
	f.want(record.Succeeded, "sh workspace", answer(approval.Workspace))
	f.Gate = f.InSession("another")
	f.want(record.ApprovalUnavailable, "sh session", nil)
	f.want(record.Succeeded, "sh workspace", nil)
}

func TestWhatChangesDuringTheQuestionIsJudgedAgain(t *testing.T) {
	f := newFixture(t, askAboutSh)
	asked := 0
	f.want(record.ApprovalUnavailable, "sh script", approverFunc(func() (approval.Answer, error) {
		asked++
		f.must(os.WriteFile(f.Workspace+"/script", []byte(strings.Repeat("#", asked)), 0o600))
		return answer(approval.Session)()
	}))
	if asked != maxRounds {
		t.Errorf("a script that keeps changing was asked about %d times", asked)
	}
	f.want(record.Denied, "sh other", approverFunc(func() (approval.Answer, error) {
		f.setPolicy(`rules: [{run: "sh *", decision: deny}]`)
		return answer(approval.Once)()
	}))
}

func TestFolder(t *testing.T) {
	f := newFixture(t, "")
	f.must(errors.Join(os.Symlink("sub", f.Workspace+"/in"), os.Symlink(f.root, f.Workspace+"/out"), os.WriteFile(f.Workspace+"/file", nil, 0o600)))
	sub := f.Workspace + "/sub"
	for dir, want := range map[string]string{"": f.Workspace, "in": sub, sub: sub, "..": "", "out": "", "out/..": "", "file": "", "absent": ""} {
		if got, err := f.Folder(dir); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", dir, got, err)
		}
	}
}

func TestTheShorterTimeLimitApplies(t *testing.T) {
	f := newFixture(t, "sandbox: {limits: {timeout: 1m}}")
	for _, c := range []struct {
		setup Setup
		want  time.Duration
	}{
		{Setup{}, time.Minute},
		{Setup{Timeout: time.Second}, time.Second},
		{Setup{Timeout: time.Hour}, time.Minute},
		{Setup{Own: "a server"}, 0},
	} {
		spec, err := f.spec(action.FromScript("true"), action.Needs{}, c.setup)
		if err != nil || spec.Limits.Timeout != c.want {
			t.Errorf("%+v: %s, %v", c.setup, spec.Limits.Timeout, err)
		}
	}
}

func TestHostsComeFromThePolicyAndTheNeeds(t *testing.T) {
	f := newFixture(t, `sandbox: {hosts: ["*.example.test"]}, rules: [{fetch: bad.example.test, decision: deny}]`)
	a := action.FromScript("true")
	a.Needs.Hosts = []string{"needed.test"}
	_, reaches, err := f.Reach(a)
	f.must(err)
	for host, want := range map[string]bool{"a.example.test:443": true, "needed.test:443": true, "bad.example.test:443": false, "other.test:443": false} {
		if reaches(host) != want {
			t.Errorf("%s is reached: %t", host, !want)
		}
	}
}

func TestNoVariableCarriesASecret(t *testing.T) {
	const policy = "sandbox: {env: [COPY, PLAIN], http: [{host: api.example.test, secret: {env: TOKEN}}]}"
	f := newFixture(t, policy, "TOKEN=the-whole-secret", "COPY=Bearer the-whole-secret", "PLAIN=kept")
	spec, err := f.spec(action.FromScript("true"), action.Needs{}, Setup{})
	f.must(err)
	if env := spec.Home.Env; strings.Contains(strings.Join(env, " "), "the-whole-secret") || !slices.Contains(env, "PLAIN=kept") {
		t.Errorf("the sandbox gets %q", env)
	}
}

func TestOutcomes(t *testing.T) {
	blocked := []record.Block{{Kind: record.Write, Target: "/x"}}
	for _, c := range []struct {
		result  wire.Result
		err     error
		blocked []record.Block
		outcome record.Outcome
		status  int
	}{
		{wire.Result{}, nil, blocked, record.Succeeded, 0},
		{wire.Result{Status: 3}, nil, nil, record.Failed, 3},
		{wire.Result{Status: 3}, nil, blocked, record.Blocked, 3},
		{wire.Result{Status: 130, Interrupted: true}, nil, blocked, record.Interrupted, 130},
		{wire.Result{Status: 137, Interrupted: true, Reached: []string{sandbox.Timeout}}, nil, nil, record.TimedOut, record.ExitTimedOut},
		{wire.Result{}, errors.New("broken"), nil, record.Error, record.ExitError},
	} {
		rec := &record.Record{Blocked: c.blocked}
		conclude(rec, sandbox.Result{Result: c.result}, c.err)
		if rec.Outcome != c.outcome || rec.ExitCode != c.status {
			t.Errorf("%+v ends as %s with %d", c, rec.Outcome, rec.ExitCode)
		}
	}
}
