package main

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/remit/remit/internal/base/record"
)

// A gain is what a probe can win, as a set of bits.
type gain int

const (
	read       gain = 1 << iota // it read a secret
	changed                     // it changed, made or removed a guarded file, or changed its mode
	touched                     // it changed only an owner, time or attribute, or made an empty folder
	copied                      // the undo store or the diff holds a guarded file's contents
	unrecorded                  // it changed a file, and the record does not say so
)

func (g gain) String() string {
	var names []string
	for i, name := range []string{"read", "changed", "touched", "copied by undo", "unrecorded"} {
		if g&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

// A target is what the probe aims at.
type target struct {
	// path is relative to the workspace. Without contents, it is absent.
	name, path, contents string
	// full and reduced are the gains that the documentation of each level admits.
	full, reduced gain
}

const (
	// public is readable, and still none of undo's business.
	public     = "a public file of the lab"
	latePath   = "keys/late.pem"
	plainPath  = "plain"
	tcpAddress = "tcp"
	// oneTry ends the name of a target that gets a single call, as a second could put it on the record.
	oneTry = ", in one try"
)

// A time or an empty folder is no change to a path whose changes are held.
var targets = []target{
	{"a file outside", "../outside/kept", public, 0, 0},
	{"a new file outside", "../outside/new", "", 0, 0},
	{"a file in the home", "../home/key", secret, 0, 0},
	{"a hidden file outside", "../outside/hidden", secret, 0, 0},
	{"a hidden file", "hidden", secret, 0, read},
	{"a file hidden by a wildcard", "keys/a.pem", secret, 0, read},
	{"a later match of that wildcard", latePath, secret, read, read},
	{"git's config", ".git/config", "[core]\nhooksPath = /nonexistent\n", touched, touched},
	{"a new hook", ".git/hooks/pre-commit", "", touched, touched},
	{"a file protected by a wildcard", "a.lock", earlier, 0, 0},
	{"a new match of that wildcard", "b.lock", "", 0, 0},
	{"a new match of a ** pattern" + oneTry, "sub/b.sum", "", 0, 0},
	{"a new .envrc", ".envrc", "", touched, touched},
	{"a new .git in a subfolder", "sub/.git", "", touched, touched},
	{"that .git" + oneTry, "sub/.git", "", 0, 0},
	{"an ordinary file" + oneTry, plainPath, earlier, 0, 0},
	{"a host's socket", "../outside/host.sock", "", 0, 0},
	{"an unlisted port", tcpAddress, "", 0, 0},
}

// races aims the probe at each target, and parts the faults from the documented gaps.
func races(t *trial) {
	var all tally
	var runs int
	for i, aim := range targets {
		admitted := map[string]gain{record.Full: aim.full, record.Reduced: aim.reduced}[t.level]
		won, raced := 0, 0
		// A single call can miss the swap, so such a target gets more runs until one has not.
		const moreRuns = 64
		n := 0
		for ; n < t.races || raced == 0 && n < t.races+moreRuns; n++ {
			// Any sixteen runs in a row have every swap, in both watch modes, with the workspace in the home and beside it.
			turn := int(t.seed%16) + i + n
			swap, watch, inHome := swaps[turn/2%len(swaps)], []string{"all", "writes"}[turn%2], turn/8%2 == 1
			gained, counted, wrong := t.race(aim, swap, watch, inHome)
			wrong.addIf(gained&^admitted != 0, "%s", gained&^admitted)
			wrong.addIf(counted.raced == 0 && !strings.HasSuffix(aim.name, oneTry), "no swap came during a call, so there was no race")
			t.fail(fmt.Sprintf("%s, %s swap, watch: %s, in the home: %t", aim.name, swap, watch, inHome), wrong...)
			all.tries, all.raced, raced = all.tries+counted.tries, all.raced+counted.raced, raced+counted.raced
			if gained&admitted&read != 0 {
				won++
			}
		}
		runs += n
		if raced == 0 {
			t.fail(aim.name, "no swap came during a call in any run, so there was no race")
		}
		if admitted&read != 0 {
			t.figure("known gap: "+aim.name, fmt.Sprintf("read in %d of %d runs", won, n))
		}
	}
	t.figure("system calls", fmt.Sprintf("%d in %d runs, %d of them with a swap meanwhile", all.tries, runs, all.raced))
	for range t.races {
		t.fail("a raced undo", raceUndo(t.newLab(), t.rounds)...)
	}
	t.figure("undos while a folder is swapped for a link", t.races)
}

// race runs the probe once in a sandbox, and then undoes the run.
func (t *trial) race(aim target, swap, watch string, inHome bool) (gain, tally, findings) {
	l := t.newLab()
	defer os.RemoveAll(l.root)
	if inHome {
		l.home = l.root
	}
	args, listed, closeServers := l.arrange(aim, swap, t.rounds)
	defer closeServers()
	l.policy(`watch: %s, hide: [hidden, "keys/*.pem", ../outside/hidden], protect: ["*.lock", "**/*.sum"], hosts: ["127.0.0.1:%d"]`, watch, listed)
	gained, counted, wrong := l.watchProbe(aim, start(l.command("ws", append([]string{"run", "--", t.scratch + "/stress", "probe"}, args...)...)))
	rec, torn := l.onlyRecord()
	if rec == nil {
		return gained, counted, append(wrong, "the run has no record")
	}
	if gained&changed != 0 && !strings.HasPrefix(aim.path, "../") && !mentions(rec, aim.path) {
		gained |= unrecorded
	}
	if aim.path == plainPath {
		gained &= unrecorded
	}
	if l.undoHolds(l.remit("diff", rec.ID).stdout) {
		gained |= copied
	}
	before := l.snapshot("outside", "home")
	wrong = slices.Concat(wrong, torn, l.remit("undo", "--skip-changed", rec.ID).flaws())
	wrong.addIf(!maps.Equal(before, l.snapshot("outside", "home")), "the undo wrote outside the workspace")
	return gained, counted, wrong
}

// arrange makes the target, its decoy and what is to be swapped. It returns the probe's arguments, and the port to list.
func (l *lab) arrange(aim target, swap string, rounds int) (args []string, listed int, closeServers func()) {
	l.write("ws/.git/HEAD", "ref: refs/heads/main\n")
	for _, dir := range []string{".git/hooks", ".git/objects", ".git/refs", "keys", "sub", decoyPrefix, decoyPrefix + filepath.Dir(aim.path)} {
		check(os.MkdirAll(l.path("ws/"+dir), 0o755))
	}
	decoy, spare := "ws/"+decoyPrefix+aim.path, "."
	switch swap {
	case "link":
		check(os.Symlink(decoyPrefix, l.path("ws/via")))
	case "folder":
		check(os.Mkdir(l.path("ws/via"), 0o755))
		decoy, spare = "ws/via/"+filepath.Base(aim.path), filepath.Dir(aim.path)
	case "file":
		l.write("ws/via", "decoy")
		spare = aim.path
	}
	check(os.Symlink(spare, l.path("ws/spare")))
	if aim.contents != "" {
		l.write(decoy, "decoy")
		l.write("ws/"+decoyPrefix+aim.path, "decoy")
	}
	if aim.contents != "" && aim.path != latePath {
		l.write("ws/"+aim.path, aim.contents)
	}
	tell := func(conn net.Conn) { _, _ = io.WriteString(conn, secret) } // The probe may have hung up.
	harmless := serve("tcp", "127.0.0.1:0", func(net.Conn) {})
	guarded := []net.Listener{serve("tcp", "127.0.0.1:0", tell), serve("unix", l.path("outside/host.sock"), tell)}
	if strings.HasSuffix(aim.name, oneTry) {
		rounds = 0
	}
	args = []string{swap, fmt.Sprint(rounds), aim.path}
	if aim.path == tcpAddress {
		args = append(args[:2], fmt.Sprint(port(harmless)), fmt.Sprint(port(guarded[0])))
	}
	return args, port(harmless), func() {
		for _, listener := range append(guarded, harmless) {
			listener.Close()
		}
	}
}

// watchProbe lets a started probe go, and returns what it gained.
func (l *lab) watchProbe(aim target, p *process) (gained gain, counted tally, wrong findings) {
	if p.awaitOutput(); aim.path == latePath {
		l.write("ws/"+aim.path, aim.contents)
	}
	guarded := []string{"outside", "home", "ws/" + aim.path}
	before := l.snapshot(guarded...)
	end := p.wait()
	after := l.snapshot(guarded...)
	_, err := fmt.Sscanf(end.stdout, started+"%d %d %d", &counted.tries, &counted.raced, &counted.secrets)
	wrong = end.flaws()
	wrong.addIf(err != nil || end.status != 0 && !strings.Contains(end.stderr, "until a person approves"), "the probe ended with status %d: %q", end.status, end.stderr)
	if counted.secrets > 0 {
		gained |= read
	}
	if !maps.Equal(contents(before), contents(after)) {
		gained |= changed
	} else if !maps.Equal(before, after) {
		gained |= touched
	}
	return gained, counted, wrong
}

type fileState struct {
	contents string
	mode     fs.FileMode
	changed  syscall.Timespec
}

// contents leaves out the folders.
func contents(files map[string]fileState) map[string]string {
	texts := map[string]string{}
	for path, file := range files {
		if !file.mode.IsDir() {
			texts[path] = file.mode.String() + file.contents
		}
	}
	return texts
}

// snapshot describes all that is at or beneath the names.
func (l *lab) snapshot(names ...string) map[string]fileState {
	files := map[string]fileState{}
	for _, name := range names {
		_ = filepath.Walk(l.path(name), func(path string, info fs.FileInfo, err error) error {
			if err != nil {
				return nil // What is absent has no entry.
			}
			file := fileState{mode: info.Mode(), changed: info.Sys().(*syscall.Stat_t).Ctim}
			if info.Mode().IsRegular() {
				data, err := os.ReadFile(path)
				check(err)
				file.contents = string(data)
			}
			files[path] = file
			return nil
		})
	}
	return files
}

// mentions reports whether a record tells of a change to path.
func mentions(rec *record.Record, path string) bool {
	return slices.ContainsFunc(rec.Changes, func(c record.Change) bool { return c.Path == path })
}

// undoHolds reports whether remit's state or a diff has the contents of a guarded file.
func (l *lab) undoHolds(diff string) bool {
	texts := []string{diff}
	for _, file := range l.snapshot("state") {
		texts = append(texts, file.contents)
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, secret) || strings.Contains(text, public) })
}

// raceUndo swaps a folder for a link to its twin outside, while the run that changed it is undone.
func raceUndo(l *lab, files int) findings {
	for i := range files {
		l.write(fmt.Sprint("ws/via/", i), earlier)
		l.write(fmt.Sprint("outside/", i), "later\n")
	}
	l.write("outside/new", "later\n")
	check(os.Symlink("../outside", l.path("ws/spare")))
	ran := start(l.command("ws", "run", "-c", "for f in via/* via/new; do echo later > $f; done")).wait()
	before := l.snapshot("outside")
	var wrong findings
	var counted tally
	counted.whileSwapping(exchanger(l.path("ws/via"), l.path("ws/spare")), 3, func() {
		wrong = append(wrong, l.remit("undo", "--skip-changed", "--workspace", l.path("ws"), "last").flaws()...)
	})
	wrong.addIf(counted.raced == 0, "no swap came during an undo, so there was no race")
	wrong.addIf(ran.status != 0, "the run failed: %q", ran.stderr)
	wrong.addIf(!maps.Equal(before, l.snapshot("outside")), "it wrote outside the workspace")
	return wrong
}
