package doctor

import (
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/machine"
)

func TestLandlock(t *testing.T) {
	for abi, want := range []Status{Failed, Failed, OK} {
		if got := checkLandlock(machine.Machine{Landlock: abi}); got.Status != want {
			t.Errorf("ABI %d: got %+v, want %s", abi, got, want)
		}
	}
}

func TestLimitsWarnWithoutACgroup(t *testing.T) {
	for by, want := range map[string]Status{"cgroup v2": OK, "RLIMIT_DATA": Warning} {
		got := checkLimits(record.Isolation{Limits: []record.EnforcedLimit{{Name: "processes", By: "cgroup v2"}, {Name: "memory", By: by}}})
		if got.Status != want || !strings.Contains(got.Detail, "memory by "+by) || strings.Contains(got.Fix, "Delegate=yes") != (want == Warning) {
			t.Errorf("%s: got %+v", by, got)
		}
	}
}
