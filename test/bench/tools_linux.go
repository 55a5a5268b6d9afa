package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/remit/remit/internal/base/record"
)

// lists checks that a record has the change of path.
func lists(path string) func([]record.Change) error {
	return func(changes []record.Change) error {
		return expect("the record lists "+path, slices.ContainsFunc(changes, func(c record.Change) bool { return c.Path == path }), true)
	}
}

// timeBuild compiles the standard library too. Go's cache and temporary files are in the
// workspace, so that every contender writes them to the same disk, and remit records them.
func timeBuild(l *lab) error {
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return err
	}
	out := dir + "/out"
	return l.race(job{
		title: "Clean Go build", dir: dir, long: true,
		argv:  []string{"env", "GOCACHE=" + out + "/cache", "GOTMPDIR=" + out, "CGO_ENABLED=0", "go", "build", "-o", "out/gofmt", "cmd/gofmt"},
		reset: func() error { return l.empty(out) },
		check: func(string) error {
			gofmt := l.command(dir, out+"/gofmt")
			gofmt.Stdin = strings.NewReader("package  a")
			formatted, err := output(gofmt)
			_, noCache := os.Stat(out + "/cache/README")
			return errors.Join(err, noCache, expect("gofmt's output", formatted, "package a"))
		},
		changes: lists("out/gofmt"),
	}, l.lineUp(dir, l.remitRuns(remit, 1.05)), bare)
}

const makefile = `out/sum: $(patsubst c/%.c,out/%.o,$(wildcard c/*.c))
	cc -o $@ $^
out/%.o: c/%.c
	cc -O2 -c -o $@ $<
`

// cSource sorts some numbers, and passes the count of files on to the next.
const cSource = `#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
int part%[2]d(int);
int part%[1]d(int count) {
	int numbers[64];
	for (int i = 0; i < 64; i++) numbers[i] = (i * 37 + count) %% 64;
	qsort(numbers, 64, sizeof *numbers, order);
	return part%[2]d(count + numbers[1]);
}
`

// timeMake compiles small files, for which reading the headers counts most.
func timeMake(l *lab) error {
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return err
	}
	parts := max(1, 64/l.shrink)
	main := fmt.Sprintf("#include <stdio.h>\nint part0(int);\nint part%d(int n) { return n; }\nint main(void) { printf(\"%%d\", part0(0)); }\n", parts)
	files := map[string]string{"Makefile": makefile, "c/main.c": main}
	for i := range parts {
		files[fmt.Sprintf("c/%d.c", i)] = fmt.Sprintf(cSource, i, i+1)
	}
	if err := writeFiles(dir, files); err != nil {
		return err
	}
	return l.race(job{
		title: "Parallel C build", dir: dir, argv: []string{"make", "-s", "-j4"},
		reset: func() error { return l.empty(dir + "/out") },
		check: func(string) error {
			sum, err := output(l.command(dir, dir+"/out/sum"))
			return errors.Join(err, expect("the program's output", sum, fmt.Sprint(parts)))
		},
		changes: lists("out/sum"),
	}, l.lineUp(dir, l.remitRuns(remit, 1.05)), bare)
}

// timeInstall makes a package of every hundred sources. npm's cache is in the workspace, as Go's is.
func timeInstall(l *lab) error {
	files := manyFiles / l.shrink
	from, err := l.workspace(files)
	if err != nil {
		return err
	}
	dir, err := l.workspace(smallWorkspace)
	if err == nil {
		err = writeFiles(dir, map[string]string{"package.json": "{}", ".npmrc": "cache=out\noffline=true\naudit=false\nfund=false\nupdate-notifier=false\n"})
	}
	add := []string{"npm", "install", "--package-lock-only"}
	for i := 0; i*100 < files && err == nil; i++ {
		module, name := fmt.Sprintf("%s/%s/module%d", from, sourceDir, i/10), fmt.Sprint("group", i)
		if err = writeFiles(module, map[string]string{name + "/package.json": fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, name)}); err == nil {
			_, err = output(l.command(dir, "tar", "-czf", name+".tgz", "-C", module, name))
		}
		add = append(add, "./"+name+".tgz")
	}
	if err == nil {
		_, err = output(l.command(dir, add...))
	}
	if err != nil {
		return err
	}
	last := fmt.Sprintf("node_modules/group%d/package%d/file%d.go", (files-1)/100, (files-1)/10, files-1)
	return l.race(job{
		title: "npm ci of " + count(files) + " files", dir: dir, argv: []string{"npm", "ci"}, long: true,
		reset: func() error { return errors.Join(os.RemoveAll(dir+"/node_modules"), l.empty(dir+"/out")) },
		check: func(string) error {
			_, err := os.Stat(dir + "/" + last)
			return err
		},
		changes: lists(last),
	}, l.lineUp(dir, l.remitRuns(remit, 1.05)), bare)
}
