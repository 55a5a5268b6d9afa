package sandbox

import (
	"os"
	"path/filepath"
)

// InitName is the program that is the first process of every sandbox.
const InitName = "remit-init"

// DefaultInit returns where init is installed: beside the running program.
func DefaultInit() string {
	self, err := os.Executable()
	if err != nil {
		return "" // Start says that init is missing.
	}
	return filepath.Join(filepath.Dir(self), InitName)
}
