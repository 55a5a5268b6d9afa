//go:build linux && !amd64 && !arm64

package watch

// No table of system calls exists here, and Install refuses.
const (
	nativeArch    = 0
	lastKnownCall = 0
)

func (Filter) rules() []rule { return nil }

func (Filter) refusals() []rule { return nil }
