package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// areas lists the tree's areas from the top down. A package imports from its own area and from those after it.
var areas = []string{
	"examples", "test", "packaging", "cmd",
	"internal/cli", "internal/integrate", "internal/daemon", "internal/agent", "",
	"internal/gate", "internal/policy", "internal/sandbox", "internal/base", "docs",
}

// heavy is what would slow the start of every command. It belongs in remitd.
var heavy = []string{"database/sql", "sqlite", "jackc/", "pressly/goose", "riverqueue/", "grpc", "protobuf", "otel/sdk", "prometheus/", "go-github", "sdk/gitea"}

const module = "github.com/remit/remit/"

func TestImportsPointDown(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../...") {
		paths := strings.Fields(line)
		own := areaOf(paths[0])
		if own < 0 {
			t.Errorf("%s is in no area: docs/architecture.md lists them", paths[0])
		}
		for _, path := range paths[1:] {
			if other := areaOf(path); other >= 0 && other < own {
				t.Errorf("%s imports %s, whose area is above its own", paths[0], path)
			}
		}
	}
}

// areaOf returns the index in areas of the package at path, or -1.
func areaOf(path string) int {
	return slices.IndexFunc(areas, func(area string) bool {
		return path+"/" == module+area || area != "" && strings.HasPrefix(path+"/", module+area+"/")
	})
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

func TestInitStaysSmall(t *testing.T) {
	for _, path := range goList(t, "-deps", "../remit-init") {
		area := areaOf(path)
		if path == "net/http" || path == "crypto/tls" || area > slices.Index(areas, "cmd") && area < slices.Index(areas, "internal/sandbox") {
			t.Errorf("remit-init imports %s; go mod why %[1]s shows the way", path)
		}
	}
}

func TestOnlyAgentsLinkMCP(t *testing.T) {
	for _, path := range goList(t, "-deps", "../..", "../remit-init") {
		if strings.Contains(path, "modelcontextprotocol/") {
			t.Errorf("the package remit or remit-init imports %s; go mod why %[1]s shows the way", path)
		}
	}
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
