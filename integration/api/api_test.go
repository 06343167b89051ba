// Package api holds the top-level packages to what api.txt says that they export,
// and all packages to the order in layers.txt: each imports only those below it.
package api

import (
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/mantlet-mcp/mantlet/"

var update = flag.Bool("update", false, "write api.txt anew")

func TestPublicAPI(t *testing.T) {
	// Reading the folders here also tells go test that its cached result depends on them.
	files, _ := filepath.Glob("../../*/*.go")
	var public []string
	for _, file := range files {
		if name := filepath.Base(filepath.Dir(file)); name != "internal" && !strings.HasSuffix(file, "_test.go") {
			public = append(public, module+name)
		}
	}
	public = slices.Compact(public)
	packages := compiled(t, public...)
	var lines []string
	for _, path := range public {
		pkg, err := packages.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, exports(pkg)...)
	}
	for _, line := range lines {
		if name := leak(line); name != "" {
			t.Errorf("%s is no type for the public API: %s", name, line)
		}
	}
	if *update && !t.Failed() {
		if err := os.WriteFile("api.txt", []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile("api.txt")
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(c rune) bool { return c == '\r' || c == '\n' })
	for _, line := range promised {
		if !slices.Contains(lines, line) {
			t.Errorf("gone or changed, which breaks the programs that use it: %s", line)
		}
	}
	for _, line := range lines {
		if !slices.Contains(promised, line) {
			t.Errorf("new: %s\nhint: an export is for good; if it is meant, run go test ./integration/api -update", line)
		}
	}
}

func TestEveryWayOfLeakingIsSeen(t *testing.T) {
	const wire, opa = module + "internal/wire", "github.com/open-policy-agent/opa/v1/ast"
	packages := compiled(t, wire, opa)
	for declaration, leaks := range map[string]bool{
		"func F(map[string][]*wire.Request)":              true,
		"var V func() *ast.Term":                          true,
		"type T = wire.Raw":                               true,
		"type T wire.Request":                             true,
		"type T interface{ wire.Handler }":                true,
		"type t struct{ F ast.Ref }; type T struct{ t }":  true,
		"type T int; func (*T) M() ast.Var { return `` }": true,
		"type t int; func F() t":                          true,
		"type T struct{ f wire.Raw; G []T }":              false,
	} {
		set := token.NewFileSet()
		file, err := parser.ParseFile(set, "", fmt.Sprintf("package p; import (%q; %q); var (_ wire.Raw; _ ast.Ref); %s", wire, opa, declaration), 0)
		if err != nil {
			t.Fatal(err)
		}
		pkg, err := (&types.Config{Importer: packages, IgnoreFuncBodies: true}).Check(module+"p", set, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.ContainsFunc(exports(pkg), func(line string) bool { return leak(line) != "" }); got != leaks {
			t.Errorf("%s: leaks is %v", declaration, got)
		}
	}
}

// compiled imports paths as the compiler left them.
func compiled(t *testing.T, paths ...string) types.Importer {
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", "{{.Export}}"}, paths...)...)
	// As a release is built. With cgo, a run under the race detector would compile everything once more.
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	files := strings.Split(strings.TrimSpace(string(out)), "\n")
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(files[slices.Index(paths, path)])
	})
}

// exports has a line for each name, field and method that another program can reach.
func exports(pkg *types.Package) (lines []string) {
	spell := func(t types.Type) string {
		return types.TypeString(t, func(p *types.Package) string { return strings.TrimPrefix(p.Path(), module) })
	}
	var fields func(owner string, t types.Type)
	fields = func(owner string, t types.Type) {
		if pointer, ok := t.(*types.Pointer); ok {
			t = pointer.Elem()
		}
		s, _ := t.Underlying().(*types.Struct)
		for i := 0; s != nil && i < s.NumFields(); i++ {
			if f := s.Field(i); f.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("field %s.%s %s %s", owner, f.Name(), spell(f.Type()), s.Tag(i))))
			} else if f.Embedded() {
				fields(owner, f.Type())
			}
		}
	}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		full := pkg.Name() + "." + name
		switch o := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			lines = append(lines, fmt.Sprintf("const %s %s = %s", full, spell(o.Type()), o.Val()))
		case *types.Var:
			lines = append(lines, fmt.Sprintf("var %s %s", full, spell(o.Type())))
		case *types.Func:
			lines = append(lines, "func "+full+strings.TrimPrefix(spell(o.Type()), "func"))
		case *types.TypeName:
			form := spell(o.Type().Underlying())
			if o.IsAlias() {
				form = "= " + spell(types.Unalias(o.Type()))
			} else if strings.HasPrefix(form, "struct{") {
				form = "struct"
			}
			lines = append(lines, "type "+full+" "+form)
			fields(full, o.Type())
			for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
				if m.Obj().Exported() {
					lines = append(lines, "method "+full+"."+m.Obj().Name()+strings.TrimPrefix(spell(m.Type()), "func"))
				}
			}
		}
	}
	return lines
}

// foreign matches a type that is internal, of another module, or unexported.
var foreign = regexp.MustCompile(`\binternal/\S+|\w\.\w+/\S+|\w+\.[a-z]\w*`)

// leak returns the first such type in a line, whose constants and tags are only text.
func leak(line string) string {
	line, _, _ = strings.Cut(line, `"`)
	return foreign.FindString(line)
}
