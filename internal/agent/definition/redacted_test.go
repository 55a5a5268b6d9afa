package definition

import (
	"strings"
	"testing"
)

func TestRedactedShowsNoSecret(t *testing.T) {
	a, err := ParseDispatched([]byte(`
env: {A: SECRET}
mcp_servers:
  local: {command: server, env: {B: SECRET}}
  remote: {url: "https://example.test/SECRET/mcp?key=SECRET", headers: {Authorization: Bearer SECRET}}
`), "a")
	if err != nil {
		t.Fatal(err)
	}
	shown, err := a.Redacted().MarshalJSON()
	if err != nil || strings.Contains(string(shown), "SECRET") || !strings.Contains(string(shown), "https://example.test/") {
		t.Errorf("it shows %s, %v", shown, err)
	}
	if whole, _ := a.MarshalJSON(); strings.Count(string(whole), "SECRET") != 5 {
		t.Errorf("the agent itself became %s", whole)
	}
}

func TestALongSetupIsRefused(t *testing.T) {
	_, err := ParseDispatched([]byte("setup: "+strings.Repeat("x", maxTextSize+1)), "a")
	if err == nil || !strings.Contains(err.Error(), "100 KiB") {
		t.Errorf("got %v", err)
	}
}
