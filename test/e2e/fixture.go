//go:build linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/safefile"
)

// A Fixture is a user's machine: a home, a workspace, and a folder outside both.
type Fixture struct {
	*testing.T
	Root, Home, Workspace, Outside string
	Env                            []string
}

func NewFixture(t *testing.T) *Fixture {
	t.Parallel()
	root := ScratchDir(t)
	f := &Fixture{T: t, Root: root, Home: root + "/home", Workspace: root + "/ws", Outside: root + "/outside"}
	var err error
	f.Env, err = MakeFolders(root)
	f.Check(err)
	return f
}

func ScratchDir(t *testing.T) string {
	dir, err := os.MkdirTemp(scratchRoot, "remit-") //nolint:usetesting // t.TempDir is in /tmp.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := safefile.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// MakeFolders makes the fixture's folders in root, and returns its environment.
func MakeFolders(root string) ([]string, error) {
	env := []string{"HOME=" + root + "/home", "PATH=" + BinDir + ":" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm", "REMIT_NO_PROMPT=1"}
	return env, errors.Join(
		os.MkdirAll(root+"/home/.config/remit", 0o755), os.MkdirAll(root+"/ws", 0o755), os.MkdirAll(root+"/outside", 0o755),
		os.WriteFile(root+"/home/.gitconfig", []byte("[user]\nname = Test\nemail = test@example.test\n[init]\ndefaultBranch = main\n"), 0o644),
		addConsent(root+"/home/.config/remit/policy.yaml"))
}

func (f *Fixture) Check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *Fixture) Write(path, text string) {
	f.Helper()
	f.Check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
}

// Policy sets the user's policy.
func (f *Fixture) Policy(format string, args ...any) {
	f.Helper()
	f.Write(f.Home+"/.config/remit/policy.yaml", consenting(fmt.Sprintf(format, args...)))
}

// Command prepares remit in the workspace.
func (f *Fixture) Command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(f.Context(), BinDir+"/remit", args...)
	cmd.Dir, cmd.Env = f.Workspace, f.Env
	return cmd
}

type Output struct {
	Stdout, Stderr string
	Status         int
}

// OutputOf runs cmd to its end.
func (f *Fixture) OutputOf(cmd *exec.Cmd) Output {
	f.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		f.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Remit runs remit to its end.
func (f *Fixture) Remit(args ...string) Output {
	f.Helper()
	return f.OutputOf(f.Command(args...))
}

// Succeed runs remit, wants the status 0, and returns its standard output.
func (f *Fixture) Succeed(args ...string) string {
	f.Helper()
	out := f.Remit(args...)
	if out.Status != 0 {
		f.Fatalf("remit %q: %+v", args, out)
	}
	return out.Stdout
}

// WantSaid checks the status, and that either stream holds each text.
func (f *Fixture) WantSaid(out Output, status int, texts ...string) {
	f.Helper()
	for _, text := range append(texts, "") {
		if out.Status != status || !strings.Contains(out.Stdout+out.Stderr, text) {
			f.Fatalf("want status %d and %q, got %d:\n%s%s", status, text, out.Status, out.Stdout, out.Stderr)
		}
	}
}

// Last returns the newest record.
func (f *Fixture) Last() *record.Record {
	f.Helper()
	return PrintedJSON[*record.Record](f, "show", "last")
}

func PrintedJSON[T any](f *Fixture, args ...string) (value T) {
	f.Helper()
	f.Check(json.Unmarshal([]byte(f.Succeed(append(args, "--json")...)), &value))
	return value
}

// WantLast compares the newest record with lines in the form of [facts].
func (f *Fixture) WantLast(lines ...string) {
	f.Helper()
	rec := f.Last()
	if got, want := Facts(rec), strings.Join(lines, "\n")+"\n"; got != want {
		f.Fatalf("the record says\n%swant\n%s%s", got, want, rec.Error)
	}
}

// Facts tells a record in lines: "blocked 1" for its outcome and status, then
// one like "write /a/b" for each block and "created c/d" for each change.
func Facts(rec *record.Record) string {
	var text strings.Builder
	fmt.Fprintln(&text, rec.Outcome, rec.ExitCode)
	for _, b := range rec.Blocked {
		fmt.Fprintln(&text, b.Kind, b.Target)
	}
	for _, c := range rec.Changes {
		fmt.Fprintln(&text, c.Change, c.Path)
	}
	return text.String()
}
