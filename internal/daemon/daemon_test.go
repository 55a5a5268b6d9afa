package daemon

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"--wrokers 2":      "--wrokers",
		"--workers -1":     "--workers is -1",
		"--lease 0":        "--lease",
		"--drain -1s":      "--drain",
		"--tls-key k.pem":  "both or neither",
		"--log-level loud": "--log-level",
		"--database=":      "--database is empty",

		"--allow-host=":                   "--allow-host",
		"--allow-host *.example.test":     "wildcard",
		"--allow-host a.example.test:443": "port",

		"postgres://u:hunter2@db.example.test/x":                 "without a flag",
		"-database=postgres://u:hunter2@db.example.test/x":       "--database URL",
		"--listen postgres://u:hunter2@db.example.test/x":        "HOST:PORT",
		"--database mysql://u:hunter2@db.example.test/x":         "no known kind",
		"--database password=hunter2":                            "no known kind",
		"--database postgres://u:hunter2/@db.example.test/x":     "percent-encoded",
		"--database postgres://u:12/hunter2@db.example.test/x":   "percent-encoded",
		"--database postgresql://u:hunter2@db.example.test:no/x": "percent-encoded",
	} {
		_, err := parseFlags(strings.Fields(args), func(string) string { return "" }, io.Discard)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("remitd %s: got %v, want %q and no password", args, err, want)
		}
	}
}

func TestTheFlagOverridesTheVariable(t *testing.T) {
	getenv := func(name string) string { return map[string]string{databaseVariable: "variable.db"}[name] }
	for args, want := range map[string]string{"": "variable.db", "--database flag.db": "flag.db"} {
		if o, err := parseFlags(strings.Fields(args), getenv, io.Discard); err != nil || o.database != want {
			t.Errorf("remitd %s: got %q, %v; want %q", args, o.database, err, want)
		}
	}
}

func TestTheNamesThatTheDaemonAnswersTo(t *testing.T) {
	args := strings.Fields("--allow-host a.example.test --listen b.example.test:7420 --public-url https://c.example.test:8443/")
	o, err := parseFlags(args, func(string) string { return "" }, io.Discard)
	if want := []string{"a.example.test", "b.example.test", "c.example.test"}; err != nil || !slices.Equal(o.hosts(), want) {
		t.Errorf("got %q, %v; want %q", o.hosts(), err, want)
	}
}

func TestABusyPortNamesTheRemedy(t *testing.T) {
	d := daemon{options: options{address: "127.0.0.1:0"}, log: slog.New(slog.DiscardHandler)}
	first, url, err := d.listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	d.address = strings.TrimPrefix(url, "http://")
	if _, _, err := d.listen(t.Context()); err == nil || !strings.Contains(err.Error(), "another port with --listen") {
		t.Errorf("got %v", err)
	}
}

func TestALaterDaemonKeepsItsURL(t *testing.T) {
	file := filepath.Join(t.TempDir(), "url")
	first, _ := publishURL(file, "http://a.example.test")
	second, _ := publishURL(file, "http://b.example.test")
	first()
	if got, err := os.ReadFile(file); string(got) != "http://b.example.test\n" {
		t.Errorf("got %q, %v", got, err)
	}
	second()
	if _, err := os.Stat(file); err == nil {
		t.Error("the file is still there")
	}
}

func TestAgentsDoNotGetTheDaemonsSecrets(t *testing.T) {
	got := withoutSecrets([]string{"REMIT_TOKEN=a", "HOME=/h", "REMIT_DATABASE=b"})
	if !slices.Equal(got, []string{"HOME=/h"}) {
		t.Errorf("got %q", got)
	}
}
