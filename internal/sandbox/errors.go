package sandbox

import "github.com/remit/remit/internal/sandbox/machine"

const askDoctor = "; remit doctor checks this machine"

// An UnfitError says that this machine's settings rule out a sandbox, and what mends that.
type UnfitError struct {
	Problem string
	Cause   machine.Cause
}

// Fix returns the remedy that keeps the full level.
func (e *UnfitError) Fix() string { return machine.Read().Fix(e.Cause) }

// Remedies returns [UnfitError.Fix], and the reduced level where that would work.
func (e *UnfitError) Remedies() string {
	if e.Cause.Step == machine.Listener {
		return e.Fix()
	}
	return e.Fix() + "; or " + machine.Alternative
}

func (e *UnfitError) Error() string { return e.Problem + ". Fix: " + e.Remedies() + askDoctor }

// A SetupError is any other failure of init before the command.
type SetupError struct{ Problem string }

func (e *SetupError) Error() string { return e.Problem + askDoctor }
