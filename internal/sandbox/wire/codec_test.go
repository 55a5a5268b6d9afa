package wire

import (
	"reflect"
	"strconv"
	"testing"

	"github.com/remit/remit/internal/sandbox/layout"
)

func TestSpecArrivesUnchanged(t *testing.T) {
	want := Spec{Argv: []string{"not UTF-8: \xff\x00"}, Hold: map[string]string{"\xfe": ""}, Layout: &layout.Layout{Zones: map[string]layout.Zone{}}}
	for i := range 1 << 17 { // One more than the library takes by default.
		want.Argv = append(want.Argv, strconv.Itoa(i))
	}
	data, err := Marshal(&want)
	if err != nil {
		t.Fatal(err)
	}
	var got Spec
	if err := Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the spec changed on its way: %v", err)
	}
}
