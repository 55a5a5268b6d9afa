package gate

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

// A full disk or a kill can cut the start of a run anywhere.
func TestTornStartKeepsWhatIsWhole(t *testing.T) {
	begun := record.Record{Version: record.Version, ID: record.NewID(), Isolation: record.Isolation{Level: record.Reduced, Missing: []string{"unknown"}}}
	ended := begun
	ended.Outcome, ended.ExitCode, ended.Isolation = record.Failed, 3, record.Isolation{Level: record.Full}
	first, err := json.MarshalIndent(begun, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	second, err := json.Marshal(ending{Outcome: ended.Outcome, ExitCode: ended.ExitCode, Isolation: ended.Isolation})
	if err != nil {
		t.Fatal(err)
	}
	whole := string(first) + "\n" + string(second)
	for size := range len(whole) + 1 {
		want := &begun
		if size < len(first) {
			want = new(record.Record)
		} else if size == len(whole) {
			want = &ended
		}
		if got := readStart([]byte(whole[:size])); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s reads as %+v, want %+v", whole[:size], got, want)
		}
	}
}
