package dotenv

import "testing"

func TestNamed(t *testing.T) {
	for path, want := range map[string]bool{
		".env": true, "/w/api/.env.local": true, ".env.production.local": true, ".env.example.local": true, ".env.": true,
		".env.example": false, ".env.local.Sample": false, ".envrc": false, "a.env": false, "/w/.env/bin": false,
	} {
		if Named(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
