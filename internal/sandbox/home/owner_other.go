//go:build !linux

package home

import "os"

// ownedByUser vouches for nothing on systems that have no sandbox.
func ownedByUser(os.FileInfo) bool { return false }
