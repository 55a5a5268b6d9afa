package cli

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

func TestLocateRepoLeavesURLsAlone(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for repo, want := range map[string]string{
		".":                           dir,
		"shop":                        filepath.Join(dir, "shop"),
		"./a:b":                       filepath.Join(dir, "a:b"),
		"https://example.test/shop":   "https://example.test/shop",
		"git@example.test:a/shop.git": "git@example.test:a/shop.git",
		"":                            "",
	} {
		if got, err := locateRepo(repo); got != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v; want %q", repo, got, err, want)
		}
	}
}

func TestPickConductor(t *testing.T) {
	agents := []api.Agent{
		{Name: "coder", Definition: []byte(`{}`)},
		{Name: "first", Definition: []byte(`{"role": "conductor"}`)},
		{Name: "second", Definition: []byte(`{"role": "conductor"}`)},
	}
	for _, c := range []struct {
		agents     int
		name, want string
	}{
		{1, "", "no agent has the role conductor"},
		{2, "", "first <nil>"},
		{2, "coder", `no conductor "coder": give --agent one of first`},
		{3, "", "give --agent one of first, second"},
		{3, "second", "second <nil>"},
	} {
		if got := fmt.Sprintln(pickConductor(agents[:c.agents], c.name)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestSummaryShowsTheTreeAsText(t *testing.T) {
	const text = "a\x1b[2J\nforged"
	top := api.Task{ID: "top", Parent: "above", State: api.Done}
	var out bytes.Buffer
	summary{
		Task: api.TaskDetail{Task: top},
		Tree: treeOf(top, []api.Task{
			{ID: "late", Parent: "early", State: api.NeedsHuman, Title: text},
			{ID: "second", Parent: "top"},
			{ID: "aunt", Parent: "above"},
			{ID: "early", Parent: "top"},
		}),
		Projects: []api.Project{{ID: "p", Repo: text, State: api.NeedsHuman, Unexported: true}},
	}.print(&out)
	rest := out.String()
	for _, want := range []string{"\ntop ", "\n  early ", "\n    late ", "\n  second ", "task late needs a person", "remit project diff p", "--force"} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("want %q next in\n%s", want, &out)
		}
	}
	if got := out.String(); strings.Contains(got, "aunt") || strings.Contains(got, "\x1b") || strings.Contains(got, "\nforged") {
		t.Errorf("got %q", got)
	}
}
