package dispatch

import (
	"slices"
	"testing"
	"time"

	"github.com/remit/remit/internal/daemon/api"
	"github.com/remit/remit/internal/daemon/cron"
)

func TestFindingsKeepTheirIDs(t *testing.T) {
	finding := func(id, summary string, status api.FindingStatus) api.Finding {
		return api.Finding{ID: id, Summary: summary, Status: status}
	}
	var all []api.Finding
	for i, round := range []struct {
		decision   api.Decision
		said, want []api.Finding
	}{
		{api.Reject, []api.Finding{{Summary: "leak"}, {Summary: "race"}},
			[]api.Finding{finding("F1", "leak", api.Open), finding("F2", "race", api.Open)}},
		{api.Reject, []api.Finding{{ID: "F1", Status: api.Fixed}, {Summary: "race"}, {ID: "F4", Summary: "typo"}, {Summary: "slow"}},
			[]api.Finding{finding("F1", "leak", api.Fixed), finding("F2", "race", api.Open), finding("F4", "typo", api.Open), finding("F5", "slow", api.Open)}},
		{api.Approve, []api.Finding{{ID: "F4", Status: api.Withdrawn}},
			[]api.Finding{finding("F1", "leak", api.Fixed), finding("F2", "race", api.Accepted), finding("F4", "typo", api.Withdrawn), finding("F5", "slow", api.Accepted)}},
	} {
		all = mergeFindings(all, &api.Verdict{Decision: round.decision, Findings: round.said})
		if !slices.Equal(all, round.want) {
			t.Fatalf("round %d leaves %v, want %v", i+1, all, round.want)
		}
	}
}

func TestWhatIsNoVerdict(t *testing.T) {
	for _, output := range []string{
		``, `I approve`, `"approve"`, `{"decision": "approve"}`, `{"decision": "Approve", "notes": ""}`, `{"decision": "reject", "notes": " "}`,
		`{"decision": "reject", "Decision": "approve", "notes": "x"}`, `{"decision": "approve", "notes": "", "findings": [{}]}`,
	} {
		if verdict, err := parseVerdict([]byte(output)); err == nil {
			t.Errorf("%s is the verdict %+v", output, verdict)
		}
	}
}

func TestCatchUp(t *testing.T) {
	hourly, err := cron.Parse("0 * * * *", "UTC")
	if err != nil {
		t.Fatal(err)
	}
	next := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		rule api.CatchUp
		late time.Duration
		want int
	}{
		{api.CatchUpLatest, 150 * time.Minute, 1},
		{api.CatchUpAll, 150 * time.Minute, 3},
		{api.CatchUpAll, 500 * time.Hour, maxCatchUp},
		{api.CatchUpNone, 150 * time.Minute, 0},
		{api.CatchUpNone, 2*time.Hour + missedAfter, 1},
	} {
		at := next.Add(c.late)
		got := dueTimes(hourly, api.Schedule{NewSchedule: api.NewSchedule{CatchUp: c.rule}, Next: next}, at)
		if len(got) != c.want || c.want > 0 && !got[c.want-1].Equal(at.Truncate(time.Hour)) {
			t.Errorf("%s, %s late, runs %v, want the last %d", c.rule, c.late, got, c.want)
		}
	}
}

func TestAfford(t *testing.T) {
	const least, fair, most, wait = 1, 2, 4, -1
	for name, c := range map[string]struct {
		budgets []budget
		want    float64
		refused bool
	}{
		"no budget":             {nil, most, false},
		"the tightest binds":    {[]budget{{limit: 10}, {limit: 5, spent: 2}}, 3, false},
		"less than fair":        {[]budget{{limit: 1.5}}, 1.5, false},
		"beside a reservation":  {[]budget{{limit: 10, reserved: 7}}, 3, false},
		"behind a reservation":  {[]budget{{limit: 10, reserved: 9}}, wait, false},
		"less than the request": {[]budget{{limit: 10}, {limit: 10, spent: 9.5}}, wait, true},
	} {
		if got, err := (sharedBudget{new(run)}).afford(c.budgets, least, fair, most); got != c.want || (err != nil) != c.refused {
			t.Errorf("%s: got $%v, %v, want $%v", name, got, err, c.want)
		}
	}
}
