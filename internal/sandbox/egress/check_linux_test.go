package egress

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/base/record"
)

func TestOpenDecides(t *testing.T) {
	for _, c := range []struct {
		name, entries, host, resolves string
		lookups                       int
		dial, need                    string
	}{
		{"unlisted name", "b.example.test", "a.example.test", "", 0, "", "a.example.test:443"},
		{"other port", "a.example.test:80", "a.example.test", "", 0, "", "a.example.test:443"},
		{"listed name", "*.example.test", "a.example.test", "203.0.113.9", 1, "203.0.113.9:443", ""},
		{"private behind a name", "*", "a.example.test", "::ffff:10.0.0.1", 1, "", "10.0.0.1:443"},
		{"own behind a name", "*", "a.example.test", "198.51.100.7", 1, "", "198.51.100.7:443"},
		{"spelled behind a name", "* 10.0.0.0/8", "a.example.test", "10.0.0.1", 1, "10.0.0.1:443", ""},
		{"mixed answers", "*", "a.example.test", "127.0.0.1 203.0.113.9", 1, "203.0.113.9:443", ""},
		{"unlisted address", "", "203.0.113.9", "", 0, "", "203.0.113.9:443"},
		{"public address", "*", "203.0.113.9", "", 0, "203.0.113.9:443", ""},
		{"private address", "*", "fd00::1", "", 0, "", "[fd00::1]:443"},
		{"own address", "*", "198.51.100.7", "", 0, "", "198.51.100.7:443"},
		{"unspecified address", "127.0.0.1", "0.0.0.0", "", 0, "127.0.0.1:443", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, nil, strings.Fields(c.entries)...)
			f.resolves = strings.Fields(c.resolves)
			_, err := f.Open(t.Context(), f.dest(c.host, 443))
			equal(t, len(f.lookups), c.lookups)
			equal(t, errors.Is(err, ErrBlocked), c.need != "")
			if len(f.dialled)+len(f.blocks) != 1 {
				t.Fatalf("%d dials and %d blocks", len(f.dialled), len(f.blocks))
			}
			select {
			case address := <-f.dialled:
				equal(t, address, c.dial)
				equal(t, errors.Is(err, syscall.ENETUNREACH), true)
			case b := <-f.blocks:
				equal(t, b.Need, c.need)
				equal(t, strings.Contains(b.Target, c.host) && strings.Contains(b.Restriction, "sandbox.hosts"), true)
			}
		})
	}
}

func TestLoopbackIsABlockOnlyWhereTheHostListens(t *testing.T) {
	l := listen(t)
	port, spelled := portOf(l), l.Addr().String()
	quietlyRefused := func(f *fixture, host string) {
		t.Helper()
		_, err := f.Open(t.Context(), f.dest(host, port))
		equal(t, errors.Is(err, syscall.ECONNREFUSED), true)
		equal(t, len(f.blocks)+len(f.dialled), 0)
	}
	quietlyRefused(newFixture(t, nil, spelled), "::1")
	quietlyRefused(newFixture(t, nil, fmt.Sprintf("[::1]:%d", port)), "127.0.0.1")

	f := newFixture(t, nil, "*", fmt.Sprintf("localhost:%d", port))
	if _, err := f.Open(t.Context(), f.dest("127.0.0.1", port)); !errors.Is(err, ErrBlocked) {
		t.Fatal(err)
	}
	b := <-f.blocks
	equal(t, b.Need, spelled)
	equal(t, strings.Contains(b.Restriction, spelled), true)
	quietlyRefused(f, "::1")
	l.Close()
	quietlyRefused(f, "127.0.0.1")
}

func TestRefuseDatagramNamesTheHost(t *testing.T) {
	f := newFixture(t, nil, "*")
	f.RefuseDatagram(f.dest("time.example.test", 123))
	b := <-f.blocks
	equal(t, b, record.Block{Kind: record.Network, Target: "time.example.test:123", Restriction: b.Restriction, Count: 1})
}
