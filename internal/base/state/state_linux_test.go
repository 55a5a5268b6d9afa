package state

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestFind(t *testing.T) {
	env := map[string]string{"HOME": "/h", "XDG_STATE_HOME": "/s/", "XDG_CACHE_HOME": "relative"}
	getenv := func(name string) string { return env[name] }
	d, err := Find(getenv)
	if want := (Dirs{"/h/.config/remit", "/s/remit", "/h/.cache/remit"}); err != nil || d != want {
		t.Errorf("got %v, %v; want %v", d, err, want)
	}
	delete(env, "HOME")
	if _, err := Find(getenv); err == nil || !strings.Contains(err.Error(), "set HOME or XDG_CONFIG_HOME") {
		t.Errorf("without HOME: got %v", err)
	}
	env["XDG_CONFIG_HOME"], env["XDG_CACHE_HOME"] = "/c", "/k"
	if d, err := Find(getenv); err != nil || d.PolicyFile() != "/c/remit/policy.yaml" {
		t.Errorf("with every XDG variable: got %v, %v", d, err)
	}
}

func TestEnsure(t *testing.T) {
	d := Dirs{State: t.TempDir() + "/a/remit", Cache: t.TempDir() + "/b/remit"}
	if err := d.Ensure(); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{d.State, d.Cache} {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s: got %v, %v", dir, info, err)
		}
	}
}

func TestWriteFileLeavesNoTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{"the first", "second"} {
		err := WriteFile(dir+"/f", []byte(text))
		if got, _ := os.ReadFile(dir + "/f"); err != nil || string(got) != text {
			t.Errorf("got %q, %v; want %q", got, err, text)
		}
	}
	if WriteFile(dir+"/absent/f", nil) == nil || WriteFile(dir+"/.", nil) == nil {
		t.Error("wrote into an absent folder, or over a folder")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestSessionNames(t *testing.T) {
	for name, valid := range map[string]bool{
		"fix-1.2_x": true, strings.Repeat("a", 128): true, strings.Repeat("a", 129): false,
		"..": false, "a/b": false, "-a": false, "a b": false, "a\x1b": false,
	} {
		if got, err := (Dirs{}).Session("/w", name); (err == nil) != valid || valid && got != name {
			t.Errorf("Session(%q) = %q, %v", name, got, err)
		}
	}
}

func TestConcurrentRunsShareASession(t *testing.T) {
	d := Dirs{State: t.TempDir()}
	names := make([]string, 16)
	var wg sync.WaitGroup
	for i := range names {
		wg.Go(func() {
			var err error
			if names[i], err = d.Session("/w", ""); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if other, err := d.Session("/other", ""); err != nil || other == names[0] || len(slices.Compact(names)) != 1 {
		t.Errorf("got %q, and %q, %v for another workspace", names, other, err)
	}
}

func TestSessionEndsWhenIdle(t *testing.T) {
	d := Dirs{State: t.TempDir()}
	start := time.Now()
	at := func(hours time.Duration) string {
		name, err := d.sharedSession("/w", start.Add(hours*time.Hour))
		if err != nil {
			t.Fatal(err)
		}
		return name
	}
	if first := at(0); at(7) != first || at(14) != first || at(22) == first {
		t.Error("the session must last while in use, and end after 8 idle hours")
	}

	file := filepath.Join(d.State, "workspace-sessions", WorkspaceKey("/w"))
	if err := WriteFile(file, []byte(strings.Repeat("damaged ", 99))); err != nil {
		t.Fatal(err)
	}
	if first := at(0); at(1) != first {
		t.Error("a damaged file was not repaired")
	}
	if err := WriteFile(file, []byte("remit session 2 {}")); err != nil {
		t.Fatal(err)
	}
	if _, err := d.Session("/w", ""); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("newer version: got %v", err)
	}
}

// Whatever the file holds, the session that comes of it has a valid name, and lasts.
func FuzzSessionFile(f *testing.F) {
	for _, seed := range []string{"", "remit session 1 a 0\n", "remit session 1 ../a 0\n", "remit session 2 a 0\n", "remit session 1 a -9223372036854775808\n"} {
		f.Add([]byte(seed))
	}
	d := Dirs{State: f.TempDir()}
	file := filepath.Join(d.State, "workspace-sessions", WorkspaceKey("/w"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), WriteFile(file, data)); err != nil {
			t.Fatal(err)
		}
		first, err := d.sharedSession("/w", time.Unix(1, 0))
		if err != nil && strings.Contains(err.Error(), "upgrade remit") {
			return
		}
		second, againErr := d.sharedSession("/w", time.Unix(2, 0))
		if err := errors.Join(err, againErr, checkSessionName(first)); err != nil || first == "" || first != second {
			t.Errorf("got %q and then %q: %v", first, second, err)
		}
	})
}
