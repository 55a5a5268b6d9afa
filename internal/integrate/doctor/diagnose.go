package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/machine"
)

// explain turns the error of a sandbox that did not start into a check. Other errors name their own remedy.
func explain(m machine.Machine, err error) Check {
	c := Check{Name: "sandbox", Status: Failed, Detail: err.Error()}
	if unfit, ok := errors.AsType[*sandbox.UnfitError](err); ok {
		c.Detail, c.Fix = unfit.Problem, unfit.Remedies()
	} else if setup, ok := errors.AsType[*sandbox.SetupError](err); ok {
		c.Detail, c.Fix = setup.Problem, m.Fix(machine.Cause{})
		if m.Landlock < machine.OldestLandlock {
			c.Fix = m.LandlockFix()
		}
	}
	return c
}

// checkLevel says that the reduced level is in force, and why the full one fails.
func checkLevel(iso record.Isolation, full *sandbox.UnfitError) []Check {
	checks := []Check{{"sandbox", Warning, "the reduced level is in force: " + full.Problem, "for the full level: " + full.Fix()}}
	for _, gap := range iso.Missing {
		checks = append(checks, Check{Name: "missing", Status: Warning, Detail: gap})
	}
	return checks
}

func checkLandlock(m machine.Machine) Check {
	abi := fmt.Sprintf("ABI %d", m.Landlock)
	switch {
	case m.Landlock == 0:
		return Check{"Landlock", Failed, "it is not available", m.LandlockFix()}
	case m.Landlock < machine.OldestLandlock:
		return Check{"Landlock", Failed, abi + " is too old", m.LandlockFix()}
	}
	return Check{Name: "Landlock", Status: OK, Detail: abi}
}

func checkLimits(iso record.Isolation) Check {
	var means []string
	for _, limit := range iso.Limits {
		means = append(means, limit.Name+" by "+limit.By)
	}
	c := Check{Name: "limits", Status: OK, Detail: strings.Join(means, ", ")}
	for _, name := range []string{sandbox.Processes, sandbox.Memory} {
		if !slices.ContainsFunc(iso.Limits, func(l record.EnforcedLimit) bool { return l.Name == name && strings.HasPrefix(l.By, "cgroup") }) {
			c.Status, c.Fix = Warning, "for exact limits, delegate a cgroup: systemd-run --user --scope -p Delegate=yes remit ..."
		}
	}
	return c
}
