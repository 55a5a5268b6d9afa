package gateway

import (
	_ "embed" // for the built-in prices
	"errors"
	"io/fs"
	"maps"
	"strconv"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/yamlfile"
)

//go:embed prices.yaml
var builtinPrices []byte

// tokens counts what is billed. The cache writes last five minutes or an hour.
type tokens struct{ input, output, read, write, writeHour, searches int }

func (t tokens) prompt() int { return t.input + t.read + t.write + t.writeHour }

// A rate is in dollars per million tokens.
type rate struct{ input, output, read, write, writeHour float64 }

// A price is a model's rate, which a prompt of more than longAbove tokens
// multiplies by longFactor, and its output by longOutputFactor.
type price struct {
	rate
	longAbove, longFactor, longOutputFactor float64
}

func (p price) at(prompt int) rate {
	if f := p.longFactor; f > 0 && float64(prompt) > p.longAbove {
		return rate{p.input * f, p.output * p.longOutputFactor, p.read * f, p.write * f, p.writeHour * f}
	}
	return p.rate
}

type prices struct {
	models map[string]price
	search float64
}

// lookup finds a model by its name, also as Vertex AI or Bedrock spell it, or with a date at the end, in any case.
func (p prices) lookup(model string) (price, bool) {
	model = strings.ToLower(model)
	if found, ok := p.models[model]; ok {
		return found, true
	}
	if _, name, ok := strings.Cut(model, bedrockVendor); ok {
		name, _, _ = strings.Cut(name, "-v1")
		return p.lookup(name)
	}
	name, _, ok := strings.Cut(model, "@")
	if !ok {
		name, _, ok = cutDate(model)
	}
	found, known := p.models[name]
	return found, ok && known
}

// cutDate splits a name such as claude-haiku-4-5-20251001.
func cutDate(model string) (name, date string, ok bool) {
	name, ok = strings.CutSuffix(strings.TrimRight(model, "0123456789"), "-")
	if !ok || len(model)-len(name) != len("-20060102") {
		return "", "", false
	}
	return name, model[len(name)+1:], true
}

// rate returns a model's rate, or the highest of each kind if it is unknown.
func (p prices) rate(model string, prompt int) rate {
	if found, ok := p.lookup(model); ok {
		return found.at(prompt)
	}
	var top rate
	for name, known := range p.models {
		// OpenAI's dearest model would multiply the cost of every other maker's.
		if maker, _, _ := strings.Cut(name, "-"); (maker == "gpt" || maker == "gemini") && !strings.Contains(model, maker+"-") {
			continue
		}
		r := known.at(prompt)
		top = rate{
			max(top.input, r.input), max(top.output, r.output),
			max(top.read, r.read), max(top.write, r.write), max(top.writeHour, r.writeHour),
		}
	}
	return top
}

func (p prices) usage(model string, t tokens) Usage {
	return Usage{
		InputTokens: t.input, OutputTokens: t.output, CacheReadTokens: t.read, CacheWriteTokens: t.write + t.writeHour,
		CostUSD: p.costAt(p.rate(model, t.prompt()), t),
	}
}

func (p prices) costAt(r rate, t tokens) float64 {
	return (float64(t.input)*r.input+float64(t.output)*r.output+float64(t.read)*r.read+
		float64(t.write)*r.write+float64(t.writeHour)*r.writeHour)/1e6 + float64(t.searches)*p.search
}

func (p prices) quote(req *request) quote {
	// The rate is that of the longest prompt that the text could make.
	r := p.rate(req.model, req.textBytes()+req.mediaTokens)
	return quote{
		input: p.costAt(r, req.estimate()), perToken: r.output / 1e6,
		least: req.leastTokens(), most: req.maxTokens,
	}
}

// parseBuiltin runs once, however many agents a process hosts.
var parseBuiltin = sync.OnceValues(func() (prices, error) {
	p := prices{models: map[string]price{}}
	root, err := yamlfile.Parse(builtinPrices, "built-in prices")
	if err == nil {
		err = p.read(root)
	}
	return p, err
})

// loadPrices returns the built-in prices, overridden by the file at path.
func loadPrices(path string) (prices, error) {
	p, err := parseBuiltin()
	if err != nil || path == "" {
		return p, err
	}
	root, err := yamlfile.Read(path, path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	} else if err == nil {
		p.models = maps.Clone(p.models)
		err = p.read(root)
	}
	return p, err
}

func (p *prices) read(root yamlfile.Node) error {
	version, ok := root.Peek("version")
	if !ok {
		return root.Errorf("the version is missing: add \"version: 1\"")
	}
	if n, err := version.Int(); err != nil || n != 1 {
		return version.Errorf("this remit reads only version 1")
	}
	fields, err := root.Fields("version", "web_search", "models")
	if err != nil {
		return err
	}
	for _, field := range fields {
		switch field.Key() {
		case "web_search":
			p.search, err = readAmount(field)
		case "models":
			err = p.readModels(field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *prices) readModels(list yamlfile.Node) error {
	items, err := list.List()
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, item := range items {
		name, price, err := readModel(item)
		if err != nil {
			return err
		}
		key := strings.ToLower(name)
		if seen[key] {
			return item.Errorf("%s is priced twice: keep one entry", yamlfile.Quote(name))
		}
		seen[key], p.models[key] = true, price
	}
	return nil
}

func readModel(item yamlfile.Node) (name string, p price, err error) {
	fields, err := item.Fields("model", "input", "output", "cache_read", "cache_write_5m", "cache_write_1h", "long_above", "long_factor", "long_output_factor")
	if err != nil {
		return "", p, err
	}
	given := map[string]float64{}
	for _, field := range fields {
		if field.Key() == "model" {
			name, err = field.Line()
		} else {
			given[field.Key()], err = readAmount(field)
		}
		if err != nil {
			return "", p, err
		}
	}
	or := func(key string, fallback float64) float64 {
		if v, ok := given[key]; ok {
			return v
		}
		return fallback
	}
	input := or("input", -1)
	p = price{
		rate{input, or("output", -1), or("cache_read", input/10), or("cache_write_5m", input*1.25), or("cache_write_1h", input*2)},
		given["long_above"], given["long_factor"], or("long_output_factor", given["long_factor"]),
	}
	switch {
	case name == "" || p.input < 0 || p.output < 0:
		err = item.Errorf("give model, input and output")
	case (p.longAbove > 0 || p.longFactor > 0) && (p.longAbove == 0 || p.longFactor < 1):
		err = item.Errorf("give long_above together with a long_factor of 1 or more")
	}
	return name, p, err
}

func readAmount(n yamlfile.Node) (float64, error) {
	text, err := n.Line()
	if err != nil {
		return 0, err
	}
	if v, err := strconv.ParseFloat(text, 64); err == nil && v >= 0 && v <= 1e9 {
		return v, nil
	}
	return 0, n.Errorf("%s is not a number from 0 to a billion", yamlfile.Quote(text))
}
