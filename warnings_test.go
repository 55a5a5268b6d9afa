package remit_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/remit/remit"
)

func TestOpenWarnsOfABareDeny(t *testing.T) {
	workspace := t.TempDir()
	if err := os.WriteFile(workspace+"/remit.yaml", []byte("rules: [{run: git push, decision: deny}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	g, err := remit.Open(workspace, &remit.Options{Env: []string{"HOME=" + t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(g.Warnings()); !strings.Contains(got, `"git push *"`) {
		t.Errorf("the warnings are %s", got)
	}
}
