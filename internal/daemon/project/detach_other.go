//go:build !linux

package project

import (
	"errors"
	"os/exec"
)

func detach(cmd *exec.Cmd) { cmd.Err = errors.New("projects need Linux") }
