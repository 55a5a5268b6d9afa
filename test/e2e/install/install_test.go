//go:build linux

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/remit/remit/test/e2e"
)

const (
	releaseName = "remit_1.2.3-rc1"
	// makeRelease runs in the checkout. It tags a copy of it, and installs and packs a clone of that, which it then removes.
	makeRelease = `
		mkdir "$SCRATCH/origin"
		cp -R .gitignore go.mod go.sum *.go Makefile LICENSE cmd docs internal packaging "$SCRATCH/origin"
		cd "$SCRATCH/origin"
		git init -q && git add . && git -c user.name=Test -c user.email=test@example.test commit -qm Release && git tag v1.2.3-rc1
		git clone -q "file://$PWD" ../clone && cd ../clone
		make -s install PREFIX="$RELEASE/from git"
		make -s dist
		mv dist "$RELEASE/dist"
		rm -rf "$SCRATCH/origin" "$SCRATCH/clone"`
)

func TestInstalledProgramsWork(t *testing.T) {
	f := newFixture(t)
	// The first run of the tests builds it, for the ordinary user of the second too.
	release := filepath.Dir(e2e.BinDir) + "/release"
	if _, err := os.Stat(release); err != nil {
		build := exec.CommandContext(t.Context(), "bash", "-ec", makeRelease)
		build.Dir, build.Stderr = "../../..", t.Output()
		build.Env = append(os.Environ(), "SCRATCH="+f.Root, "RELEASE="+release, "ARCHS="+runtime.GOARCH, "VERSION=", "DESTDIR=", "MAKEFLAGS=", "GIT_CONFIG_GLOBAL=/dev/null")
		f.Check(build.Run())
	}

	t.Run("git", func(t *testing.T) {
		newFixture(t).useInstalled(release+"/from git", "share/man/man1/remit-policy-init.1", "share/zsh/site-functions/_remit", "share/systemd/user")
	})
	t.Run("deb", func(t *testing.T) {
		f := newFixture(t)
		root := f.Root + "/machine"
		f.Write(root+"/var/lib/dpkg/status", "")
		dpkg := "dpkg --root=" + root + " --log=/dev/null --force-not-root,script-chrootless,bad-path --path-include='*' "
		f.Unconfined(dpkg + "--install " + release + "/dist/" + releaseName + "_" + runtime.GOARCH + ".deb")
		f.WantTexts("the package's status", f.Unconfined(dpkg+"--status remit"), "install ok installed", "Version: 1.2.3~rc1")
		f.useInstalled(root+"/usr", "share/man/man1/remit-policy-init.1.gz", "share/zsh/vendor-completions/_remit", "lib/systemd/user")
		if left := f.Unconfined(dpkg + "--purge remit >/dev/null; find " + root + " -path '*/var' -prune -o ! -type d -print"); left != "" {
			t.Errorf("the package left %s", left)
		}
	})
	archive := releaseName + "_linux_" + runtime.GOARCH
	f.WantTexts("the checksums", f.Unconfined("cd "+release+"/dist; sha256sum -c SHA256SUMS"), ".deb: OK", archive+".tar.gz: OK")
	f.Unconfined("tar -xOf " + release + "/dist/" + archive + ".tar.gz " + archive + "/bin/remit | cmp - '" + release + "/from git/bin/remit'")
}

// useInstalled runs the programs under prefix, and no others.
func (f *fixture) useInstalled(prefix, manPage, zshCompletion, units string) {
	f.Env = append(f.Env, "PATH="+prefix+"/bin:"+os.Getenv("PATH"))
	for path, text := range map[string]string{
		manPage:                   ".SH OPTIONS",
		zshCompletion:             "#compdef remit",
		units + "/remitd.service": strings.TrimPrefix(prefix, f.Root+"/machine") + `/bin/remitd"`,
		"share/bash-completion/completions/remit":    "__start_remit",
		"share/fish/vendor_completions.d/remit.fish": "complete -c remit",
		"share/remit/apparmor/remit":                 "userns,",
		"share/doc/remit/copyright":                  "MIT License",
		"share/doc/remit/third-party-licences":       "Apache License",
	} {
		f.WantTexts(path, f.Unconfined("gzip -cdf '"+prefix+"/"+path+"'"), text)
	}
	f.WantTexts("the versions", f.Unconfined("remit --version; remitd --version"), "remit version 1.2.3-rc1", "remitd version 1.2.3-rc1")
	f.Unconfined("remit doctor")
	f.Unconfined("remit run -c 'touch inside " + f.Outside + "/file' 2>/dev/null || true")
	f.WantLast("blocked 1", "write "+f.Outside+"/file", "created inside")

	f.Write(f.Root+"/agent.yaml", "version: 1\nruntime: command\ncommand: echo $REMIT_SANDBOX >by-task\n"+f.InWorkspace()+"\n")
	f.WantTexts("the task's work", f.Unconfined(`
		coproc DAEMON { exec timeout 60 remitd --listen=127.0.0.1:0 2>&1; }
		trap "kill $DAEMON_PID; wait" EXIT
		while read -r line <&"${DAEMON[0]}" && [[ $line != *listening* ]]; do echo "$line" >&2; done
		remit agents put worker ../agent.yaml
		remit task create --agent worker --follow Work
		echo "sandboxed: $(cat by-task)"`), "sandboxed: 1")
}
