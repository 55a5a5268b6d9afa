//go:build !linux

package trial

import (
	"errors"
	"os/exec"
)

func runOffline(*exec.Cmd) error { return &SkippedError{"this system is not Linux"} }

func raiseLoopback() error { return errors.ErrUnsupported }
