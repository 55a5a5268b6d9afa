//go:build !linux

package doctor

func readMachine() machine { return machine{} }
