package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers holds every package, from the top down. A package imports from its own line and from
// the lines below it, so nothing that ships can import the first line.
var layers = []struct{ job, packages string }{
	{"testing", "e2e bench stress scripted pgtest trace/tracetest examples/preview-cache"},
	{"programs", "cmd/remit cmd/remitd packaging/manual"},
	{"flags", "cli daemon"},
	{"ways in", "server web mcpserver client hook setup setup/configfile doctor"},
	{"tasks", "dispatch"},
	{"parts of tasks", "api store project changeset cron"},
	{"sessions", "agent"},
	{"parts of sessions", "agent/claude agent/definition agent/gateway agent/routing agent/tools"},
	{"policy tools", "policy/importer policy/lint policy/starter policy/suite"},
	{"the gate", "gate"},
	{"steps of the gate", "policy policy/source policy/userfile approval binding sandbox undo"},
	{"watching", "sandbox/inside sandbox/watch sandbox/guard sandbox/hold"},
	{"enforcing", "sandbox/mounts sandbox/cgroup sandbox/terminal sandbox/wire sandbox/machine egress"},
	{"limits", "layout home journal egress/authority egress/hosts egress/mask egress/requests"},
	{"words", "action record shell"},
	{"leaves", "docs fspath gitrepo headstart sandbox/spawn project/repourl release safetext state trace yamlfile"},
}

// heavy is what would slow the start of every command. It belongs in remitd.
var heavy = []string{"database/sql", "sqlite", "jackc/", "pressly/goose", "riverqueue/", "grpc", "modelcontextprotocol/"}

const module = "github.com/remit/remit/"

func TestImportsPointDown(t *testing.T) {
	imports := importsInTree(t)
	layerOf := map[string]int{}
	for i, layer := range layers {
		for name := range strings.FieldsSeq(layer.packages) {
			if _, twice := layerOf[name]; twice {
				t.Errorf("%s is in layers twice", name)
			}
			if _, exists := imports[name]; !exists {
				t.Errorf("there is no package %s: take it off the line %q of layers", name, layer.job)
			}
			layerOf[name] = i
		}
	}
	for name, imported := range imports {
		own, listed := layerOf[name]
		if !listed {
			lowest := len(layers) - 1
			for _, other := range imported {
				if i, ok := layerOf[other]; ok {
					lowest = min(lowest, i)
				}
			}
			t.Errorf("%s is missing from layers in cmd/remit/imports_test.go. If only tests use it, add it to the line %q. "+
				"Otherwise the lowest line that fits becomes:\n\t{%q, %q},",
				name, layers[0].job, layers[lowest].job, layers[lowest].packages+" "+name)
			continue
		}
		for _, other := range imported {
			if i, ok := layerOf[other]; ok && i < own {
				t.Errorf("%s (%s) imports %s (%s), which is above it", name, layers[own].job, other, layers[i].job)
			}
		}
	}
}

func TestRemitStaysLean(t *testing.T) {
	imports := goList(t, "-deps", ".")
	if !slices.Contains(imports, module+"internal/gate") {
		t.Fatalf("the gate is not among the imports: %q", imports)
	}
	for _, path := range imports {
		if slices.ContainsFunc(heavy, func(part string) bool { return strings.Contains(path, part) }) {
			t.Errorf("remit imports %s; go mod why %[1]s shows the way", path)
		}
	}
}

// importsInTree returns what each of the module's packages imports from the module, by the names in layers.
func importsInTree(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../...") {
		var names []string
		for path := range strings.FieldsSeq(line) {
			if name, ours := strings.CutPrefix(path, module); ours {
				names = append(names, strings.TrimPrefix(name, "internal/"))
			}
		}
		imports[names[0]] = names[1:]
	}
	return imports
}

// goList returns the lines that go list prints for Linux, where the most files are compiled.
func goList(t *testing.T, args ...string) []string {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-buildvcs=false"}, args...)...)
	list.Env, list.Stderr = append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0"), t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}
