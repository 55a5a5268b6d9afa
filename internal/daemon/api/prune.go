package api

import "time"

// A Prune asks to remove the trees of tasks that had all ended by some time.
type Prune struct {
	Before time.Time `json:"before"`
	DryRun bool      `json:"dry_run,omitempty" doc:"Count, and remove nothing."`
}

// Pruned counts tasks that had ended by then.
type Pruned struct {
	Removed int `json:"removed"`
	Kept    int `json:"kept" doc:"Those in a tree that has a later task, work that was never exported, an open pull request, or a grant in force."`
}
