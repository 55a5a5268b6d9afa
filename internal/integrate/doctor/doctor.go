// Package doctor finds out whether remit works on this machine, by trying it.
//
// Call [Examine]. It runs the current program in a sandbox with the arguments
// "doctor probe ...", and the program must pass those that follow to [Probe].
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safetext"
	"github.com/remit/remit/internal/base/state"
	"github.com/remit/remit/internal/gate"
	"github.com/remit/remit/internal/policy"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/machine"
)

// Version is the format of a [Report].
const Version = 1

// A Status is how a check came out.
type Status string

// With a warning remit works, but does less than it could.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

// A Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// A Report is all the findings.
type Report struct {
	Version int `json:"version"`
	// OK is set if no check failed.
	OK     bool    `json:"ok"`
	Checks []Check `json:"checks"`
}

// Examine checks the user's set-up, then the sandbox on a throwaway fixture.
func Examine(ctx context.Context) Report {
	var checks []Check
	if sandbox.ErrUnsupported != nil {
		checks = []Check{{"sandbox", Failed, "this system is not Linux", machine.Read().Fix(machine.Cause{})}}
	} else {
		user, reduced := checkUser()
		checks = slices.Concat(user, checkSandbox(ctx, machine.Read(), reduced), checkAgents(ctx))
	}
	failed := slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failed })
	return Report{Version: Version, OK: !failed, Checks: checks}
}

// Print writes one line for each check.
func (r Report) Print(w io.Writer) {
	for _, c := range r.Checks {
		label, text := string(c.Status), c.Name+": "+c.Detail
		if c.Status == Failed {
			label = "FAILED"
		}
		if c.Fix != "" {
			text += ". Fix: " + c.Fix
		}
		fmt.Fprintf(w, "%-8s%s\n", label, safetext.Line(text))
	}
}

// checkUser also reports whether the policy accepts the reduced level.
func checkUser() (checks []Check, reduced bool) {
	dirs, err := state.Find(os.Getenv)
	if err != nil {
		return []Check{{Name: "state folder", Status: Failed, Detail: err.Error()}, checkBash()}, false
	}
	loaded, reduced := checkPolicy(dirs)
	return []Check{loaded, checkState(dirs), checkBash()}, reduced
}

// checkPolicy loads what remit run would load here.
func checkPolicy(dirs state.Dirs) (c Check, reduced bool) {
	var p *policy.Policy
	g, err := gate.Open(gate.Options{Environ: os.Environ()})
	cwd, cwdErr := os.Getwd()
	if g != nil {
		p = g.Policy
	} else if cwdErr == nil {
		// This folder can be no workspace, as with the home. The other layers still count.
		p, err = policy.Load(policy.Options{Workspace: cwd, Home: os.Getenv("HOME"), UserFile: dirs.PolicyFile(), AdminFile: policy.AdminFile, StateDir: dirs.State})
	}
	if err != nil {
		return Check{Name: "policy", Status: Failed, Detail: err.Error()}, false
	}
	var loaded []string
	for _, layer := range p.Layers {
		loaded = append(loaded, layer.Path+" loads")
	}
	detail := cmp.Or(strings.Join(loaded, ", "), "there is no "+dirs.PolicyFile()+", so the defaults apply")
	warnings := p.Warnings()
	if len(warnings) > 0 {
		return Check{Name: "policy", Status: Warning, Detail: strings.Join(warnings, ". ")}, p.Sandbox.Reduced != ""
	}
	return Check{Name: "policy", Status: OK, Detail: detail}, p.Sandbox.Reduced != ""
}

func checkState(dirs state.Dirs) Check {
	if err := dirs.Ensure(); err != nil {
		return Check{Name: "state folder", Status: Failed, Detail: err.Error()}
	}
	file, err := os.CreateTemp(dirs.State, ".doctor-")
	if err == nil {
		_, err = file.WriteString(proof)
		err = errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return Check{"state folder", Failed, err.Error(), "free some space, or set XDG_STATE_HOME to a writable folder"}
	}
	return Check{Name: "state folder", Status: OK, Detail: dirs.State + " is writable"}
}

func checkBash() Check {
	path, err := exec.LookPath("bash")
	if err != nil {
		return Check{"bash", Warning, "it is not on PATH, so -c cannot run scripts", "install bash"}
	}
	return Check{Name: "bash", Status: OK, Detail: path + " runs the scripts of -c"}
}

func checkSandbox(ctx context.Context, m machine.Machine, reduced bool) (checks []Check) {
	f, err := newFixture()
	if err != nil {
		return []Check{{"fixture", Failed, err.Error(), "make /var/tmp or $XDG_CACHE_HOME writable, and bring the loopback interface up"}}
	}
	defer func() {
		if err := f.remove(); err != nil {
			checks = append(checks, Check{"fixture", Failed, err.Error(), "remove " + f.root})
		}
	}()
	first, err := f.throughGate(ctx, opNothing)
	full, unfit := errors.AsType[*sandbox.UnfitError](err)
	if unfit && reduced {
		f.level = record.Reduced
		first, err = f.throughGate(ctx, opNothing)
	}
	switch {
	case ctx.Err() != nil:
		return []Check{interrupted()}
	case errors.Is(err, errRuledOut):
		return []Check{{"sandbox", Failed, err.Error(), "try it with remit run -- true, or ask the administrator to permit the probes"}, checkLandlock(m)}
	case err == nil && first.ExitCode != 0:
		err = fmt.Errorf("a command that does nothing ended with status %d: %s", first.ExitCode, first.output)
	}
	if err != nil {
		return []Check{explain(m, err), checkLandlock(m)}
	}
	checks = []Check{{Name: "sandbox", Status: OK, Detail: "namespaces, mounts, Landlock and the seccomp listener start"}}
	if unfit && first.Isolation.Level == record.Reduced {
		checks = checkLevel(first.Isolation, full)
	}
	checks = append(checks, checkLandlock(m), checkLimits(first.Isolation))
	return append(checks, f.tryAll(ctx, f.throughGate)...)
}

func interrupted() Check { return Check{"doctor", Failed, "it was interrupted", "run it again"} }
