package envmask

import (
	"encoding/json"
	"os"
	"testing"
)

func TestValuesAreMaskedAsPeopleWriteThem(t *testing.T) {
	dir := t.TempDir()
	m := New(dir)
	file := "\ufeffFIRST=first-value\r\nexport QUOTED = \"two words\" # why\r\nPLAIN=plain-value # why\n# OLD_KEY='old-value'\n# a remark in words\n" +
		"DB_PASS=short\nDB_PASSWORD=onlyletters\nNODE_ENV=development\nPIN=123456789\nPEM=\"-----BEGIN-----\nMIIEvQIBADANBgkqhkiG9w0BAQ==\n-----END-----\"\n"
	if err := os.WriteFile(dir+"/.env.local", []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"first-value": "***********", "two words, plain-value": "*********, ***********", "old-value": "*********",
		"DB_PASS=short is short": "************* is short", "onlyletters": "***********", "MIIEvQIBADANBgkqhkiG9w0BAQ==": "****************************",
		"a remark in words on development": "a remark in words on development",
	} {
		if got := m.Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if got := string(m.JSON(json.RawMessage(`[123456789]`))); got != `"[*********]"` {
		t.Errorf("a number became %s", got)
	}
}
