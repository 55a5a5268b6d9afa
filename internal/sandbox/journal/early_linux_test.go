package journal

import (
	"crypto/sha256"
	"slices"
	"testing"
)

func TestEarlySumIsOnlyForAnUnchangedFile(t *testing.T) {
	r := newRun(t)
	r.touch("kept", "rewritten")
	r.write("kept", "one")
	r.write("rewritten", "one")
	early := &EarlySums{sums: map[string]earlySum{}}
	for waiting := []string{r.path("kept"), r.path("rewritten")}; len(waiting) > 0; {
		waiting = early.sumSettled(waiting)
	}
	r.write("rewritten", "two")
	j, err := Read(r.log, r.pack)
	must(t, err)
	deltas, err := j.Deltas()
	must(t, err)
	early.Fill(deltas)
	one := sha256.Sum256([]byte("one"))
	if got := []string{deltas[0].Sum, deltas[1].Sum}; !slices.Equal(got, []string{string(one[:]), ""}) {
		t.Errorf("the sums are %q", got)
	}
}
