//go:build !linux

package yamlfile

import "errors"

func mayWrite(string) error { return errors.New("editing needs Linux") }
