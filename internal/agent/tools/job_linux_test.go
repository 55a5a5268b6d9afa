package tools

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/remit/remit/internal/gate"
)

func TestAnAllowedJobThatCannotStartSaysSo(t *testing.T) {
	g, err := gate.Open(gate.Options{Workspace: t.TempDir(), AtRoot: true, Environ: []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin"}})
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		s := New(Config{Gate: g, LogDir: t.TempDir()})
		s.Close() // From now on, no command starts.
		r, err := s.bash(t.Context(), json.RawMessage(`{"command": "true", "run_in_background": true}`))
		if err != nil || !r.isError || !strings.Contains(r.String(), "the session has ended") {
			t.Errorf("the model reads %q, %v", r.String(), err)
		}
		s.StopJobs()
	})
}
