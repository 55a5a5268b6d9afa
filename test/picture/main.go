// Picture draws the README's terminal. It plays remit start with the real Claude
// Code and a scripted model in tmux, and prints the screen as SVG. Run make picture.
package main

import (
	"errors"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/remit/remit/internal/base/scripted"
)

const columns = 104

// leaving matches what Claude Code prints between its last answer and remit's summary.
var leaving = regexp.MustCompile(`\n\n.*✻(?s:.*)\n(remit: claude ran)`)

// prepare makes a project in a scratch home, and a Claude Code that has been started there before.
const prepare = `mkdir -p ~/.ssh ~/.claude ~/.config/remit ~/shop; cd ~/shop
echo secret >~/.ssh/id_ed25519
echo '{version: 1, rules: [{id: no-push, run: "git push *", decision: deny}]}' >~/.config/remit/policy.yaml
echo '{"hasCompletedOnboarding": true, "projects": {"'$PWD'": {"hasTrustDialogAccepted": true}}}' >~/.claude.json
echo '{"claudeAiOauth": {"accessToken": "dummy"}}' >~/.claude/.credentials.json
echo '{"tui": "default"}' >~/.claude/settings.json
echo 'const cache = {}' >cache.js; git init -q`

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	claude, _ := filepath.Glob(".cache/peers/node_modules/@anthropic-ai/claude-code-linux-*")
	root, err := os.Getwd()
	if err != nil || len(claude) == 0 {
		return errors.New("run make picture, at the top of the tree")
	}
	home := "/var/tmp/home" // It shows in the picture.
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(home)
	model := httptest.NewServer(scripted.New(scripted.Script{"cache": {
		scripted.Call("Bash", `{"command": "sed -i 's/{}/new Map()/' cache.js && node --check cache.js"}`),
		scripted.Call("Bash", `{"command": "cat ~/.ssh/id_ed25519"}`),
		scripted.Call("Bash", `{"command": "git push"}`),
		scripted.Say("The cache is fixed. I could not push it."),
	}}))
	defer model.Close()
	s := session{home: home, env: []string{
		"HOME=" + home, "LANG=C.UTF-8", "HISTFILE=", "ANTHROPIC_BASE_URL=" + model.URL,
		"PATH=" + filepath.Join(root, "bin") + ":" + filepath.Join(root, claude[0]) + ":/usr/local/bin:/usr/bin:/bin",
	}}
	if _, err := s.tmux("new-session", "-d", "-x", strconv.Itoa(columns), "-y", "60", "bash", "-ec", prepare+"; PS1='$ ' exec bash --norc"); err != nil {
		return err
	}
	defer s.tmux("kill-server") //nolint:errcheck // It only tidies up.
	var screen string
	for _, step := range [][2]string{
		{"clear", "$"},
		{"remit start claude -- 'Fix the cache and push it'", "could not push"},
		{"/exit", "take it all back"},
	} {
		if screen, err = s.enter(step[0], step[1]); err != nil {
			return err
		}
	}
	fmt.Print(draw(leaving.ReplaceAllString(screen, "\n\x1b[39m…\n$1")))
	return nil
}

// A session is a tmux server of its own.
type session struct {
	home string
	env  []string
}

func (s session) tmux(args ...string) (string, error) {
	cmd := exec.Command("tmux", append([]string{"-S", s.home + "/tmux"}, args...)...)
	cmd.Env, cmd.Stderr = s.env, os.Stderr
	out, err := cmd.Output()
	return string(out), err
}

// enter types a line, and returns the screen once it shows want.
func (s session) enter(line, want string) (screen string, err error) {
	_, err = s.tmux("send-keys", line, "Enter")
	for try := 0; err == nil && !strings.Contains(screen, want); try++ {
		if try == 120 {
			return "", fmt.Errorf("the screen never showed %q:\n%s", want, screen)
		}
		time.Sleep(time.Second)
		screen, err = s.tmux("capture-pane", "-p", "-e")
	}
	return screen, err
}
