package definition

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
)

// DefaultBudgetUSD bounds a run, or a tree of tasks, for which no budget is set.
const DefaultBudgetUSD = 10

// Dollars is a budget as it was written: zero if it was not, and infinite for none.
type Dollars float64

func (d Dollars) isNone() bool { return math.IsInf(float64(d), 1) }

// MarshalJSON writes d as an agent file does.
func (d Dollars) MarshalJSON() ([]byte, error) {
	if d.isNone() {
		return json.Marshal("none")
	}
	return json.Marshal(float64(d))
}

func readDollars(n yamlfile.Node) (Dollars, error) {
	if text, _ := n.Line(); strings.EqualFold(text, "none") { // Any other value must be a number.
		return Dollars(math.Inf(1)), nil
	}
	usd, err := n.Float()
	if err == nil && usd <= 0 {
		err = n.Errorf("found %v; write a number above zero, or none for no limit", usd)
	}
	return Dollars(usd), err
}

// Budget returns the agent's own limit in dollars, or 0 if it has none. Only
// the top of a tree gets the default, as it pays for all beneath it.
func (a Agent) Budget(top bool) float64 {
	switch {
	case a.MaxBudgetUSD.isNone():
		return 0
	case a.MaxBudgetUSD == 0 && top:
		return DefaultBudgetUSD
	}
	return float64(a.MaxBudgetUSD)
}
