//go:build !linux

package dotenv

// Stat finds nothing where no command can be confined.
func Stat(string) (File, bool) { return File{}, false }
