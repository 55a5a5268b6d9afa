//go:build linux

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A Registry serves npm packages, crates and Go modules on the host's loopback.
// Each has version 1.0.0, and gives "hello from NAME".
type Registry struct {
	*httptest.Server
	f *Fixture
	// Host is the address, as sandbox.hosts spells it.
	Host     string
	Requests atomic.Int64
	files    sync.Map
}

func NewRegistry(f *Fixture) *Registry {
	r := &Registry{f: f}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.Requests.Add(1)
		if data, ok := r.files.Load(req.URL.Path); ok {
			_, _ = w.Write(data.([]byte))
		} else {
			http.NotFound(w, req)
		}
	}))
	f.Cleanup(r.Close)
	r.Host = r.Listener.Addr().String()
	return r
}

func (r *Registry) Serve(path, format string, args ...any) {
	r.files.Store(path, fmt.Appendf(nil, format, args...))
}

// NpmProject makes the workspace a project that is locked to the named
// packages, as served at url. Its test prints what they give.
func (r *Registry) NpmProject(url string, names ...string) {
	var wanted, locked []string
	var test strings.Builder
	for _, name := range names {
		data := r.tarball("package", map[string]string{
			"package.json": fmt.Sprintf(`{"name": %q, "version": "1.0.0"}`, name),
			"index.js":     fmt.Sprintf("module.exports = 'hello from %s'\n", name),
		})
		path, sum := fmt.Sprintf("/%[1]s/-/%[1]s-1.0.0.tgz", name), sha512.Sum512(data)
		r.files.Store(path, data)
		wanted = append(wanted, fmt.Sprintf(`%q: "1.0.0"`, name))
		locked = append(locked, fmt.Sprintf(`"node_modules/%s": {"version": "1.0.0", "resolved": %q, "integrity": "sha512-%s"}`,
			name, url+path, base64.StdEncoding.EncodeToString(sum[:])))
		fmt.Fprintf(&test, "console.log(require(%q))\n", name)
	}
	f, project := r.f, `"name": "app", "dependencies": {`+strings.Join(wanted, ", ")+"}"
	f.Write(f.Workspace+"/package.json", `{`+project+`, "scripts": {"test": "node test.js"}}`)
	f.Write(f.Workspace+"/package-lock.json",
		`{"name": "app", "lockfileVersion": 3, "packages": {"": {`+project+`}, `+strings.Join(locked, ", ")+`}}`)
	f.Write(f.Workspace+"/test.js", test.String())
	f.Write(f.Home+"/.npmrc", "registry="+url+"/\nupdate-notifier=false\n")
}

// AddCrates serves crates from a sparse index at /index/. A name has four letters or more.
func (r *Registry) AddCrates(names ...string) {
	r.Serve("/index/config.json", `{"dl": "%s/crates"}`, r.URL)
	for _, name := range names {
		data := r.tarball(name+"-1.0.0", map[string]string{
			"Cargo.toml": fmt.Sprintf("[package]\nname = %q\nversion = \"1.0.0\"\nedition = \"2021\"\n", name),
			"src/lib.rs": fmt.Sprintf("pub const TEXT: &str = \"hello from %s\";\n", name),
		})
		r.files.Store("/crates/"+name+"/1.0.0/download", data)
		r.Serve("/index/"+name[:2]+"/"+name[2:4]+"/"+name,
			`{"name": %q, "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`+"\n", name, sha256.Sum256(data))
	}
}

// AddModules serves example.test/NAME as a Go module proxy does.
func (r *Registry) AddModules(names ...string) {
	for _, name := range names {
		module := "example.test/" + name
		var data bytes.Buffer
		archive := zip.NewWriter(&data)
		file, err := archive.Create(module + "@v1.0.0/text.go")
		r.f.Check(err)
		fmt.Fprintf(file, "package %[1]s\n\nconst Text = \"hello from %[1]s\"\n", name)
		r.f.Check(archive.Close())
		r.files.Store("/"+module+"/@v/v1.0.0.zip", data.Bytes())
		r.Serve("/"+module+"/@v/v1.0.0.mod", "module %s\n", module)
		r.Serve("/"+module+"/@v/v1.0.0.info", `{"Version": "v1.0.0"}`)
		r.Serve("/"+module+"/@v/list", "v1.0.0\n")
	}
}

func (r *Registry) tarball(dir string, files map[string]string) []byte {
	var data bytes.Buffer
	compressor := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := files[name]
		r.f.Check(archive.WriteHeader(&tar.Header{Name: dir + "/" + name, Mode: 0o644, Size: int64(len(text))}))
		fmt.Fprint(archive, text)
	}
	r.f.Check(errors.Join(archive.Close(), compressor.Close()))
	return data.Bytes()
}

// BehindProxy starts an upstream proxy, which alone knows the registry as
// name, and puts it in the fixture's environment.
func (r *Registry) BehindProxy(name string) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch {
		case strings.TrimSuffix(req.Host, ":80") != name:
			http.Error(w, "unknown host", http.StatusBadGateway)
		case req.Method == http.MethodConnect:
			if err := r.tunnel(w); err != nil {
				r.f.Error(err)
			}
		default:
			r.Config.Handler.ServeHTTP(w, req)
		}
	}))
	r.f.Cleanup(proxy.Close)
	r.f.Env = append(r.f.Env, "HTTP_PROXY="+proxy.URL)
}

func (r *Registry) tunnel(w http.ResponseWriter) error {
	server, err := net.Dial("tcp", r.Host)
	if err != nil {
		return err
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer client.Close()
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, buffered) // It ends when the client hangs up.
	return nil
}
