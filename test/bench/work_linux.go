package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/record"
)

const (
	smallWorkspace = 20
	manyFiles      = 10_000
	unpackDir      = "vendor"
	gibibyte       = 1 << 30
)

func timeStart(l *lab) error {
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return err
	}
	return l.race(job{title: "Start-up", dir: dir, argv: []string{"true"}}, l.lineUp(dir, l.remitRuns(remit, 1.4)), bubblewrap)
}

func timeUnpack(l *lab) error {
	j, err := l.unpackJob(manyFiles / l.shrink)
	if err != nil {
		return err
	}
	return l.race(j, l.lineUp(j.dir, l.remitRuns(remit, 2.6)), bare)
}

// timeRemove removes files that are on disk, as most are.
func timeRemove(l *lab) error {
	unpack, err := l.unpackJob(manyFiles / l.shrink)
	if err != nil {
		return err
	}
	into := unpack.dir + "/" + unpackDir
	return l.race(job{
		title: "Remove " + count(manyFiles/l.shrink) + " files", dir: unpack.dir, argv: []string{"rm", "-rf", unpackDir + "/" + sourceDir},
		reset: func() error {
			err := os.MkdirAll(into, 0o755)
			if err == nil {
				_, err = output(l.command(unpack.dir, unpack.argv...))
			}
			return errors.Join(err, l.sync())
		},
		check:   func(string) error { return expectTree(into, 0, 0) },
		changes: unpack.changes,
	}, l.lineUp(unpack.dir, l.remitRuns(remit, 1.3)), bare)
}

func (l *lab) unpackJob(files int) (job, error) {
	s, err := l.sources(files)
	if err != nil {
		return job{}, err
	}
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return job{}, err
	}
	into := dir + "/" + unpackDir
	return job{
		title: "Unpack " + count(files) + " files", dir: dir,
		// For an ordinary user these flags are the default.
		argv:    []string{"tar", "--no-same-owner", "--no-same-permissions", "-xf", s.path, "-C", unpackDir},
		reset:   func() error { return l.empty(into) },
		check:   func(string) error { return expectTree(into, s.files, s.bytes) },
		changes: func(changes []record.Change) error { return expect("changes in the record", len(changes), files) },
	}, nil
}

func expectTree(dir string, wantFiles, wantBytes int) error {
	var files, bytes int
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files, bytes = files+1, bytes+int(info.Size())
		}
		return err
	})
	return errors.Join(err, expect("files", files, wantFiles), expect("bytes in the files", bytes, wantBytes))
}

// timeSearch returns the suite of a program that searches the sources.
func timeSearch(atMost float64, program ...string) func(*lab) error {
	return func(l *lab) error {
		j, err := l.searchJob(manyFiles/l.shrink, program...)
		if err != nil {
			return err
		}
		policy, err := l.file("writes.yaml", "version: 1\nsandbox: {watch: writes}\n")
		if err != nil {
			return err
		}
		return l.race(j, l.lineUp(j.dir, append(l.remitRuns(remit, atMost), l.remitRuns("remit, watch: writes", 1.3, "--policy", policy)...)), bare)
	}
}

func (l *lab) searchJob(files int, program ...string) (job, error) {
	dir, err := l.workspace(files)
	return job{
		title: program[0] + " over " + count(files) + " files", dir: dir,
		argv: append(program, needle, sourceDir),
		check: func(out string) error {
			return expect("matches", strings.Count(out, needle), sources{files: files}.needles())
		},
	}, err
}

// timeDownload serves a cached file with sendfile, so that a slow server hides nobody's cost.
func timeDownload(l *lab) error {
	size := gibibyte / l.shrink
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return err
	}
	served := l.root + "/download"
	if err := errors.Join(os.WriteFile(served, nil, 0o644), os.Truncate(served, int64(size))); err != nil {
		return err
	}
	defer os.Remove(served)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, served) }))
	defer server.Close()
	host := server.Listener.Addr().String()
	policy, err := l.file("download.yaml", fmt.Sprintf("version: 1\nsandbox: {hosts: [%q]}\n", host))
	if err != nil {
		return err
	}
	settings, err := l.file("download.json", strings.Replace(sandboxRuntimeSettings, "registry.example.test", host, 1))
	if err != nil {
		return err
	}
	contenders := append([]contender{
		{family: bare, name: bare},
		{family: bubblewrap, name: bubblewrap, unable: "it cannot permit one host"},
	}, l.remitRuns(remit, 1.5, "--policy", policy)...)
	contenders = append(contenders, l.codexSandbox(
		"features.network_proxy=true", `default_permissions="download"`,
		`permissions.download={extends=":workspace", network={enabled=true, domains={"127.0.0.1"="allow"}}}`,
	), l.sandboxRuntime("--settings", settings))
	return l.race(job{
		title: fmt.Sprintf("Download %s MiB", count(size>>20)), dir: dir,
		// The peers that need a proxy exempt loopback from it, which --noproxy takes back.
		argv:  []string{"curl", "-fsS", "--noproxy", "", "-o", "/dev/null", "-w", "%{size_download}", server.URL},
		check: func(out string) error { return expect("bytes downloaded", out, strconv.Itoa(size)) },
	}, contenders, bare)
}

// count writes n with commas.
func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}
