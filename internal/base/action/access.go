package action

// Access is what an access grant opens for every command of a session or a
// workspace. An action's own grant covers [Needs], for that action alone.
type Access struct {
	Needs
	// Env holds the names of variables.
	Env []string `json:"env,omitempty"`
	// Sign lets remit sign commits and tags with the user's key.
	Sign bool `json:"sign,omitempty"`
}

// IsZero reports whether nothing is opened.
func (a Access) IsZero() bool { return a.Needs.IsZero() && len(a.Env) == 0 && !a.Sign }

// Flags returns the arguments of remit allow that grant a.
func (a Access) Flags() []string {
	var flags []string
	for _, list := range []struct {
		flag   string
		values []string
	}{{"--host", a.Hosts}, {"--write", a.Write}, {"--read", a.Read}, {"--env", a.Env}} {
		for _, value := range list.values {
			flags = append(flags, list.flag, value)
		}
	}
	if a.Sign {
		flags = append(flags, "--sign")
	}
	return flags
}
