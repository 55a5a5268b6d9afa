//go:build linux

package toolchain

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/remit/remit/internal/base/fspath"
)

func (f *fixture) writeProgram(path, body string) {
	f.Helper()
	f.Write(path, "#!/bin/sh\n"+body+"\n")
	f.Unconfined("chmod +x " + path)
}

func TestGitSettingsApply(t *testing.T) {
	f := newFixture(t)
	f.Workspace = f.Home + "/work/app"
	f.Write(f.Workspace+"/a.up", "text\n")
	f.Write(f.Workspace+"/a.swp", "")
	f.Write(f.Home+"/dotfiles/gitconfig", `[user]
name = Test
email = home@example.test
[include]
path = .config/git/aliases
[includeIf "gitdir:~/work/"]
path = ~/work/.gitconfig
[includeIf "onbranch:release"]
path = ~/work/release.inc
[core]
excludesFile = ~/.ignored
[filter "up"]
clean = ~/scripts/up
[url "https://SECRET@example.test/"]
insteadOf = ex:
[http]
extraHeader = Authorization: Bearer SECRET
[github]
token = SECRET
[tracker]
login = SECRET0123456789abcdef
team = blue
`)
	f.Write(f.Home+"/.config/git/aliases", "[alias]\nlast = log -1 --format=%ae\nleak = !TOKEN=SECRET true\n")
	f.Write(f.Home+"/.config/git/attributes", "*.up filter=up\n")
	f.Write(f.Home+"/work/.gitconfig", "[user]\nemail = work@example.test\n")
	f.Write(f.Home+"/work/release.inc", "[user]\nemail = release@example.test\n")
	f.Write(f.Home+"/.ignored", "*.swp\n")
	f.writeProgram(f.Home+"/scripts/up", "tr a-z A-Z")
	f.Unconfined("ln -sf dotfiles/gitconfig ~/.gitconfig; git init -q")

	f.JustWorks("git add -A; git commit -qm one; git last; git show HEAD:a.up; test $(git ls-files) = a.up", "work@example.test", "TEXT")
	f.JustWorks("git checkout -qb release; git commit -q --allow-empty -m two; git last", "release@example.test")
	f.JustWorks("git ls-remote --get-url ex:team/app; git config tracker.team", "https://example.test/team/app", "blue")
	out := f.Remit("run", "-c", "git config --list; env; grep -rs SECRET ~ ~/.config/git/aliases ~/dotfiles/gitconfig; echo x > ../beside")
	if strings.Contains(out.Stdout, "SECRET") || out.Status == 0 {
		t.Errorf("got %+v", out)
	}
}

func TestGitHooksRunOrFail(t *testing.T) {
	f := newFixture(t)
	const commit = "git commit -q --allow-empty -m inside"
	f.writeProgram(f.Home+"/dotfiles/scan", "echo the scanner says no; exit 1")
	f.Unconfined("git init -q; mkdir ~/.hooks; ln -s ../dotfiles/scan ~/.hooks/pre-commit; git config --global core.hooksPath '~/.hooks'")
	f.WantSaid(f.Remit("run", "-c", commit), 1, "the scanner says no")

	f.Policy("sandbox: {hide: [~/dotfiles]}")
	f.WantSaid(f.Remit("run", "-c", commit), 1, "read "+f.Home+"/dotfiles/scan")

	// A repository cannot have a file of the home shown.
	f.Policy("version: 1")
	f.writeProgram(f.Home+"/dotfiles/scan", "echo scanned")
	f.Unconfined("git config --global --unset core.hooksPath; ln -s ~/dotfiles/scan .git/hooks/pre-commit")
	f.WantSaid(f.Remit("run", "-c", commit), 1, "read "+f.Home+"/dotfiles/scan")
	f.Unconfined("! git rev-parse -q --verify HEAD")
	f.Policy("sandbox: {read: [~/dotfiles/scan]}")
	f.JustWorks(commit, "scanned")
}

func TestGitCredentialHelperIsNamed(t *testing.T) {
	f := newFixture(t)
	f.Write(f.Home+"/.git-credentials", "https://me:SECRET@git.example.test\n")
	f.Unconfined("git config --global credential.helper store")
	out := f.Remit("run", "-c", "echo url=https://git.example.test | git credential fill")
	f.WantSaid(out, 128, "sandbox.http")
	f.WantLast("blocked 128", "credential git.example.test")
}

// signs wants signing to fail until it is granted, and then to give what git verifies outside.
func (f *fixture) signs() {
	f.Helper()
	const sign = "git commit -q --allow-empty -m inside && git tag -sm inside v1"
	f.Unconfined("git init -q; git config --global commit.gpgSign true")
	f.WantSaid(f.Remit("run", "-c", sign), 128, "blocked sign a commit")
	f.Unconfined("! git rev-parse -q --verify HEAD")
	f.Succeed("allow", "--sign", "--scope", "workspace")
	f.JustWorks(sign)
	f.Unconfined("git verify-commit HEAD; git verify-tag v1")
}

// newSSHFixture makes up an account for ssh-keygen, which refuses a uid that has none.
func newSSHFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.Write(f.Outside+"/passwd", fmt.Sprintf("test:x:%d:%d::%s:/bin/sh\n", os.Getuid(), os.Getgid(), f.Home))
	f.writeProgram(f.Outside+"/bin/ssh-keygen", "LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_GROUP=/etc/group NSS_WRAPPER_PASSWD="+
		f.Outside+"/passwd exec "+f.Unconfined("command -v ssh-keygen")+` "$@"`)
	f.PrependPath(f.Outside + "/bin")
	return f
}

func TestSigningWithSSH(t *testing.T) {
	t.Parallel()
	const setUp = `mkdir ~/.ssh; cd ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f id; echo "test@example.test $(cat id.pub)" > signers
		git config --global gpg.format ssh; git config --global gpg.ssh.allowedSignersFile '~/.ssh/signers'; `
	t.Run("file", func(t *testing.T) {
		f := newSSHFixture(t)
		f.Unconfined(setUp + "git config --global user.signingKey '~/.ssh/id.pub'")
		f.signs()
		f.JustWorks("git verify-commit HEAD", "Good")
		f.WantSaid(f.Remit("run", "-c", "cat ~/.ssh/id"), 1, "blocked read")
		// A key that the command makes is its own business.
		f.JustWorks("ssh-keygen -q -t ed25519 -N '' -f $TMPDIR/k; git -c user.signingKey=$TMPDIR/k commit -q --allow-empty -m own")
	})
	for name, setting := range map[string]string{
		"spelled out": `user.signingKey "key::$(cat id.pub)"`, "from a command": "gpg.ssh.defaultKeyCommand 'ssh-add -L'",
	} {
		t.Run(name, func(t *testing.T) {
			f := newSSHFixture(t)
			f.Env = append(f.Env, "SSH_AUTH_SOCK="+f.Outside+"/agent")
			agent := exec.CommandContext(f.Context(), "ssh-agent", "-D", "-a", f.Outside+"/agent")
			f.Check(agent.Start())
			f.Cleanup(func() { _ = agent.Wait() }) // The test's end kills it.
			f.Eventually("the agent", func() bool { return fspath.Exists(f.Outside + "/agent") })
			f.Unconfined(setUp + "ssh-add -q id; rm id; git config --global " + setting)
			f.signs()
		})
	}
}

func TestSigningWithGPG(t *testing.T) {
	f := newFixture(t)
	f.Cleanup(func() {
		stop := exec.Command("gpgconf", "--kill", "gpg-agent")
		stop.Env = f.Env
		f.Check(stop.Run())
	})
	f.Unconfined("gpg -q --batch --passphrase '' --quick-generate-key 'Test <test@example.test>' ed25519 sign")
	f.signs()

	f.Remit("run", "-c", `echo a release | $(git config gpg.program) --status-fd=2 -bsau 'Test <test@example.test>'`)
	f.WantLast("blocked 1", "sign other data")
}
