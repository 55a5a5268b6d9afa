package cli

import (
	"context"
	"strings"
	"testing"

	"github.com/remit/remit/internal/integrate/hook"
)

func TestHookTurnsAPanicIntoAnError(t *testing.T) {
	_, err := guarded(t.Context(), func(context.Context) (hook.Answer, error) { panic("out of range") })
	if err == nil || !strings.Contains(err.Error(), "out of range") {
		t.Errorf("got %v, want the panic's cause", err)
	}
}
