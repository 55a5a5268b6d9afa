// Package release says which build of remit this is. [Version] is all of it.
package release

import "runtime/debug"

// stamp is set by the linker, in packaging/compile.
var stamp string

// Version returns the version of the package, or else that of the module.
func Version() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
