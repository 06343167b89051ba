package api

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEveryPackageIsListedAboveItsImports(t *testing.T) {
	for _, fault := range layerFaults(t, os.DirFS("../..")) {
		t.Errorf("integration/api/layers.txt: %s", fault)
	}
}

func TestNoGuardImportsAnother(t *testing.T) {
	guardOf := func(pkg string) string {
		rest, ok := strings.CutPrefix(pkg, "internal/guard/")
		if name, _, _ := strings.Cut(rest, "/"); ok {
			return name
		}
		return ""
	}
	guards := map[string]bool{}
	for pkg, imports := range ownImports(t, os.DirFS("../..")) {
		guards[guardOf(pkg)] = true
		for imported := range imports {
			if other := guardOf(imported); strings.HasPrefix(pkg, "internal/guard") && other != "" && other != guardOf(pkg) {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
	if !guards["sql"] {
		t.Errorf("the guards were not found: %v", guards)
	}
}

func TestEveryFaultInTheLayersIsSeen(t *testing.T) {
	got := layerFaults(t, fstest.MapFS{
		"integration/api/layers.txt": {Data: []byte("top\ninternal/low\ngone\n")},
		"top/a.go":                   {Data: fmt.Appendf(nil, "package top; import %q", module+"internal/low")},
		"internal/low/a_windows.go":  {Data: fmt.Appendf(nil, "package low; import %q", module+"top")},
		"internal/new/a.go":          {Data: []byte("package new")},
	})
	want := []string{"internal/low imports top, which is not below it", "internal/new has no row", "gone is no package"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func layerFaults(t *testing.T, tree fs.FS) (faults []string) {
	list, err := fs.ReadFile(tree, "integration/api/layers.txt")
	if err != nil {
		t.Fatal(err)
	}
	rows := strings.Fields(string(list))
	imports := ownImports(t, tree)
	for _, pkg := range slices.Sorted(maps.Keys(imports)) {
		at := slices.Index(rows, pkg)
		if at < 0 {
			faults = append(faults, pkg+" has no row")
			continue
		}
		for _, imported := range slices.Sorted(maps.Keys(imports[pkg])) {
			if !slices.Contains(rows[at+1:], imported) {
				faults = append(faults, pkg+" imports "+imported+", which is not below it")
			}
		}
	}
	for _, row := range rows {
		if imports[row] == nil {
			faults = append(faults, row+" is no package")
		}
	}
	return faults
}

// ownImports gives what each package imports of this module. It reads the source, so as to see every platform's files.
func ownImports(t *testing.T, tree fs.FS) map[string]map[string]bool {
	imports := map[string]map[string]bool{}
	for _, pattern := range []string{"*/*.go", "cmd/*/*.go", "cmd/*/internal/*/*.go", "internal/*/*.go", "internal/*/*/*.go", "internal/*/*/*/*.go"} {
		names, _ := fs.Glob(tree, pattern)
		for _, name := range names {
			if strings.HasSuffix(name, "_test.go") {
				continue
			}
			source, err := fs.ReadFile(tree, name)
			if err != nil {
				t.Fatal(err)
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
			if err != nil {
				t.Fatal(err)
			}
			pkg := path.Dir(name)
			if imports[pkg] == nil {
				imports[pkg] = map[string]bool{}
			}
			for _, spec := range file.Imports {
				if imported, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ok {
					imports[pkg][imported] = true
				}
			}
		}
	}
	return imports
}
