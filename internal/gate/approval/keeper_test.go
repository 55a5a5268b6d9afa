package approval

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/remit/remit/internal/base/action"
)

func TestSettle(t *testing.T) {
	now := time.Now()
	asked := Request{Session: "s", Action: action.Action{Digest: "d"}, Scopes: []Scope{Once}, AdminOnly: true}
	req, save := Settle(nil, asked, now)
	if req.State != Pending || save != req {
		t.Fatalf("the first claim gives %+v and saves %+v", req, save)
	}
	if err := req.Apply(Answer{Scope: Once}, now); !errors.Is(err, ErrReserved) {
		t.Fatalf("an operator's grant gives %v", err)
	}
	if err := req.Apply(Answer{Scope: Once, Admin: true}, now); err != nil || !req.byAdmin {
		t.Fatalf("an administrator's grant gives %v", err)
	}
	earlier := []*Request{req}
	if found, _ := Settle(earlier, asked, now.Add(onceLife)); found.State != Pending {
		t.Errorf("an expired grant gives %s", found.State)
	}
	if found, save := Settle(earlier, asked, now); found.State != Granted || save.State != Used || save.ID != req.ID || req.State != Granted {
		t.Errorf("a grant gives %s, saves %s and leaves %s", found.State, save.State, req.State)
	}
	req.SetByAdmin(false)
	if found, _ := Settle(earlier, asked, now); found.State != Pending {
		t.Errorf("a grant without authority gives %s", found.State)
	}
}

func TestMissingRequest(t *testing.T) {
	if _, err := OpenStore(t.TempDir(), nil).Get("abc"); !errors.Is(err, ErrNoRequest) {
		t.Errorf("got %v", err)
	}
}

func TestDescribeAfarReadsNoFile(t *testing.T) {
	req := &Request{
		State: Pending, Workspace: t.TempDir(), Action: action.FromScript("echo \x1b\necho b"),
		Bound: []action.Fact{{Kind: action.File, Name: "a.sh", Sum: "sha256:00 file at /a.sh"}},
	}
	var near, afar strings.Builder
	Describe(&near, req)
	DescribeAfar(&afar, req)
	if !strings.Contains(near.String(), "what you would read") || strings.Contains(afar.String(), "what you would read") {
		t.Errorf("near:\n%safar:\n%s", &near, &afar)
	}
	if got, want := req.Fields()[0], (Field{"command", []string{`echo \x1b`, "echo b"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
