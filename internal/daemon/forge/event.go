package forge

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/google/go-github/v93/github"

	"github.com/remit/remit/internal/daemon/api"
)

// Command is the first word of a comment that asks for work.
const Command = "/remit"

// An EventKind says what happened on the forge.
type EventKind string

// The kinds of event. Any other has none.
const (
	Labelled     EventKind = "label"
	Commanded    EventKind = "command"
	StateChanged EventKind = "state" // A pull request was closed, merged or reopened.
)

// An Event is what remit needs of a delivery. Its texts may be a stranger's.
type Event struct {
	Kind EventKind `json:"kind"`
	// ID is the same for each delivery of the event. It comes from the body, since no header is signed.
	ID     string `json:"id"`
	Sender string `json:"sender"`
	// Number, Title and Body are those of the issue or the pull request.
	Number        int    `json:"number"`
	Title         string `json:"title"`
	Body          string `json:"body"`
	OnPullRequest bool   `json:"on_pull_request"`
	Closed        bool   `json:"closed"`
	// Request is what follows the command, and Path the file that a review's comment is on.
	Request string `json:"request"`
	Path    string `json:"path"`
}

// A payload has the fields of both forges.
type payload struct {
	Action     string
	Sender     struct{ Login string }
	Repository struct {
		FullName string `json:"full_name"`
	}
	Issue       *subject
	PullRequest *subject `json:"pull_request"`
	Comment     *comment
	Review      *comment
	Label       *label
	Changes     *struct {
		Added   []label `json:"added_labels"`
		Removed []label `json:"removed_labels"`
	}
}

// A comment is also the summary of a review, whose text Gitea calls its content.
type comment struct {
	URL                 string `json:"html_url"`
	Body, Content, Path string
}

type subject struct {
	Number             int
	Title, Body, State string
	Labels             []label
	PullRequest        *struct{} `json:"pull_request"`
}

type label struct{ Name string }

// ReadEvent checks a delivery's signature, which is its X-Hub-Signature-256, and reads it. It refuses with an [api.Problem].
func ReadEvent(repo api.Repo, signature string, body []byte) (Event, error) {
	if repo.Secret == "" || !strings.HasPrefix(signature, "sha256=") || github.ValidateSignature(signature, body, []byte(repo.Secret)) != nil {
		return Event{}, api.Problemf(http.StatusUnauthorized, "the delivery is not signed for this address: give the webhook the URL and the secret that remit repo connect prints")
	}
	var p payload
	if json.Unmarshal(body, &p) != nil {
		return Event{}, api.Problemf(http.StatusUnprocessableEntity, "the delivery is not the forge's JSON: set the webhook's content type to application/json")
	}
	on := cmp.Or(p.Issue, p.PullRequest)
	at, err := parseAddress(repo.URL)
	// An organisation's webhook tells of its other repositories too.
	if on == nil || err != nil || !strings.EqualFold(p.Repository.FullName, at.owner+"/"+at.name) {
		return Event{}, err
	}
	e := Event{
		ID: fmt.Sprintf("%x", sha256.Sum256(body)), Sender: p.Sender.Login,
		Number: on.Number, Title: on.Title, Body: on.Body, OnPullRequest: p.PullRequest != nil || on.PullRequest != nil,
		Closed: on.State == "closed",
	}
	switch said := cmp.Or(p.Comment, p.Review); {
	case said != nil:
		request, found := strings.CutPrefix(strings.TrimSpace(cmp.Or(said.Body, said.Content)), Command)
		e.Request = strings.TrimLeftFunc(request, unicode.IsSpace)
		isNew := p.Action == "created" || p.Action == "submitted" || p.Action == "reviewed"
		if isNew && found && (request == "" || request != e.Request) {
			e.Kind, e.ID, e.Path = Commanded, cmp.Or(said.URL, e.ID), said.Path
		}
	case e.OnPullRequest:
		if p.Action == "closed" || p.Action == "reopened" {
			e.Kind = StateChanged
		}
	case !e.Closed && p.addsLabel(repo):
		e.Kind = Labelled
		if p.Action != "labeled" && p.Changes == nil {
			e.ID = fmt.Sprint("the label of ", e.Number) // Or each other label would start the work again.
		}
	}
	return e, nil
}

// addsLabel reports whether an issue has just got the repository's label, or has it on a forge that does not say which is new.
func (p payload) addsLabel(repo api.Repo) bool {
	in := func(labels ...label) bool {
		return slices.ContainsFunc(labels, func(l label) bool { return strings.EqualFold(l.Name, repo.Label) })
	}
	switch {
	case p.Action == "labeled" && p.Label != nil:
		return in(*p.Label)
	case p.Action == "label_updated" && p.Changes != nil:
		return in(p.Changes.Added...) && !in(p.Changes.Removed...) // When all are replaced, one that stays is in both.
	case p.Action == "label_updated", p.Action == "opened" && repo.Forge != api.GitHub: // GitHub sends labeled as well.
		return in(p.Issue.Labels...)
	}
	return false
}
