//go:build linux

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/remit/remit/internal/agent/tools"

	"github.com/remit/remit/internal/sandbox"
)

// binDir holds remit and probe, which is this test binary under another name.
var binDir string

// probes are small programs for what a shell cannot do. Each test file adds its
// own, and a command runs one as "probe NAME ARG...".
var probes = map[string]func(args []string) error{}

const (
	// scratchRoot is not /tmp, since the sandbox has its own.
	scratchRoot = "/var/tmp"
	ordinaryUID = 61000
)

func TestMain(m *testing.M) {
	sandbox.Init()
	if status, handled := tools.Main(os.Args[1:]); handled {
		syscall.Exit(status) // Some tests host an agent themselves.
	}
	var err error
	if filepath.Base(os.Args[0]) == "probe" {
		if err = probes[os.Args[1]](os.Args[2:]); err == nil {
			syscall.Exit(0) // Any other exit takes a second under the race detector.
		}
	} else {
		err = runTests(m)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	syscall.Umask(0o022) // The ordinary user must be able to read what root prepares.
	if binDir = os.Getenv("REMIT_E2E_BIN"); binDir == "" {
		dir, err := os.MkdirTemp(scratchRoot, "remit-e2e-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := install(dir); err != nil {
			return err
		}
		if err := reachTools(dir); err != nil {
			return err
		}
	}
	if err := chooseTests(); err != nil {
		return err
	}
	status := m.Run()
	if err := closeSharedPostgres(); err != nil {
		return err
	}
	if status != 0 {
		return fmt.Errorf("the tests failed as uid %d", os.Getuid())
	}
	if os.Getuid() == 0 && !atReducedLevel {
		return runAsOrdinaryUser()
	}
	return nil
}

// asRootToo names the files whose tests root runs as well, as the sandbox treats it
// differently. The first two also build what the ordinary user then runs.
var asRootToo = []string{
	"example", "install",
	"admin", "doctor", "guarantees", "guard", "lease", "levels", "network", "processes", "script", "sockets", "terminal", "undo",
}

// chooseTests sets the defaults of two flags. An ordinary user runs every test.
func chooseTests() error {
	// Many tests wait on a lease or a schedule, and use no processor meanwhile.
	if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2)); err != nil || os.Getuid() != 0 || atReducedLevel {
		return err
	}
	var names []string
	for _, topic := range asRootToo {
		files, _ := filepath.Glob(topic + "_test.go") // The patterns are well formed.
		for _, file := range files {
			source, err := os.ReadFile(file)
			if err != nil {
				return err
			}
			for _, match := range regexp.MustCompile(`(?m)^func (Test\w+)`).FindAllSubmatch(source, -1) {
				names = append(names, string(match[1]))
			}
		}
		if len(files) == 0 {
			return fmt.Errorf("no file holds the tests of %s", topic)
		}
	}
	return flag.Set("test.run", "^("+strings.Join(names, "|")+")$")
}

// install puts the programs and the test data where any user can read them.
func install(dir string) error {
	binDir = filepath.Join(dir, "bin")
	build := exec.Command("go", "build", "-trimpath", "-o", binDir+"/", "../../cmd/...", "../stress")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	self, err := os.ReadFile("/proc/self/exe")
	return errors.Join(err, placePeers(dir),
		os.WriteFile(binDir+"/probe", self, 0o755),
		os.Link(binDir+"/probe", binDir+"/e2e.test"),
		os.CopyFS(dir+"/testdata", os.DirFS("testdata")),
		os.CopyFS(dir+"/examples", os.DirFS("../../examples")),
		os.Chmod(dir, 0o755))
}

func runAsOrdinaryUser() error {
	fmt.Println("again as an ordinary user")
	// The go command's own files are root's.
	args := slices.DeleteFunc(slices.Clone(os.Args[1:]), func(arg string) bool {
		return strings.HasPrefix(arg, "-test.testlogfile") || strings.HasPrefix(arg, "-test.cover") || strings.HasPrefix(arg, "-test.gocoverdir")
	})
	cmd := exec.Command(binDir+"/e2e.test", args...)
	cmd.Dir = filepath.Dir(binDir)
	cmd.Env = append(os.Environ(), "REMIT_E2E_BIN="+binDir, "HOME=/nonexistent")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryUID, Gid: ordinaryUID}}
	return cmd.Run()
}
