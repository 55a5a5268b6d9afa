// Package api holds what remitd and its clients say to each other: the bodies
// of the HTTP API, and [Problem], its one kind of error. Start at [Task].
//
// A field's doc tag is its description in the OpenAPI document.
package api

import (
	"encoding/json"
	"time"
)

// The size limits, in bytes, but MaxTitle and MaxKey in characters.
const (
	MaxBody    = 1 << 20
	MaxPrompt  = 256 << 10
	MaxTitle   = 200
	MaxComment = 32 << 10
	MaxKey     = 200
)

// The sizes of a page.
const (
	DefaultPage = 50
	MaxPage     = 500
)

// An Agent is a definition that remitd keeps under a name.
type Agent struct {
	Name       string          `json:"name"`
	Definition json.RawMessage `json:"definition" doc:"The agent file, as JSON. Only an administrator gets the values of its variables."`
	Updated    time.Time       `json:"updated"`
	// SpentTodayUSD is what counts against its daily budget.
	SpentTodayUSD float64 `json:"spent_today_usd" doc:"What its tasks, and those below them, have cost since midnight UTC."`
}

// Agents is every agent, by name.
type Agents struct {
	Agents []Agent `json:"agents"`
}

// Spend is what one agent's own sessions cost on one day.
type Spend struct {
	Day     string  `json:"day" doc:"A date in UTC."`
	Agent   string  `json:"agent"`
	CostUSD float64 `json:"cost_usd"`
	// EstimatedUSD is part of CostUSD.
	EstimatedUSD float64 `json:"estimated_usd,omitempty" doc:"The part of the cost that is an estimate: a request's usage was never reported, or its model has no known price."`
}

// Spending is the spend of a period, oldest first.
type Spending struct {
	Spend []Spend `json:"spend"`
}

// Health is the answer of a daemon that can write to its database.
type Health struct {
	Status string `json:"status"`
	Worker string `json:"worker" doc:"This daemon's name in runs."`
}
