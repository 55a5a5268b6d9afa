//go:build linux && record

package daemon

import (
	"os"
	"testing"

	"github.com/remit/remit/test/e2e"
)

// TestRecordARelease makes the archive that [TestWhatTheReleaseStoredOpens] reads, and leaves it in /var/tmp:
//
//	REMIT_E2E_BUILT=FOLDER go test -tags record -run TestRecordARelease ./test/e2e/daemon
//
// FOLDER holds the release's programs.
func TestRecordARelease(t *testing.T) {
	claimReleasedRoot(t)
	// ask keeps a command line and the JSON that it prints.
	const ask = `mkdir ../answers; ask() { n=$((n + 1)); { echo "$*"; remit "$@" --json; } >../answers/$n; }; `
	for _, user := range []string{"local", "sqlite", "postgres"} {
		f := releasedUser(t, user)
		e2e.Must(e2e.MakeFolders(f.Root))(t)
		f.Check(os.Symlink(e2e.BinDir, f.Root+"/bin"))
		if user == "local" {
			f.Unconfined(ask + stateFunction + string(e2e.Must(os.ReadFile("testdata/local.sh"))(t)))
			continue
		}
		database := ""
		if user == "postgres" {
			database = f.postgres()
		}
		d := f.startDaemon(database, e2e.ShortLease)
		f.Unconfined(ask + string(e2e.Must(os.ReadFile("testdata/daemon.sh"))(t)))
		running := e2e.ProcessesUnder(d.cmd.Process.Pid)
		d.kill()
		f.AwaitGone(running)
		if user == "postgres" {
			f.Unconfined("pg_dump --inserts --no-owner '" + database + `' | grep -v '^\\' >../dump.sql`)
		}
	}
	releasedUser(t, "local").Unconfined("tar -C " + releasedRoot + " --format=posix --owner=0 --group=0 --exclude=home/.cache -czf " + releasedRoot + ".tar.gz .")
}
