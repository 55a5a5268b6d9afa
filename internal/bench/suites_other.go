//go:build !linux

package main

import "errors"

func run(int, string) error { return errors.New("the benchmark needs Linux") }
