package sandbox

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// WithDefaults fills in the limits that keep a runaway command from taking the
// machine down. They are far above what a build or a test suite needs.
func WithDefaults(l Limits) Limits {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // It fails only for a bad address.
	total := int64(info.Totalram) * int64(info.Unit)
	if l.Processes == 0 {
		l.Processes, l.DefaultProcesses = max(4096, 128*runtime.NumCPU()), true
	}
	if l.Memory == 0 {
		l.Memory, l.DefaultMemory, l.Scratch = total/4*3, true, total/4
	} else {
		l.Scratch = l.Memory
	}
	return l
}
