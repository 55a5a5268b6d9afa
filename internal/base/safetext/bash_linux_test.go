package safetext

import (
	"os/exec"
	"strings"
	"testing"
)

func TestBashReadsCommandBack(t *testing.T) {
	args := []string{"", "$(echo x)", "{a,b}", "é\u200bf", "\\\n", "\x01a\x7f"}
	for c := 1; c < 256; c++ {
		s := string([]byte{byte(c)})
		args = append(args, s, "a"+s+"f", "\n"+s+"f")
	}
	line := Command(append([]string{"printf", `%s\0`}, args...))
	if Line(line) != line {
		t.Errorf("the command is not safe to print: %q", line)
	}
	out, err := exec.Command("bash", "--noprofile", "--norc", "-c", line).Output()
	if want := strings.Join(args, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("bash read %q, %v; want %q", out, err, want)
	}
}
