//go:build !linux

package binding

import (
	"errors"
	"os"
)

func openResolved(string) (*os.File, error) {
	return nil, errors.New("binding files needs Linux")
}
