package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/remit/remit/internal/daemon/api"
)

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

func TestReadEvent(t *testing.T) {
	const issue = `"issue": {"number": 1, "state": "open", "labels": [{"name": "remit"}], "pull_request": null}`
	comment := func(text string) string {
		return fmt.Sprintf(`"action": "created", %s, "comment": {"body": %q}`, issue, text)
	}
	for _, c := range []struct {
		forge   api.Forge
		fields  string
		want    EventKind
		request string
	}{
		{api.GitHub, `"action": "labeled", "label": {"name": "remit"}, ` + issue, Labelled, ""},
		{api.GitHub, `"action": "labeled", "label": {"name": "bug"}, ` + issue, "", ""},
		{api.GitHub, `"action": "unlabeled", "label": {"name": "remit"}, ` + issue, "", ""},
		{api.GitHub, `"action": "labeled", "label": {"name": "remit"}, "issue": {"state": "closed"}`, "", ""},
		{api.GitHub, `"action": "labeled", "label": {"name": "remit"}, "pull_request": {"state": "open"}`, "", ""},
		{api.GitHub, `"action": "labeled", "label": {"name": "remit"}, "repository": {"full_name": "acme/other"}, ` + issue, "", ""},
		{api.GitHub, `"action": "opened", ` + issue, "", ""},
		{api.GitHub, `"zen": "A ping."`, "", ""},
		{api.GitHub, `"action": "reopened", "pull_request": {}`, StateChanged, ""},
		{api.Gitea, `"action": "opened", ` + issue, Labelled, ""},
		{api.Gitea, `"action": "label_updated", "changes": {"added_labels": [{"name": "bug"}]}, ` + issue, "", ""},
		{api.Gitea, `"action": "label_updated", "changes": {"added_labels": [{"name": "remit"}], "removed_labels": [{"name": "remit"}]}, ` + issue, "", ""},
		{api.GitHub, `"action": "submitted", "pull_request": {}, "review": {"body": "/remit Rename it"}`, Commanded, "Rename it"},
		{api.GitHub, `"action": "dismissed", "pull_request": {}, "review": {"body": "/remit Rename it"}`, "", ""},
		{api.Gitea, `"action": "reviewed", "pull_request": {}, "review": {"content": "/remit Rename it"}`, Commanded, "Rename it"},
		{api.Forgejo, `"action": "label_updated", ` + issue, Labelled, ""},
		{api.Gitea, comment(" /remit\r\nAdd a test\r\n"), Commanded, "Add a test"},
		{api.Gitea, comment("/remit"), Commanded, ""},
		{api.Gitea, comment("/remitted"), "", ""},
		{api.Gitea, comment("> /remit Add a test"), "", ""},
		{api.Gitea, comment("/remit Add a test") + `, "action": "edited"`, "", ""},
	} {
		repo := api.Repo{NewRepo: api.NewRepo{URL: "https://example.test/git/Acme/shop.git", Forge: c.forge, Label: "remit"}, Secret: "key"}
		body := `{"repository": {"full_name": "acme/shop"}, ` + c.fields + "}"
		if e, err := ReadEvent(repo, sign("key", body), []byte(body)); err != nil || e.Kind != c.want || c.want != "" && e.Request != c.request {
			t.Errorf("%s gives %+v, %v", c.fields, e, err)
		}
	}
}

func TestALabelThatMayBeOldCountsOnce(t *testing.T) {
	ids := map[string]bool{}
	for _, other := range []string{"bug", "urgent"} {
		body := `{"repository": {"full_name": "acme/shop"}, "action": "label_updated", "issue": {"labels": [{"name": "remit"}, {"name": "` + other + `"}]}}`
		e, _ := ReadEvent(api.Repo{NewRepo: api.NewRepo{URL: "https://example.test/acme/shop", Label: "remit"}, Secret: "key"}, sign("key", body), []byte(body))
		ids[e.ID] = true
	}
	if len(ids) != 1 || ids[""] {
		t.Errorf("the events are %v", ids)
	}
}

func TestATeamThatWritesOnlyIssuesCannotPush(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/permission"):
			fmt.Fprint(w, `{"permission": "write"}`)
		case strings.HasSuffix(path, "/teams"):
			fmt.Fprint(w, `[{"id": 1, "permission": "write", "units_map": {"repo.issues": "write"}}, {"id": 2, "units_map": {"repo.code": "write"}}]`)
		case strings.HasSuffix(path, "/collaborators/direct"):
			w.WriteHeader(http.StatusNoContent)
		case strings.HasSuffix(path, "/1/members/helper"), strings.HasSuffix(path, "/2/members/coder"):
			fmt.Fprint(w, `{}`)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	client := giteaClient{endpoint{address{server.URL, "acme", "shop"}, "dummy"}}
	for login, want := range map[string]bool{"direct": true, "coder": true, "helper": false} {
		if got, err := client.MayWrite(t.Context(), login); got != want || err != nil {
			t.Errorf("%s may write: %v, %v", login, got, err)
		}
	}
}

func TestOnlyASignedDeliveryIsRead(t *testing.T) {
	for _, c := range [][2]string{{"key", ""}, {"key", sign("other", "{}")}, {"key", sign("key", "{} ")}, {"", sign("", "{}")}} {
		if _, err := ReadEvent(api.Repo{Secret: c[0]}, c[1], []byte("{}")); api.StatusOf(err) != 401 {
			t.Errorf("%q gives %v", c, err)
		}
	}
}

func TestAgentsTextStaysInItsBlock(t *testing.T) {
	text := "```\r## Forged\n\n</pre>\u2028@all\n" + strings.Repeat("é\n", 100_000)
	r := Report{Work: api.Work{Result: text}, Approval: &api.Review{Verdict: api.Verdict{Notes: text}}, Blocked: []string{text}}
	body := r.Markdown()
	if n := utf8.RuneCountInString(body); n > 65536 || strings.ContainsAny(body, "\r\u2028") {
		t.Errorf("the text has %d characters, or another end of line", n)
	}
	for line := range strings.Lines(body) {
		if strings.ContainsAny(line, "`@<") && !strings.HasPrefix(line, "    ") && !strings.Contains(line, "`verify`") {
			t.Errorf("%q is not quoted", line)
		}
	}
}
