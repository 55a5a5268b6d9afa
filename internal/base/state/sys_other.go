//go:build !linux

package state

import (
	"errors"
	"os"
)

func flock(*os.File, bool) (bool, error) { return false, errors.New("the state folder needs Linux") }
