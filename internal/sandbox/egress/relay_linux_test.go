package egress

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSmallTransfersHoldNoPipes(t *testing.T) {
	pipes := func() (n int) {
		for _, fd := range must(filepath.Glob("/proc/self/fd/*")) {
			if target, _ := os.Readlink(fd); strings.HasPrefix(target, "pipe:") {
				n++
			}
		}
		return n
	}
	f := newFixture(t, nil, "*")
	accept, before := f.listenAsServer(), pipes()
	for range 8 {
		command, server := f.connect("a.example.test", 22), accept()
		send(command, "question")
		expect(t, server, "question")
		send(server, "answer")
		expect(t, command, "answer")
	}
	if after := pipes(); after > before {
		t.Errorf("the ends of pipes went from %d to %d", before, after)
	}
}
