//go:build linux

package daemon

import (
	"strings"
	"testing"

	"github.com/remit/remit/internal/daemon/api"
)

func TestFollowUpTakesInAMovedBase(t *testing.T) {
	f := newFixture(t)
	f.makeSource()
	database := f.postgres()
	d := f.startDaemon(database)
	d.putScript("coder", `prompt=$(cat); grep -A2 'files conflict' <<<"$prompt" | tail -n 1; { `+obeyLast+`; } <<<"$prompt"`)
	p := d.startProject("coder", "echo ours >file; echo work >work")
	d.await(p.Task, api.Done)
	f.Succeed("project", "export", p.ID)
	first := f.Unconfined("git rev-parse " + p.OwnBranch)
	moved := f.Unconfined("echo theirs >file; git commit -qam moved; git merge -q --no-edit next; git rev-parse HEAD")

	f.WantSaid(f.Remit("project", "follow-up", "--follow", "--update-base", p.ID, shellTask("cat later")), 1, "left the markers of a conflict", "| file\n", "| later")
	d.stop()
	d = f.elsewhere().startDaemon(database)
	d.Succeed("project", "follow-up", "--follow", p.ID, shellTask("echo both >file; git commit -qam resolved"))
	f.WantTexts("the patch", d.patchOf(p), "-theirs\n+both", "+work", "!later")
	d.Succeed("project", "export", p.ID)
	f.WantTexts("the branch", f.Unconfined("git merge-base --is-ancestor "+first+" "+p.OwnBranch+"; git log --format=%s main.."+p.OwnBranch), "resolved\nMerge main")
	if base := d.project(p.ID).Base; base != moved {
		t.Errorf("the base is %s, want %s", base, moved)
	}

	f.Unconfined("git commit -q --amend -m rewritten")
	f.WantSaid(d.Remit("project", "follow-up", "--follow", "--update-base", p.ID, "more"), 1, "history was rewritten")
}

func TestProjectHasSubmodulesAndLFSFiles(t *testing.T) {
	f := newFixture(t)
	f.Unconfined(`git lfs install --skip-repo; git config --global protocol.file.allow always
		new() { git init -q "$1"; cd "$1"; git lfs track '*.bin'; echo "$2" >"$2.bin"; }
		save() { git add .; git commit -qm first; }
		new ../inner inner; save
		new ../lib lib; git submodule -q add ../inner inner; save
		new ../ws own; echo kept >kept.bin; git submodule -q add ../lib lib; git submodule -q add ../inner gone
		git config -f .gitmodules submodule.gone.url ../absent; save; git submodule -q deinit gone`)
	database := f.postgres()
	d := f.startDaemon(database)
	d.putScript("critic", "grep -q changed own.bin && grep -q kept kept.bin && "+verdictScript(api.Approve, "sound"), "role: reviewer")
	d.putScript("coder", obeyLast, "reviewer: critic", "verify: grep -q changed own.bin && grep -q inner lib/inner/inner.bin && test -z \"$(git status --short)\"")
	p := d.startProject("coder", `cat own.bin lib/lib.bin lib/inner/inner.bin; git status --short; git submodule status lib | grep -c "^ "; `+
		`echo changed >own.bin; git commit -qam mine; echo added >added.bin; touch lib/stray`)
	work := d.await(p.Task, api.Done).Work
	if strings.TrimSpace(work.Result) != "own\nlib\ninner\n1" || len(work.Gaps) != 2 || work.FilesChanged != 2 {
		t.Fatalf("the work is %+v", work)
	}
	f.WantIn(work.Gaps[0]+work.Gaps[1], `the submodule "gone" is empty`, `inside the submodule "lib" are not kept`)
	f.WantTexts("the patch", d.patchOf(p), "+oid sha256:", "!+changed")
	d.stop()

	d = f.elsewhere().startDaemon(database)
	d.Succeed("project", "follow-up", "--follow", p.ID, shellTask("cp added.bin copy"))
	if gaps := d.task(p.Task).Work.Gaps; len(gaps) != 1 {
		t.Errorf("the gaps are %q", gaps)
	}
	d.Succeed("project", "export", p.ID)
	f.WantTexts("the branch", f.Unconfined("git checkout -q "+p.OwnBranch+"; cat own.bin added.bin copy; git show :added.bin"), "changed\nadded\nadded\nversion ")
}
