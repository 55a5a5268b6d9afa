package yamlfile

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestReadDoesNotWaitOnAFIFO(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.yaml")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path, "f.yaml"); err == nil || !strings.Contains(err.Error(), "regular file") {
		t.Errorf("got %v", err)
	}
}
