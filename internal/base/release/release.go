// Package release says which build of remit this is.
package release

import (
	"cmp"
	"runtime/debug"
	"strings"
)

const module = "github.com/remit/remit"

// stamp is set by the linker, in packaging/compile.
var stamp string

// Version returns the version of the package, or else that of the module.
func Version() string { return cmp.Or(stamp, moduleVersion(), "(devel)") }

// Known returns the version in one spelling, or "" if this build has none.
func Known() string { return strings.TrimPrefix(cmp.Or(stamp, moduleVersion()), "v") }

// InstallCommand returns the go command that installs one of remit's programs, at this release if it is known.
func InstallCommand(program string) string {
	return "go install " + module + "/cmd/" + program + "@" + cmp.Or(moduleVersion(), "latest")
}

// moduleVersion is that of remit's module, also in another module's program.
func moduleVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module && m.Replace == nil && m.Version != "(devel)" {
			return m.Version
		}
	}
	return ""
}
