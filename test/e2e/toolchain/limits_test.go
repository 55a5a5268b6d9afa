//go:build linux

package toolchain

import "testing"

// AddressSanitizer and V8 reserve far more memory than the machine has.
func TestDefaultLimitsLeaveReservationsAlone(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Workspace+"/a.c", "int main(void) { return 0; }\n")
	f.Unconfined("cc -fsanitize=address a.c; remit policy init")
	f.Write(f.Outside+"/yes", `echo '{"decision": "approve"}'`)
	f.Policy("version: 1\napprovals: {command: [/bin/sh, %s/yes]}", f.Outside)
	out := f.Remit("run", "-c", `./a.out && node -e 'new WebAssembly.Memory({initial: 1, maximum: 65536, shared: true}); console.log("reserved")'`)
	f.WantSaid(out, 0, "reserved")
}
