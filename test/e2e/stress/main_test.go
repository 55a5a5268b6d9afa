//go:build linux

package stress

import (
	"testing"

	"github.com/remit/remit/test/e2e"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Suite{Programs: []string{"./cmd/remitd", "./test/stress"}})
}

// A fixture takes this area's own methods.
type fixture struct{ *e2e.Fixture }

func newFixture(t *testing.T) *fixture { return &fixture{e2e.NewFixture(t)} }
