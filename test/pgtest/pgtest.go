// Package pgtest runs a private PostgreSQL for tests and benchmarks.
//
// Call [New], take a URL from [Server.NewDatabase], and end with [Server.Close].
// The server listens on loopback, wants a password, and dies with its caller.
package pgtest

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// A Server is one PostgreSQL cluster. Only NewDatabase may be called concurrently.
type Server struct {
	bin, dir       string
	port, password string
	settings       []string
	user           *syscall.SysProcAttr
	databases      atomic.Int64

	process *os.Process
	ended   chan struct{}
}

// New makes a cluster and starts it, with settings such as "fsync=off".
func New(settings ...string) (*Server, error) {
	bin, err := findPrograms()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("/var/tmp", "remit-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{bin: bin, dir: dir, password: rand.Text(), settings: settings}
	if err = s.initialize(); err == nil {
		err = s.Start()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func findPrograms() (dir string, err error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // The pattern is valid.
	if len(found) == 0 {
		return "", errors.New("PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql: run scripts/install-tools")
	}
	return filepath.Dir(found[len(found)-1]), nil
}

func (s *Server) initialize() (err error) {
	// The folder keeps the password private. The file must be readable to its next owner, whatever the umask.
	password := s.dir + "/password"
	if err := errors.Join(os.WriteFile(password, []byte(s.password), 0o644), os.Chmod(password, 0o644)); err != nil {
		return err
	}
	if s.user, err = unprivileged(s.dir); err != nil {
		return err
	}
	initdb := s.command("initdb", "--username=remit", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync")
	// The parent-death signal comes when the starting thread ends, as it may if another goroutine locks it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	s.port, err = freePort()
	return err
}

// freePort stays below the ports that the kernel hands out, so that nothing takes it during an outage.
func freePort() (port string, err error) {
	for range 100 {
		port = strconv.Itoa(20000 + mathrand.IntN(10000))
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", err
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"PGDATA=" + s.dir + "/data", "LC_ALL=C"}, s.user
	return cmd
}

// Start ends an outage. It returns once the server accepts connections.
func (s *Server) Start() error {
	cmd := s.command("postgres", "-h", "127.0.0.1", "-p", s.port, "-k", "")
	for _, setting := range s.settings {
		cmd.Args = append(cmd.Args, "-c", setting)
	}
	log, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	ready, ended := make(chan error), make(chan struct{})
	go func() {
		// The parent-death signal comes when the starting thread ends.
		runtime.LockOSThread()
		defer close(ended)
		if err := cmd.Start(); err != nil {
			ready <- err
			return
		}
		ready <- awaitReady(log)
		_, _ = io.Copy(io.Discard, log) // A full pipe would stall the server.
		_ = cmd.Wait()                  // Its clients notice a crash.
	}()
	if err := <-ready; err != nil {
		return err
	}
	s.process, s.ended = cmd.Process, ended
	return nil
}

func awaitReady(log io.Reader) error {
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "ready to accept connections") {
			return nil
		}
		said = append(said, lines.Text())
	}
	return fmt.Errorf("postgres did not start: %s", strings.Join(said, "; "))
}

// Stop begins an outage: it cuts every connection, and keeps the data and the port.
func (s *Server) Stop() error { return s.end(syscall.SIGINT) }

// Close stops the server at once, and deletes its data.
func (s *Server) Close() error { return errors.Join(s.end(syscall.SIGQUIT), os.RemoveAll(s.dir)) }

func (s *Server) end(signal os.Signal) error {
	if s.process == nil {
		return nil
	}
	if err := s.process.Signal(signal); err != nil {
		return fmt.Errorf("stop postgres: %w", err)
	}
	<-s.ended
	s.process = nil
	return nil
}

// NewDatabase makes an empty database, and returns its URL.
func (s *Server) NewDatabase(ctx context.Context) (string, error) {
	conn, err := pgx.Connect(ctx, s.url("postgres"))
	if err != nil {
		return "", err
	}
	name := fmt.Sprint("remit", s.databases.Add(1))
	_, err = conn.Exec(ctx, "CREATE DATABASE "+name)
	return s.url(name), errors.Join(err, conn.Close(ctx))
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://remit:%s@127.0.0.1:%s/%s?sslmode=disable", s.password, s.port, database)
}
