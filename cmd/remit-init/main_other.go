//go:build !linux

package main

import "log"

func main() { log.Fatal("remit-init runs on Linux only") }
