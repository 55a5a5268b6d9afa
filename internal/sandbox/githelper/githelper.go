// Package githelper does for a confined git what needs the user's keys.
//
// In the sandbox, git's signing programs and credential helper are a [Script],
// which connects to [Address]. On the host a [Server] answers: it signs commits
// and tags with the user's own program, and names a credential as withheld.
package githelper

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/record"
)

// Address is where the script finds remit. No command can listen on such a port.
var Address = netip.MustParseAddrPort("127.0.0.2:1")

//go:embed helper.sh
var script string

// Script returns the program that git runs. What it does depends on the name that it is run by.
func Script() []byte {
	return []byte(strings.NewReplacer("@HOST@", Address.Addr().String(), "@PORT@", strconv.Itoa(int(Address.Port()))).Replace(script))
}

// The names by which the script is run, besides those of the signing programs.
const (
	Credential = "credential"
	DefaultKey = "default-key"
)

// A Signer is one of git's signing programs: the setting that names it, and its default.
type Signer struct{ Setting, Program string }

// Signers holds the signing program of each of git's formats.
var Signers = []Signer{{"gpg.program", "gpg"}, {"gpg.x509.program", "gpgsm"}, {"gpg.ssh.program", "ssh-keygen"}}

// maxRequest bounds a commit or tag to be signed, in bytes.
const maxRequest = 4 << 20

// A Server answers the script of one run.
type Server struct {
	// Granted is set if the person has allowed signing.
	Granted bool
	// Settings returns the user's configuration, and what is in force in the workspace.
	Settings func() (*gitrepo.User, gitrepo.InForce)
	// Environ is that of the signing program. Its PATH holds no folder that a command can write.
	Environ func() []string
	// Writable reports whether a command could change what a path leads to.
	Writable func(path string) bool
	// Blocked is told of each refusal.
	Blocked func(record.Block)
}

// A reply is what the script is to do.
type reply struct {
	status         int
	stderr, stdout string
}

// The statuses of a reply, besides 0.
const (
	failed = 1
	// notTheUsers leaves the work to the real program inside, as for a key that a test has made.
	notTheUsers = 2
)

func failure(format string, args ...any) reply {
	return reply{status: failed, stderr: "remit: " + fmt.Sprintf(format, args...) + "\n"}
}

// Serve answers one request, and closes conn.
func (s *Server) Serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	r := s.answer(ctx, bufio.NewReader(io.LimitReader(conn, maxRequest)))
	fmt.Fprintf(conn, "%d\x00%s\x00%s", r.status, strings.ReplaceAll(r.stderr, "\x00", ""), r.stdout)
}

func (s *Server) answer(ctx context.Context, request *bufio.Reader) reply {
	var fields [3]string
	for i := range fields {
		field, err := request.ReadString(0)
		if err != nil {
			return failure("what is to be signed is incomplete, or over %d MiB", maxRequest>>20)
		}
		fields[i] = strings.TrimSuffix(field, "\x00")
	}
	switch kind, key, input := fields[0], fields[1], fields[2]; kind {
	case Credential:
		return s.refuseCredential(input)
	case DefaultKey:
		return reply{stdout: defaultKey + "\n"}
	case "ssh":
		return s.signWithSSH(ctx, key, input)
	default:
		return s.signWithGPG(ctx, kind, key, input)
	}
}

// refuseCredential takes a request in the form of git-credential(1).
func (s *Server) refuseCredential(request string) reply {
	_, rest, _ := strings.Cut("\n"+request, "\nhost=")
	host, _, _ := strings.Cut(rest, "\n")
	const maxHost = 260
	s.Blocked(record.Block{
		Kind: record.Credential, Target: host[:min(len(host), maxHost)],
		Restriction: "your git credential helper stays outside the sandbox; an entry in sandbox.http lets remit add the token",
	})
	return reply{}
}
