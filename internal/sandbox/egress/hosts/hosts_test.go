package hosts

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"
)

func mustParse(t *testing.T, entry string) Pattern {
	t.Helper()
	p, err := Parse(entry)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestParseGivesTheCanonicalForm(t *testing.T) {
	for entry, want := range map[string]string{
		"API.Example.Test.:443": "api.example.test:443",
		"*.Example.test.":       "*.example.test",
		"_srv.example.test":     "_srv.example.test",
		"*:443":                 "*:443",
		"[::1]":                 "::1",
		"[0::1]:80":             "[::1]:80",
		"::ffff:10.0.0.1":       "10.0.0.1",
		"10.0.0.0/8:22":         "10.0.0.0/8:22",
		"[fd00::/8]:22":         "[fd00::/8]:22",
	} {
		if got := mustParse(t, entry).String(); got != want {
			t.Errorf("%q reads as %q, want %q", entry, got, want)
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for entry, want := range map[string]string{
		"":                              "empty",
		"https://u:secret@example.test": "URL",
		"example.test/path":             "path",
		"example.test:":                 "port",
		"example.test:0":                "port",
		"example.test:65536":            "port",
		"\u212a.example.test":           "Punycode",
		"0x7f.1":                        "four decimal",
		"2130706433":                    "four decimal",
		"127.0.0.01":                    "four decimal",
		"a.*.test":                      "first label",
		"a..test":                       "valid name",
		"a\n.test":                      "valid name",
		"[example.test]:80":             "bracket",
		"fe80::1%eth0":                  "zone",
		"10.0.0.1/8":                    "10.0.0.0/8",
		strings.Repeat("a", 400):        "longer",
	} {
		_, err := ParseList([]string{"example.test", entry})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want an error about %q", entry, err, want)
		}
	}
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		wide, narrow string
		want         bool
	}{
		{"*", "*.example.test:80", true},
		{"*", "203.0.113.0/24", true},
		{"*", "10.0.0.1", false},
		{"*", "8.0.0.0/5", false},
		{"*", "::/0", false},
		{"*:443", "example.test", false},
		{"*.example.test", "*.a.example.test", true},
		{"*.example.test", "a.b.example.test:1", true},
		{"*.example.test", "example.test", false},
		{"*.example.test", "badexample.test", false},
		{"*.example.test", "*", false},
		{"example.test", "*.example.test", false},
		{"10.0.0.0/8", "10.1.0.0/16:80", true},
		{"10.0.0.0/16", "10.0.0.0/8", false},
		{"localhost", "127.0.0.1", false},
	} {
		if got := mustParse(t, c.wide).Covers(mustParse(t, c.narrow)); got != c.want {
			t.Errorf("%s covers %s: got %v", c.wide, c.narrow, got)
		}
	}
}

func TestAllowsOnlyValidNames(t *testing.T) {
	list := List{mustParse(t, "*.example.test:443")}
	for name, want := range map[string]bool{
		"A.Example.Test.": true, ".example.test": false, "a\x00.example.test": false,
		"a/b.example.test": false, "\u212a.example.test": false, "a.example.test..": false,
	} {
		if got := list.AllowsName(name, 443); got != want {
			t.Errorf("%q: got %v", name, got)
		}
	}
}

func TestStarAllowsOnlyPublicAddresses(t *testing.T) {
	list := List{mustParse(t, "*")}
	for want, addrs := range map[bool]string{
		true: "203.0.113.9 2001:db8::1 ::ffff:203.0.113.9 64:ff9b::203.0.113.9 2002:cb00:7109::1",
		false: "0.0.0.0 127.0.0.2 10.0.0.1 172.31.0.1 192.168.0.1 169.254.0.9 100.64.0.1 224.0.0.1 255.255.255.255 " +
			":: ::1 fd00::1 fe80::1%eth0 ff02::1 ::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1::1",
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if got := list.AllowsAddr(netip.AddrPortFrom(netip.MustParseAddr(addr), 80)); got != want {
				t.Errorf("%s: got %v", addr, got)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"*", "*.Example.test.:1", "[fd00::/8]:80", "::ffff:1.2.3.4", "10.0.0.1/32", "0x7f.1", "a\n", strings.Repeat("a", maxEntry)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		p, err := Parse(entry)
		if _, err := Parse("https://u:hunter2" + entry + "@example.test"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Fatalf("a URL with a password gave %v", err)
		}
		if err != nil {
			if strings.ContainsAny(err.Error(), "\n\r\x1b") {
				t.Fatalf("the error is not one plain line: %q", err)
			}
			return
		}
		if again := mustParse(t, p.String()); again != p || !p.Covers(again) {
			t.Fatalf("%q prints as %q, which reads differently", entry, p)
		}
	})
}

// A pattern that covers another permits whatever single host the other does.
func FuzzCovers(f *testing.F) {
	f.Add("*", "*.example.test:443", "a.example.test:443")
	f.Add("*.example.test", "*.a.example.test", "b.a.example.test:1")
	f.Add("*", "2000::/4", "[2002:7f00:1::]:80")
	f.Add("*", "64:ff9b::/96", "64:ff9b::a00:1")
	f.Add("10.0.0.0/8", "10.1.0.0/16:80", "[::ffff:10.1.2.3]:80")
	f.Fuzz(func(t *testing.T, wide, narrow, host string) {
		list, err := ParseList([]string{wide, narrow, host})
		if err == nil && list[0].Covers(list[1]) && list[1].Covers(list[2]) && !list[0].Covers(list[2]) {
			t.Fatalf("%q covers %q, which covers %q, but the first does not cover the last", wide, narrow, host)
		}
	})
}

// No spelling of an address that the standard library takes for a local one is public.
func FuzzPublic(f *testing.F) {
	f.Add([]byte{127, 0, 0, 1})
	f.Add([]byte{172, 31, 0, 1})
	f.Add(netip.MustParseAddr("fd00::1").AsSlice())
	f.Fuzz(func(t *testing.T, b []byte) {
		addr, _ := netip.AddrFromSlice(b)
		if addr.IsGlobalUnicast() && !addr.IsPrivate() {
			return
		}
		spellings := []netip.Addr{addr, addr.WithZone("eth0")}
		if addr.Is4() {
			spellings = append(spellings, netip.MustParseAddr("::ffff:"+addr.String()), netip.MustParseAddr("::"+addr.String()),
				netip.MustParseAddr("64:ff9b::"+addr.String()), netip.AddrFrom16([16]byte{0x20, 2, b[0], b[1], b[2], b[3]}))
		}
		for _, spelling := range spellings {
			if Public(spelling) || (List{mustParse(t, "*")}).AllowsAddr(netip.AddrPortFrom(spelling, 80)) {
				t.Fatalf("%s counts as public", spelling)
			}
		}
	})
}

func FuzzValidName(f *testing.F) {
	for _, seed := range []string{"A_b.example.test.", "a..", "0X7f.0X1", "1.a", "\u212a.test", "a.test\n", strings.Repeat("a.", 127)} {
		f.Add(seed)
	}
	labels, number := regexp.MustCompile(`^[\w-]{1,63}(\.[\w-]{1,63})*$`), regexp.MustCompile(`(^|\.)(\d+|0[xX][[:xdigit:]]*)$`)
	f.Fuzz(func(t *testing.T, name string) {
		short := strings.TrimSuffix(name, ".")
		if want := len(short) <= 253 && labels.MatchString(short) && !number.MatchString(short); ValidName(name) != want {
			t.Fatalf("%q: want %v", name, want)
		}
	})
}
