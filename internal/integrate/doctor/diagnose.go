package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox"
	"github.com/remit/remit/internal/sandbox/machine"
)

// withoutReferral drops the advice to run the doctor from remit's message.
func withoutReferral(failure string) string {
	cause, _, _ := strings.Cut(failure, " remit doctor ")
	return strings.TrimRight(cause, ":;")
}

// explain turns the message of a sandbox that did not start into a check.
func explain(m machine.Machine, failure string) Check {
	failure = withoutReferral(failure)
	if cause, fix, ok := strings.Cut(failure, sandbox.FixFollows); ok {
		return Check{"sandbox", Failed, cause, fix}
	}
	return Check{"sandbox", Failed, failure, m.Fix(failure)}
}

// checkLevel says which level is in force, given why the full one fails.
func checkLevel(iso record.Isolation, full Check) []Check {
	checks := []Check{{"sandbox", Warning, "the reduced level is in force: " + full.Detail, "for the full level: " + strings.TrimSuffix(full.Fix, "; or "+machine.Alternative)}}
	for _, gap := range iso.Missing {
		checks = append(checks, Check{Name: "missing", Status: Warning, Detail: gap})
	}
	return checks
}

func checkLandlock(m machine.Machine) Check {
	abi := fmt.Sprintf("ABI %d", m.Landlock)
	switch m.Landlock {
	case 0:
		return Check{"Landlock", Failed, "it is not available", m.LandlockFix()}
	case 1:
		return Check{"Landlock", Warning, abi + ", so files cannot be renamed or linked across folders", "use Linux 5.19 or later"}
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
