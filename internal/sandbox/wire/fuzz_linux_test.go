package wire

import (
	"reflect"
	"testing"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/sandbox/machine"
)

// FuzzMessage wants the host to refuse what init sends, or to read it as a message that arrives unchanged.
func FuzzMessage(f *testing.F) {
	for _, m := range []Message{
		{Kind: MsgOpen, ID: 7, Dest: "example.test:443\xff"},
		{Kind: MsgReady, Isolation: &record.Isolation{Missing: []string{"UDP"}}},
		{Kind: MsgExit, Exit: &Exit{NotStart: &StartError{Message: "no"}, Unfit: &machine.Cause{Errno: 1}}},
	} {
		data, _ := Marshal(&m) // A failure shows below.
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m, again Message
		if Unmarshal(data, &m) != nil {
			return
		}
		data, err := Marshal(&m)
		if err == nil {
			err = Unmarshal(data, &again)
		}
		if err != nil || !reflect.DeepEqual(again, m) {
			t.Errorf("%+v became %+v (%v)", m, again, err)
		}
	})
}
