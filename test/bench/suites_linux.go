package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

// A suite prints one section of the report.
type suite struct {
	name, title string
	// runs is how often each command is timed, unless -runs says otherwise.
	runs int
	run  func(*lab) error
}

var suites = []suite{
	{"start", "`true` in a small git workspace", 50, timeStart},
	{"call", "A call to `remit mcp`", 50, timeCalls},
	{"install", "`npm ci` of local packages", 5, timeInstall},
	{"make", "A parallel build of small C files", 7, timeMake},
	{"build", "A clean build of `gofmt`", 3, timeBuild},
	{"unpack", "Unpacking small files into a git workspace", 9, timeUnpack},
	{"remove", "`rm -rf` of small files", 7, timeRemove},
	{"grep", "`grep -r` over small files", 15, timeSearch(2, "grep", "-r")},
	{"ripgrep", "ripgrep over small files", 15, timeSearch(2.8, "rg")},
	{"download", "A download from an allowed local host", 9, timeDownload},
	{"check", "`remit check` and `codex execpolicy check`, as whole processes", 25, timeChecks},
	{"memory", "remit's memory while a command prints", 1, measureMemory},
	{"agent", "`remit agent` and the bare Claude Code CLI, with a scripted model", 15, timeAgent},
	{"dispatch", "`remitd` on SQLite and on PostgreSQL", 25, timeDispatch},
	{"scale-files", "Ten times the files", 10, scale("files", manyFiles, fileSteps)},
	{"scale-rules", "Ten times the rules", 25, scale("rules", 1000, ruleSteps)},
	{"scale-records", "Ten times the records", 25, scale("records", 1000, recordSteps)},
	{"scale-grants", "Ten times the grants", 25, scale("grants", 1000, grantSteps)},
	{"scale-tasks", "Ten times the tasks", 25, scaleTasks},
}

func run(o options) error {
	names := []string{"scale"}
	for _, s := range suites {
		names = append(names, s.name)
	}
	if err := errors.Join(checkNames("suite", o.only, names), checkNames("contender", o.contenders, families)); err != nil {
		return err
	}
	cache := os.Getenv(offlineVariable)
	if cache == "" {
		cache, err := install(len(o.remits) == 0)
		if err != nil {
			return err
		}
		return restartOffline(cache)
	}
	if err := raiseLoopback(); err != nil {
		return err
	}
	l, err := newLab(cache, o)
	if err != nil {
		return err
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		_ = os.RemoveAll(l.root) // It grows to gigabytes, and nobody is left to hear of a failure.
		os.Exit(1)
	}()
	return errors.Join(l.report(), os.RemoveAll(l.root))
}

func (l *lab) report() error {
	if err := describe(l); err != nil {
		return err
	}
	asked := l.runs
	for _, s := range suites {
		if group, _, _ := strings.Cut(s.name, "-"); !chosen(l.only, s.name) && !chosen(l.only, group) {
			continue
		}
		if l.runs = asked; asked == 0 {
			l.runs = s.runs
		}
		fmt.Printf("\n## %s\n\n", s.title)
		start := time.Now()
		if err := s.run(l); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		fmt.Fprintf(os.Stderr, "\n(%s took %s)\n", s.name, time.Since(start).Round(time.Second))
	}
	return nil
}

func chosen(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }

func checkNames(kind string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no %s is named %q: choose from %s", kind, name, strings.Join(known, ", "))
		}
	}
	return nil
}
