package api

import "time"

// A Forge is a kind of host for repositories.
type Forge string

// The forges.
const (
	GitHub  Forge = "github"
	Gitea   Forge = "gitea"
	Forgejo Forge = "forgejo"
)

// ForgeTokenVariable holds a forge's token in remitd's environment. The names of any further ones start with it.
const ForgeTokenVariable = "REMIT_FORGE_TOKEN" //nolint:gosec // It is only a name.

// A NewRepo connects a repository on a forge, or replaces the settings of one.
type NewRepo struct {
	URL           string `json:"url" doc:"Its http or https URL."`
	Forge         Forge  `json:"forge,omitempty" doc:"github, gitea or forgejo. It may be left out for github.com."`
	TokenVariable string `json:"token_variable,omitempty" doc:"The variable of remitd that holds the token: REMIT_FORGE_TOKEN, which is the default, or one that starts so."`
	Agent         string `json:"agent,omitempty" doc:"The agent of the projects that a label or a command starts. Without one, nothing on the forge starts work."`
	Label         string `json:"label,omitempty" doc:"The label that starts a project. The default is remit."`
}

// A Repo is a connected repository.
type Repo struct {
	ID string `json:"id"`
	NewRepo
	Account   string    `json:"account" doc:"The login of the token's holder."`
	EventsURL string    `json:"events_url,omitempty" doc:"Where the forge's webhook must post."`
	Secret    string    `json:"secret,omitempty" doc:"That of the forge's webhook. Shown only when the repository is connected."`
	CreatedBy string    `json:"created_by"`
	Created   time.Time `json:"created"`
}

// Repos is every connected repository, oldest first.
type Repos struct {
	Repos []Repo `json:"repos"`
}

// A Delivery is what became of a forge's event.
type Delivery struct {
	Outcome string `json:"outcome" enum:"started,followed_up,noted,repeated,postponed,refused,ignored"`
	Reason  string `json:"reason,omitempty"`
	Project string `json:"project,omitempty"`
}

// A PullRequestState is where a project's pull request stands.
type PullRequestState string

// The states. In the first two, the forge has none yet.
const (
	PullRequestPending PullRequestState = "pending"
	PullRequestFailed  PullRequestState = "failed"
	PullRequestOpen    PullRequestState = "open"
	PullRequestMerged  PullRequestState = "merged"
	PullRequestClosed  PullRequestState = "closed"
)

// A PullRequest is the one that remitd opens for a project.
type PullRequest struct {
	State   PullRequestState `json:"state" doc:"pending or failed until it is opened, and then open, merged or closed."`
	Number  int              `json:"number,omitempty"`
	URL     string           `json:"url,omitempty"`
	Waiting string           `json:"waiting,omitempty" doc:"The approved commit that it does not hold yet."`
	Error   string           `json:"error,omitempty" doc:"Why the latest try to open, update or read it failed."`
	RetryAt time.Time        `json:"retry_at,omitzero" doc:"When that is tried again."`
}

// Unsettled reports whether there is, or will be, a pull request that is neither merged nor closed.
func (p *PullRequest) Unsettled() bool {
	return p != nil && p.State != PullRequestMerged && p.State != PullRequestClosed
}
