package store

import "github.com/remit/remit/internal/daemon/api"

// Agent returns the agent with the given name.
func (v View) Agent(name string) (api.Agent, error) {
	return first(docs[api.Agent](v, `SELECT doc FROM agents WHERE name = $1`, name))
}

// Agents returns every agent, by name.
func (v View) Agents() ([]api.Agent, error) {
	return docs[api.Agent](v, `SELECT doc FROM agents ORDER BY name`)
}

// SaveAgent inserts or replaces an agent.
func (tx *Tx) SaveAgent(a api.Agent) error {
	return tx.exec(`INSERT INTO agents (name, doc) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET doc = $2`, a.Name, doc{a})
}

// DeleteAgent removes an agent. Its tasks stay.
func (tx *Tx) DeleteAgent(name string) error {
	return tx.exec(`DELETE FROM agents WHERE name = $1`, name)
}
