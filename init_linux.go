package remit

import "github.com/remit/remit/internal/sandbox"

// A sandbox's init is this same program, started again. It must never reach the harness's main.
func init() { sandbox.Init() }
