package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

const dependency = "@example.test/text-of"

// A registry serves the project's one dependency to npm, on loopback.
type registry struct {
	*httptest.Server
	requests atomic.Int64
}

func newRegistry() (*registry, error) {
	archive, err := pack()
	if err != nil {
		return nil, err
	}
	r := new(registry)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.requests.Add(1)
		switch req.URL.Path {
		case "/" + dependency:
			fmt.Fprintf(w, `{"name": %[1]q, "versions": {"1.0.0": {"name": %[1]q, "version": "1.0.0", "dist": {"tarball": "%s/text-of.tar"}}}}`, dependency, r.URL)
		case "/text-of.tar":
			_, _ = w.Write(archive) // npm checks it against the lockfile.
		default:
			http.NotFound(w, req)
		}
	}))
	return r, nil
}

func (r *registry) host() string { return r.Listener.Addr().String() }

// pack does not compress, so that the lockfile's digest holds with any release of Go.
func pack() ([]byte, error) {
	entries, err := fs.ReadDir(files, "dependency")
	if err != nil {
		return nil, err
	}
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, entry := range entries {
		text, err := files.ReadFile("dependency/" + entry.Name())
		if err != nil {
			return nil, err
		}
		if err := archive.WriteHeader(&tar.Header{Name: "package/" + entry.Name(), Mode: 0o644, Size: int64(len(text)), Format: tar.FormatUSTAR}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(text); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return data.Bytes(), err
}
