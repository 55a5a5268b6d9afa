package api

import "time"

// A NoticeType is what a webhook can be told of.
type NoticeType string

// The types of notice.
const (
	NoticeApproval   NoticeType = "task.waiting_approval"
	NoticeNeedsHuman NoticeType = "task.needs_human"
	NoticeFailed     NoticeType = "task.failed"
	NoticeDone       NoticeType = "task.done"
	NoticeBudget     NoticeType = "task.budget_exhausted"
	NoticeTriggered  NoticeType = "project.triggered"
	NoticeOpened     NoticeType = "pull_request.opened"
	NoticeUpdated    NoticeType = "pull_request.updated"
	NoticeNotOpened  NoticeType = "pull_request.failed"
)

// NoticeTypes lists every type of notice.
func NoticeTypes() []NoticeType {
	return []NoticeType{NoticeApproval, NoticeNeedsHuman, NoticeFailed, NoticeDone, NoticeBudget, NoticeTriggered, NoticeOpened, NoticeUpdated, NoticeNotOpened}
}

// ChatFormat is the format of a webhook that gets only a line of text.
const ChatFormat = "chat"

// A NewWebhook asks for signed notices, in the form of Standard Webhooks.
type NewWebhook struct {
	URL    string       `json:"url" doc:"An http or https URL."`
	Events []NoticeType `json:"events,omitempty" doc:"Of task.waiting_approval, task.needs_human, task.failed, task.done, task.budget_exhausted, project.triggered, pull_request.opened, pull_request.updated and pull_request.failed. By default, all."`
	Format string       `json:"format,omitempty" doc:"With chat, the body has only its text, for tools that refuse other fields."`
}

// A Webhook is a kept [NewWebhook].
type Webhook struct {
	ID string `json:"id"`
	NewWebhook
	Secret    string    `json:"secret,omitempty" doc:"The key of its signatures. Shown once, when it is made."`
	Error     string    `json:"error,omitempty" doc:"Why its latest delivery failed, if it did."`
	CreatedBy string    `json:"created_by"`
	Created   time.Time `json:"created"`
}

// Webhooks is every webhook, oldest first.
type Webhooks struct {
	Webhooks []Webhook `json:"webhooks"`
}

// A Notice is the body that a webhook gets.
type Notice struct {
	Type      NoticeType `json:"type"`
	Timestamp time.Time  `json:"timestamp"`
	Data      NoticeData `json:"data"`
	// Text is one line for a chat tool, with the link.
	Text string `json:"text"`
}

// NoticeData is the task as it was, and the address of its page.
type NoticeData struct {
	Task        Task         `json:"task"`
	URL         string       `json:"url"`
	PullRequest *PullRequest `json:"pull_request,omitempty"`
}
