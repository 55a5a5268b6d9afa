package definition

import (
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// setEnvironment reads env, setup or setup_hosts.
func (r reader) setEnvironment(a *Agent, key string, n yamlfile.Node) (err error) {
	if r.typeName != "" {
		return n.Errorf("a subagent works in what its parent has set up; set it on the parent instead")
	}
	switch key {
	case "setup":
		a.Setup, err = readScript(n)
	case "setup_hosts":
		a.SetupHosts, err = readList(n, readHost)
	default:
		a.Env, err = readEnv(n)
	}
	for _, variable := range a.Env {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "REMIT_") || name == "HOME" {
			return n.Errorf("remit sets %s itself; remove it", name)
		}
	}
	return err
}

func readHost(n yamlfile.Node) (string, error) {
	host, err := n.Line()
	if err != nil {
		return "", err
	}
	if _, err := hosts.Parse(host); err != nil {
		return "", n.Errorf("%w", err)
	}
	return host, nil
}

func (a Agent) checkSetup() *fault {
	if len(a.SetupHosts) > 0 && a.Setup == "" {
		return faultf("setup_hosts", "there is no setup script to reach them; add setup, or remove this")
	}
	if a.Setup != "" && a.Supervises() {
		return faultf("setup", "a %s has no checkout to set up; remove it", a.Role)
	}
	return nil
}
