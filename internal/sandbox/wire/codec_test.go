package wire

import (
	"reflect"
	"testing"
	"time"
)

type sample struct {
	Text   string
	Bytes  []byte
	Wait   time.Duration
	Port   uint16
	Set    map[string]bool
	Next   *sample
	hidden int
}

func TestRoundTrip(t *testing.T) {
	want := sample{
		Text: "not UTF-8: \xff\x00", Bytes: []byte{0, 255}, Wait: -time.Hour, Port: 65535,
		Set:  map[string]bool{"": false, "a": true},
		Next: &sample{Set: map[string]bool{}},
	}
	sent := want
	sent.hidden = 1
	data := Marshal(&sent)
	var got sample
	if err := Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for cut := range data {
		if Unmarshal(data[:cut], new(sample)) == nil {
			t.Errorf("the first %d bytes of %d pass for a whole value", cut, len(data))
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(Marshal(&sample{Text: "a", Set: map[string]bool{"b": true}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second sample
		if Unmarshal(data, &first) != nil {
			return
		}
		if err := Unmarshal(Marshal(&first), &second); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
