package gateway

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// longWait is the longest Retry-After that is left to the agent's own retries.
	longWait = time.Minute
	// maxReset bounds a stated wait. No usage limit lasts longer than a month.
	maxReset = 32 * 24 * time.Hour
)

// An Outage is a failure of the provider's that may pass. It is no fault of the agent's.
type Outage struct {
	// Status is the provider's HTTP status, or 0 if it could not be reached.
	Status int    `json:"status"`
	Reason string `json:"reason"`
	// Reset is when the provider said to come back, if it did.
	Reset time.Time `json:"reset,omitzero"`
}

// RefusedCredential reports whether the outage is likely to last until a person acts.
func (o Outage) RefusedCredential() bool {
	return o.Status >= http.StatusUnauthorized && o.Status <= http.StatusForbidden
}

// outageOf returns nil for an error that the request itself caused.
func outageOf(status int, header http.Header, body []byte) *Outage {
	o := &Outage{Status: status, Reset: resetOf(status, header, time.Now())}
	switch {
	case o.RefusedCredential():
		o.Reason = "the model's provider refuses the credential"
	case status == http.StatusTooManyRequests:
		o.Reason = "a rate or usage limit of the model's provider is reached"
	case status == statusOverloaded:
		o.Reason = "the model's provider is overloaded"
	case status >= http.StatusInternalServerError:
		o.Reason = "the model's provider has failed"
	default:
		return nil
	}
	var answer struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &answer) // Without a message, the status stands alone.
	o.Reason += fmt.Sprintf(" (%s)", strings.TrimSuffix(fmt.Sprintf("status %d: %.200s", status, answer.Error.Message), ": "))
	return o
}

// resetOf reads Retry-After, or else the end of a subscription's usage limit.
func resetOf(status int, header http.Header, now time.Time) time.Time {
	after := header.Get("Retry-After")
	reset, _ := http.ParseTime(after) // It is a date or a number.
	if seconds, err := strconv.ParseFloat(after, 64); err == nil && seconds > 0 {
		reset = now.Add(time.Duration(min(seconds, maxReset.Seconds()) * float64(time.Second)))
	}
	unix, err := strconv.ParseInt(header.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 64)
	if err == nil && reset.IsZero() && status == http.StatusTooManyRequests {
		reset = time.Unix(unix, 0)
	}
	if !reset.After(now) {
		return time.Time{}
	}
	return now.Add(min(reset.Sub(now), maxReset)).UTC()
}
