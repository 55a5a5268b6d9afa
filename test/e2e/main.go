//go:build linux

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/agent/tools"
)

// BinDir holds remit, its init and probe, which is this test binary under another name.
var BinDir string

// Probes are small programs for what a shell cannot do. Each test file adds its
// own, and a command runs one as "probe NAME ARG...".
var Probes = map[string]func(args []string) error{}

const (
	// scratchRoot is not /tmp, since the sandbox has its own.
	scratchRoot = "/var/tmp"
	ordinaryUID = 61000
)

// checkout is the module's root, seen from an area's folder.
const checkout = "../../.."

// A Suite says what an area's tests need.
type Suite struct {
	// Programs are built into [BinDir] beside remit. Each is a package's path in the module.
	Programs []string
	// AsRootToo has root run the tests before the ordinary user does.
	// It is for areas in which remit treats root differently.
	AsRootToo bool
	// Cleanup, if set, runs after the tests.
	Cleanup func() error
}

// Main is an area's TestMain.
func Main(m *testing.M, suite Suite) {
	if status, handled := tools.Main(os.Args[1:]); handled {
		syscall.Exit(status) // Some tests host an agent themselves.
	}
	var err error
	if filepath.Base(os.Args[0]) == "probe" {
		if err = Probes[os.Args[1]](os.Args[2:]); err == nil {
			syscall.Exit(0) // Any other exit takes a second under the race detector.
		}
	} else {
		err = suite.run(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (s Suite) run(m *testing.M) error {
	syscall.Umask(0o022) // The ordinary user must be able to read what root prepares.
	if BinDir = os.Getenv("REMIT_E2E_BIN"); BinDir != "" {
		return s.runTests(m) // Another run of these tests started this one.
	}
	dir, err := os.MkdirTemp(scratchRoot, "remit-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := s.install(dir); err != nil {
		return err
	}
	if err := reachTools(dir); err != nil {
		return err
	}
	if os.Getuid() != 0 {
		return installedTests().Run()
	}
	if s.AsRootToo {
		if err := installedTests().Run(); err != nil {
			return err
		}
		fmt.Println("again as an ordinary user")
	}
	cmd := installedTests()
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "HOME=/nonexistent")
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: ordinaryUID, Gid: ordinaryUID}
	return cmd.Run()
}

func (s Suite) runTests(m *testing.M) error {
	// Many tests wait on a lease or a schedule, and use no processor meanwhile. This only sets the flag's default.
	err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2))
	if err != nil {
		return err
	}
	if m.Run() != 0 {
		err = fmt.Errorf("the tests failed as uid %d", os.Getuid())
	}
	if s.Cleanup != nil {
		err = errors.Join(err, s.Cleanup())
	}
	return err
}

// install puts the programs and the test data where any user can read them.
func (s Suite) install(dir string) error {
	BinDir = filepath.Join(dir, "bin")
	if err := s.placePrograms(); err != nil {
		return err
	}
	if _, err := os.Stat("testdata"); err == nil {
		if err := os.CopyFS(dir+"/testdata", os.DirFS("testdata")); err != nil {
			return err
		}
	}
	self, err := os.ReadFile("/proc/self/exe")
	return errors.Join(err, placePeers(dir),
		os.WriteFile(BinDir+"/probe", self, 0o755),
		os.Link(BinDir+"/probe", BinDir+"/e2e.test"),
		os.CopyFS(dir+"/examples", os.DirFS(checkout+"/examples")),
		os.Chmod(dir, 0o755))
}

// placePrograms fills BinDir. make test builds the programs once for all areas, as they are released.
func (s Suite) placePrograms() error {
	if built := os.Getenv("REMIT_E2E_BUILT"); built != "" {
		return os.CopyFS(BinDir, os.DirFS(built))
	}
	build := exec.Command("go", "build", "-o", BinDir+"/", "./cmd/remit", "./cmd/remit-init")
	build.Args = append(build.Args, s.Programs...)
	build.Dir = checkout
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// installedTests runs these tests from BinDir, so that those which open a gate themselves find init beside them.
func installedTests() *exec.Cmd {
	// The go command's own files may be root's.
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool {
		return strings.HasPrefix(arg, "-test.testlogfile") || strings.HasPrefix(arg, "-test.cover") || strings.HasPrefix(arg, "-test.gocoverdir")
	})
	cmd := exec.Command(BinDir+"/e2e.test", args...)
	cmd.Env = append(os.Environ(), "REMIT_E2E_BIN="+BinDir)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	return cmd
}
