package secret

import "testing"

func TestMentioned(t *testing.T) {
	for text, want := range map[string]bool{
		`!curl -H "Authorization: token abc" x`: true, "!GH_TOKEN=abc gh pr list": true, "x --password hunter2": true,
		"!f ghp_0123456789abcdefghij": true, "curl -u me:pw x": true, "https://example.test/?key=abc": true,
		`!GH_TOKEN=$(pass show gh) gh`: false, "log --graph --pretty=format:%h": false, "push -u origin HEAD": false,
		"git-lfs filter-process": false, "checkout task-0123456789abcdef": false,
	} {
		if Mentioned(text) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}

func TestStripUserinfo(t *testing.T) {
	for text, want := range map[string]string{
		"url.https://token@example.test/.insteadof": "url.https://example.test/.insteadof",
		"https://me:p@ss@example.test/a@b":          "https://example.test/a@b",
		"https://me:p/w@example.test/":              "https://example.test/",
		"ssh://me:pw@example.test/":                 "ssh://example.test/",
		"ssh://git@example.test:22/x":               "ssh://git@example.test:22/x",
		"https://example.test/@scope/x":             "https://example.test/@scope/x",
		"git@example.test:":                         "git@example.test:",
	} {
		if got := StripUserinfo(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
