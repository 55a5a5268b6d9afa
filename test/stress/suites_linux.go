package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/remit/remit/internal/base/record"
)

// A suite runs in a process of its own, whose children are all its doing.
type suite struct {
	name, level string
	// mounts gives it user and mount namespaces, as the reduced level does.
	mounts bool
	run    func(*trial)
}

var suites = []suite{
	{"storm", record.Full, false, storm},
	{"storm", record.Reduced, true, storm},
	{"host", record.Full, false, host},
	{"faults", record.Full, true, faults},
	{"races", record.Full, false, races},
	{"races", record.Reduced, true, races},
}

// run takes no arguments from a person. This program gives some to its own copies.
func run(o options, args []string) error {
	switch {
	case len(args) == 0:
		return runSuites(o)
	case args[0] == "probe":
		return probe(args[1:])
	}
	for _, s := range suites {
		if len(args) == 3 && args[0] == s.name && args[1] == s.level {
			s.runHere(o, args[2])
		}
	}
	return fmt.Errorf("unexpected argument %q: see -help", args[0])
}

func runSuites(o options) error {
	chosen, err := choose(o.only)
	if err != nil {
		return err
	}
	// Not in /tmp, which the sandbox replaces.
	scratch, err := os.MkdirTemp("/var/tmp", "remit-stress-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, unix.SIGTERM)
	defer stop()
	if o.bin, err = install(scratch, o.bin); err != nil {
		return err
	}
	fmt.Printf("seed %d, uid %d\n", o.seed, os.Getuid())
	var failed []string
	for _, s := range chosen {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		fmt.Printf("\n%s, at the %s level\n", s.name, s.level)
		if err := s.command(ctx, o, scratch).Run(); err != nil {
			failed = append(failed, fmt.Sprintf("%s at the %s level (%v)", s.name, s.level, err))
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("failed: %s", strings.Join(failed, ", "))
	}
	return nil
}

func choose(only string) ([]suite, error) {
	if only == "" {
		return suites, nil
	}
	var known []string
	for _, s := range suites {
		known = append(known, s.name)
	}
	names := strings.Split(only, ",")
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no suite is named %q: choose from %s", name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(suites), func(s suite) bool { return !slices.Contains(names, s.name) }), nil
}

// install copies this program to where a sandbox can run it, and returns the folder of remit's.
func install(scratch, bin string) (string, error) {
	self, err := os.ReadFile("/proc/self/exe")
	if err := errors.Join(err, os.WriteFile(scratch+"/stress", self, 0o755)); err != nil {
		return "", err
	}
	if bin != "" {
		return filepath.Abs(bin)
	}
	build := exec.Command("go", "build", "-trimpath", "-o", scratch+"/bin/", "./cmd/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build remit (%w): start at the top of its repository: %s", err, out)
	}
	return scratch + "/bin", nil
}

func (s suite) command(ctx context.Context, o options, scratch string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, scratch+"/stress", slices.Concat(os.Args[1:], []string{"-bin", o.bin, s.name, s.level, scratch})...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if s.mounts {
		cmd.SysProcAttr = ownNamespaces()
	}
	return cmd
}

// ownNamespaces lets a process mount and limit its namespaces, as the same user.
func ownNamespaces() *syscall.SysProcAttr {
	uid, gid := os.Getuid(), os.Getgid()
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_RESOURCE},
	}
}

// runHere is the whole of a suite's process.
func (s suite) runHere(o options, scratch string) {
	if s.mounts {
		// The machine's own namespace maps every user.
		ids, err := os.ReadFile("/proc/self/uid_map")
		if !strings.HasSuffix(string(ids), " 1\n") || !strings.HasPrefix(filepath.Base(scratch), "remit-stress-") {
			check(errors.Join(err, errors.New("this suite mounts, so it needs the namespaces that -only gives it")))
		}
	}
	if s.level == record.Reduced {
		// Both hold for this namespace alone. The level keeps its private folders in /tmp.
		check(os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
		check(unix.Mount("stress", "/tmp", "tmpfs", 0, "mode=1777"))
	}
	check(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	t := &trial{options: o, level: s.level, scratch: scratch}
	s.run(t)
	t.figure("faults", len(t.faults))
	const mostShown = 20
	for _, fault := range t.faults[:min(len(t.faults), mostShown)] {
		fmt.Printf("  FAULT %.1000s\n", fault)
	}
	os.Exit(min(len(t.faults), 1))
}

// A trial is one run of a suite.
type trial struct {
	options
	level, scratch string
	faults         []string
}

func (t *trial) figure(name string, value any) { fmt.Printf("  %-58s %v\n", name, value) }

// fail notes the faults that were found in one place.
func (t *trial) fail(place string, faults ...string) {
	for _, fault := range faults {
		t.faults = append(t.faults, place+": "+fault)
	}
}

// findings collects what one check finds wrong.
type findings []string

func (f *findings) addIf(wrong bool, format string, args ...any) {
	if wrong {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}
