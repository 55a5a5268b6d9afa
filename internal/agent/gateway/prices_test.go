package gateway

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBuiltinPrices(t *testing.T) {
	p, err := loadPrices(filepath.Join(t.TempDir(), "absent"))
	if err != nil {
		t.Fatal(err)
	}
	// Those of known models are the CLI's own total_cost_usd.
	for _, c := range []struct {
		model string
		used  tokens
		want  float64
	}{
		{"claude-opus-5-6", tokens{input: 1000, output: 1, read: 1000}, 0.00422},
		{"claude-opus-5-6", tokens{input: 1000, output: 1, write: 1000}, 0.00902},
		{"claude-sonnet-5-6", tokens{input: 1000, output: 1, writeHour: 1000}, 0.00601},
		{"claude-haiku-5-5", tokens{input: 1000, output: 1, read: 1000}, 0.0001105},
		{"claude-haiku-5-5", tokens{input: 300000, output: 1}, 0.1500025},
		{"claude-haiku-4-5-20251001", tokens{input: 1000, output: 1}, 0.001005},
		{"claude-opus-5-9", tokens{input: 1000, output: 1}, 0.01005},
	} {
		if got := p.usage(c.model, c.used).CostUSD; !near(got, c.want) {
			t.Errorf("%s %+v: $%v, want $%v", c.model, c.used, got, c.want)
		}
	}
}

func TestPricesFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "prices.yaml")
	load := func(text string) (prices, error) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return loadPrices(path)
	}
	p, err := load("version: 1\nmodels: [{model: Claude-Opus-5-6, input: 100, output: 0}]")
	if err != nil {
		t.Fatal(err)
	}
	for model, want := range map[string]float64{"claude-opus-5-6": 100, "CLAUDE-opus-5-6": 100, "claude-sonnet-5-6": 12, "other": 150} {
		if got := p.usage(model, tokens{input: 1e6, output: 1e6}).CostUSD; !near(got, want) {
			t.Errorf("%s: $%v, want $%v", model, got, want)
		}
	}
	for text, want := range map[string]string{
		"models: []":                                 "version is missing",
		"version: 2":                                 "only version 1",
		"version: 1\nweb_search: NaN":                "not a number",
		"version: 1\nweb_search: -1":                 "not a number",
		"version: 1\nmodels: [{model: m, input: 1}]": "give model, input and output",
		"version: 1\nmodels: [{model: m, input: 1, output: 1, long_above: 5}]": "long_factor",

		"version: 1\nmodels: [{model: m, input: 1, output: 1}, {model: M, input: 2, output: 2}]": "priced twice",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
