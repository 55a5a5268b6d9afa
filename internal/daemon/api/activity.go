package api

import "time"

// An Activity is what a task's run is doing now. It is at most a second or so old.
type Activity struct {
	Commands  []Command  `json:"commands" doc:"Those that run, oldest first."`
	Subagents []Subagent `json:"subagents" doc:"All that the run has started so far, oldest first."`
}

// A Command is one that has not ended yet.
type Command struct {
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	Output  string    `json:"output" doc:"The last 8 KiB that it printed."`
}

// A Subagent is a session below a run's own.
type Subagent struct {
	ID      string  `json:"id"`
	Parent  string  `json:"parent,omitempty" doc:"The subagent that started it, if one did."`
	Type    string  `json:"type"`
	Outcome string  `json:"outcome,omitempty" doc:"Left out while it runs."`
	CostUSD float64 `json:"cost_usd" doc:"So far, with the subagents below it."`
}
