package gitrepo

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func (f fixture) judge() *Judge {
	return &Judge{Place: func(string) Place { return Guarded }, Listed: func(host string) bool { return host == "listed.example.test" }, Common: f.path("w/.git")}
}

// FuzzHarmlessConfig asks git what a config that passed as harmless means. It must name no program and no other file, and a URL must have the listed host.
func FuzzHarmlessConfig(fuzz *testing.F) {
	fuzz.Add("[core]\n\tbare = false\n\tfsmonitor = no\n[branch \"a\"]\n\tremote = o\n[remote \"o\"]\n\turl = https://u@listed.example.test:8/a\n")
	fuzz.Add("[color \"diff\"] pager = x\n[advice.x]y\n[submodule \"s\"]update=none\nurl=git@listed.example.test:a")
	fuzz.Add("[user]name = a\\\n[core]pager = b\n[alias]\n#x = !y\n[remote \"o\"]url=ssh://[listed.example.test]/a")
	runs := regexp.MustCompile(`^(alias|include|includeif|credential|filter|url|http|gpg|pager|protocol|hook)\.|^(core|diff|merge|remote|sequence)\.(.*\.)?(\w*(command|editor|pager|proxy|pack|file)|hookspath|askpass|external|textconv|driver|vcs)$`)
	host := regexp.MustCompile(`(?m)^Diag: (?:userandhost|hostandport)=(?:.*@)?([^:\n]+)`)
	root := newFixture(fuzz)
	root.init("w")
	fuzz.Fuzz(func(t *testing.T, text string) {
		f := fixture{t, root.root}
		if !f.judge().Harmless(Control{Config, f.path("w/.git/config"), f.path("w/.git")}, nil, []byte(text)) {
			return
		}
		f.write("sample", text)
		for setting := range strings.SplitSeq(f.git("", "config", "-f", "sample", "--list", "-z"), "\x00") {
			key, value, _ := strings.Cut(setting, "\n")
			if runs.MatchString(key) && key != "blame.ignorerevsfile" {
				t.Errorf("%q sets %s", text, key)
			}
			if !strings.HasPrefix(key, "remote.") || !strings.HasSuffix(key, "url") {
				continue
			}
			// git only prints how it reads the URL. It takes the hosts of https as it does those of ssh.
			out, _ := f.command("w", "fetch-pack", "--diag-url", regexp.MustCompile(`^https?:`).ReplaceAllString(value, "ssh:")).Output()
			if m := host.FindSubmatch(out); m != nil && !bytes.EqualFold(m[1], []byte("listed.example.test")) {
				t.Errorf("%q leads git to %q", value, m[1])
			}
		}
	})
}

// FuzzHarmlessTodo has git read a to-do list that passed as harmless, and spell it out.
func FuzzHarmlessTodo(fuzz *testing.F) {
	fuzz.Add("pick HEAD exec\n# exec x\n \tb\r\nlabel x\nnoop\nu refs/heads/x\n")
	fuzz.Add("l a\\\n\vx\ny\rexec z\nmerge -C HEAD a # x y")
	root := newFixture(fuzz)
	root.init("w")
	root.git("w", "-c", "sequence.editor=echo break >", "rebase", "-i", "--root")
	fuzz.Fuzz(func(t *testing.T, text string) {
		const todo = "w/.git/rebase-merge/git-rebase-todo"
		f := fixture{t, root.root}
		if !f.judge().Harmless(Control{Todo, f.path(todo), f.path("w/.git")}, nil, []byte(text)) {
			return
		}
		f.write(todo, text)
		if f.command("w", "-c", "sequence.editor=:", "rebase", "--edit-todo").Run() != nil {
			return // git would not go on with it either.
		}
		spelled, err := os.ReadFile(f.path(todo))
		f.must(err)
		if bytes.Contains(append([]byte("\n"), spelled...), []byte("\nexec ")) {
			t.Errorf("git reads %q as %q", text, spelled)
		}
	})
}

// FuzzIndex wants a damaged index to give only names that it could hold, and no sum unless every entry is read.
func FuzzIndex(fuzz *testing.F) {
	root := newFixture(fuzz)
	root.init("w")
	for _, name := range []string{"a", "ab/c", "later"} {
		root.write("w/"+name, name)
	}
	root.git("w", "add", "a", "ab")
	for _, step := range []string{"add --intent-to-add later", "update-index --index-version 4", "write-tree", "update-index --split-index"} {
		root.git("w", strings.Fields(step)...)
		index, err := os.ReadFile(root.path("w/.git/index"))
		root.must(err)
		fuzz.Add(index)
	}
	fuzz.Fuzz(func(t *testing.T, index []byte) {
		in, count := newIndexReader(bytes.NewReader(index), root.path("w/.git"))
		var names []string
		for range count {
			entry, _, ok := in.next()
			if !ok {
				break
			}
			names = append(names, entry.Name)
		}
		if slices.ContainsFunc(names, func(name string) bool { return len(name) > len(index) || strings.Contains(name, "\x00") }) {
			t.Errorf("it names %q", names)
		}
		if IndexDigest(bytes.NewReader(index), root.path("w/.git")) != "" && len(names) != int(count) {
			t.Errorf("it has a sum, with %d of %d entries", len(names), count)
		}
	})
}
