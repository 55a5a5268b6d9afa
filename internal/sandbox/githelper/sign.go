package githelper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/remit/remit/internal/base/gitrepo"
	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/base/state"
)

// defaultKey stands for whatever the user's gpg.ssh.defaultKeyCommand prints on the host.
const defaultKey = "key::ssh-default remit"

// signTimeout leaves a person time to touch a hardware key.
const signTimeout = 2 * time.Minute

// signable matches the start of a commit or a tag. Nothing else is signed, as a
// gpg signature is as good on a release or a mail.
var signable = sync.OnceValue(func() *regexp.Regexp {
	const id = `[0-9a-f]{40}([0-9a-f]{24})?\n`
	return regexp.MustCompile(`\A(tree ` + id + `(parent ` + id + `)*author .*\ncommitter |object ` + id + `type \w+\ntag .*\ntagger )`)
})

// refuse returns the reply for what must not be signed with one of the user's keys.
func (s *Server) refuse(payload string) (reply, bool) {
	block := record.Block{Kind: record.Sign, Target: "a commit"}
	if strings.HasPrefix(payload, "object ") {
		block.Target = "a tag"
	}
	switch {
	case !signable().MatchString(payload):
		block.Target, block.Restriction = "other data", "remit signs only commits and tags"
	case !s.Granted:
		block.Restriction, block.Need = "your key is outside the sandbox, and signing has not been granted", string(record.Sign)
	default:
		return reply{}, false
	}
	s.Blocked(block)
	return failure("cannot sign %s: %s", block.Target, block.Restriction), true
}

func (s *Server) signWithGPG(ctx context.Context, program, key, payload string) reply {
	user, settings := s.Settings()
	i := slices.IndexFunc(Signers, func(signer Signer) bool { return signer.Program == program })
	if i < 0 || !isUsers(key, user, settings) && !isIdentity(key, user, settings, state.Getenv(s.Environ())) {
		return reply{status: notTheUsers}
	}
	if r, refused := s.refuse(payload); refused {
		return r
	}
	if program == "gpg" {
		program = cmp.Or(settings.GetOwn("gpg.openpgp.program"), settings.GetOwn("gpg.program"), program)
	} else {
		program = cmp.Or(settings.GetOwn(Signers[i].Setting), program)
	}
	return s.run(ctx, payload, user.Expand(program), "--status-fd=2", "-bsau", key)
}

// isUsers reports whether the user's settings name key.
func isUsers(key string, user *gitrepo.User, settings gitrepo.InForce) bool {
	return slices.ContainsFunc(append(user.Values("user.signingkey"), settings.Get("user.signingkey")), func(named string) bool {
		return named != "" && strings.TrimPrefix(user.Expand(named), "key::") == strings.TrimPrefix(key, "key::")
	})
}

// isIdentity reports whether key is "NAME <ADDRESS>" with an address of the user's, which git gives gpg where no key is named.
func isIdentity(key string, user *gitrepo.User, settings gitrepo.InForce, getenv func(string) string) bool {
	addresses := append(user.Values("user.email"), settings.Get("user.email"), settings.Get("committer.email"), getenv("GIT_COMMITTER_EMAIL"))
	return slices.ContainsFunc(addresses, func(address string) bool { return address != "" && strings.HasSuffix(key, " <"+address+">") })
}

func (s *Server) signWithSSH(ctx context.Context, key, payload string) reply {
	user, settings := s.Settings()
	literal, isLiteral := strings.CutPrefix(key, "key::")
	command := settings.GetOwn("gpg.ssh.defaultkeycommand")
	isDefault := key == defaultKey && command != ""
	if !isDefault && (!isUsers(key, user, settings) || !isLiteral && (!filepath.IsAbs(key) || s.Writable(key))) {
		return reply{status: notTheUsers}
	}
	if r, refused := s.refuse(payload); refused {
		return r
	}
	if isDefault {
		r := s.run(ctx, "", "sh", "-c", command)
		if r.status != 0 {
			return r
		}
		literal, _, _ = strings.Cut(strings.TrimPrefix(r.stdout, "key::"), "\n")
	}
	// Programs that take ssh-keygen's place, such as 1Password's, know only the call with files.
	dir, err := os.MkdirTemp("", "remit-sign-")
	if err != nil {
		return failure("cannot sign: %v", err)
	}
	defer os.RemoveAll(dir)
	buffer := filepath.Join(dir, "buffer")
	err = os.WriteFile(buffer, []byte(payload), 0o600)
	if isLiteral {
		key = filepath.Join(dir, "key")
		err = errors.Join(err, os.WriteFile(key, []byte(literal+"\n"), 0o600))
	}
	if err != nil {
		return failure("cannot sign: %v", err)
	}
	r := s.run(ctx, "", user.Expand(cmp.Or(settings.GetOwn("gpg.ssh.program"), "ssh-keygen")), "-Y", "sign", "-n", "git", "-f", key, buffer)
	if r.status != 0 {
		return r
	}
	signature, err := gitrepo.ReadFile(buffer + ".sig")
	if err != nil {
		return failure("cannot sign: %v", err)
	}
	return reply{stdout: string(signature)}
}

// run runs one of the user's programs on the host. It gets no terminal, whose
// keys go to the command, so a passphrase must come from an agent.
func (s *Server) run(ctx context.Context, stdin, program string, args ...string) reply {
	env := s.Environ()
	path := findProgram(program, state.Getenv(env)("PATH"))
	if path == "" || s.Writable(path) {
		return failure("cannot sign: %s was not found outside the folders that commands can write", program)
	}
	ctx, cancel := context.WithTimeout(ctx, signTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", env, &syscall.SysProcAttr{Setsid: true}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = strings.NewReader(stdin), &stdout, &stderr, time.Second
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		fmt.Fprintf(&stderr, "remit: %s failed outside the sandbox (%v): if the key has a passphrase, unlock it in your agent first\n", program, err)
		return reply{status: failed, stderr: stderr.String()}
	}
	return reply{stderr: stderr.String(), stdout: stdout.String()}
}

func findProgram(name, search string) string {
	if filepath.IsAbs(name) {
		return name
	}
	for _, dir := range filepath.SplitList(search) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}
