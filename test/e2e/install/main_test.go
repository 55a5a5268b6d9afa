//go:build linux

package install

import (
	"testing"

	"github.com/remit/remit/test/e2e"
)

// Root runs first, and builds what the ordinary user then runs.
func TestMain(m *testing.M) { e2e.Main(m, e2e.Suite{AsRootToo: true}) }

// A fixture takes this area's own methods.
type fixture struct{ *e2e.Fixture }

func newFixture(t *testing.T) *fixture { return &fixture{e2e.NewFixture(t)} }
