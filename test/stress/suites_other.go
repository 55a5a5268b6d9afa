//go:build !linux

package main

import "errors"

func run(options, []string) error { return errors.New("the stress run needs Linux") }
