package store

import "github.com/remit/remit/internal/daemon/api"

// A Reservation is money set aside for one model request.
type Reservation struct {
	ID   string  `json:"id"`
	USD  float64 `json:"usd"`
	Day  string  `json:"day"`
	Task string  `json:"task"`
	Run  int     `json:"run"`
	// Tasks and Agents pay for it. The run's own come first.
	Tasks  []string `json:"tasks"`
	Agents []string `json:"agents"`
}

// Reservations returns those of the requests under way.
func (v View) Reservations() ([]Reservation, error) {
	return docs[Reservation](v, `SELECT doc FROM reservations`)
}

// Reserve keeps a reservation.
func (tx *Tx) Reserve(r Reservation) error {
	return tx.exec(`INSERT INTO reservations (id, doc) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET doc = $2`, r.ID, doc{r})
}

// Release removes a reservation, and reports whether it was still there.
func (tx *Tx) Release(id string) (bool, error) {
	n, err := tx.count(`DELETE FROM reservations WHERE id = $1`, id)
	return n > 0, err
}

// Spent returns what counts against an agent's budget for a day.
func (v View) Spent(day, agent string) (float64, error) {
	return first(values[float64](v, `SELECT coalesce(sum(tree_usd), 0) FROM spend WHERE day = $1 AND agent = $2`, day, agent))
}

// AddSpend adds to what an agent's own sessions cost, and to what counts against its budget.
func (tx *Tx) AddSpend(own api.Spend, tree float64) error {
	return tx.exec(`INSERT INTO spend (day, agent, own_usd, estimated_usd, tree_usd) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (day, agent) DO UPDATE SET own_usd = spend.own_usd + $3, estimated_usd = spend.estimated_usd + $4, tree_usd = spend.tree_usd + $5`,
		own.Day, own.Agent, own.CostUSD, own.EstimatedUSD, tree)
}

// Spending returns what each agent's own sessions cost, from the first day to the last.
func (v View) Spending(first, last string) ([]api.Spend, error) {
	return scan(v, func(s *api.Spend) []any { return []any{&s.Day, &s.Agent, &s.CostUSD, &s.EstimatedUSD} },
		`SELECT day, agent, own_usd, estimated_usd FROM spend WHERE day >= $1 AND day <= $2 AND own_usd > 0 ORDER BY day, agent`, first, last)
}
