package policy

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mantlet-mcp/mantlet/rego"
)

// builtinPrefix starts the file names of the built-in modules.
const builtinPrefix = "mantlet:"

// A File is a Rego module (.rego) or a data document (.json, .yaml, .yml).
type File struct {
	// Path names the file in messages, and its ending gives the kind.
	Path   string
	Source []byte
	// DataPath is where a data document is placed: "a/b" for data.a.b, and ""
	// for the root.
	DataPath string
	// Bundle names the bundle that the file came in, and is empty for the user's
	// own. Files see each other's rules and data only if they agree in this.
	Bundle string
	// Managed says that it comes from the machine's managed file, as all of its Bundle must.
	Managed bool
}

// byBundle splits files into the groups that are compiled apart. The first
// group has the user's own files, and is there even if it is empty.
func byBundle(files []File) []fileGroup {
	groups := []fileGroup{{}}
	for _, f := range files {
		i := slices.IndexFunc(groups, func(g fileGroup) bool { return g.bundle == f.Bundle })
		if i < 0 {
			i = len(groups)
			groups = append(groups, fileGroup{bundle: f.Bundle, managed: f.Managed})
		}
		groups[i].files = append(groups[i].files, f)
	}
	return groups
}

type fileGroup struct {
	bundle  string
	managed bool
	files   []File
}

func (f File) isTest() bool { return strings.HasSuffix(strings.ToLower(f.Path), "_test.rego") }

func (f File) at(line int) *ast.Location { return &ast.Location{File: f.Path, Row: line} }

func (f File) text() ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), f.Source)
	if err != nil {
		return nil, problem(f.at(lineAt(text, len(text))), "save it as UTF-8", "the file is not valid UTF-8")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, f.emptyError()
	}
	return []byte(lineEnds.Replace(string(text))), nil
}

// OPA ends a comment only at a line feed, so one that ends in a lone CR would swallow the rules after it.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (f File) emptyError() error {
	return problem(f.at(1), "restore its content, or remove the file", "the file is empty")
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

// A source is one group of files, parsed, with the built-in modules that its rules may call.
type source struct {
	fileGroup
	builtin, user []*ast.Module
	data          map[string]any
}

// parse leaves out the built-in modules that without names.
func (g fileGroup) parse(without ...string) (*source, error) {
	builtin, err := builtinFiles(without...)
	if err != nil {
		return nil, err
	}
	src := &source{fileGroup: g, data: map[string]any{}}
	src.builtin, err = parseModules(builtin, false)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, f := range g.files {
		switch extension(f) {
		case ".rego":
			if seen[f.Path] || strings.HasPrefix(f.Path, builtinPrefix) {
				return nil, problem(f.at(1), "give each module its own path", "another module has this path")
			}
			seen[f.Path] = true
		case ".json", ".yaml", ".yml":
			if err := addData(src.data, f); err != nil {
				return nil, err
			}
		default:
			return nil, problem(f.at(1), "a policy file's name ends in .rego, .json, .yaml or .yml", "unknown kind of policy file")
		}
	}
	src.user, err = parseModules(g.files, false)
	if err != nil {
		return nil, err
	}
	return src, nil
}

func extension(f File) string { return strings.ToLower(filepath.Ext(f.Path)) }

func builtinFiles(without ...string) ([]File, error) {
	names, err := fs.Glob(rego.Builtin(), "builtin/*.rego")
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(without, filepath.Base(name)) })
	files := make([]File, len(names))
	for i, name := range names {
		files[i].Path = builtinPrefix + name
		files[i].Source, err = fs.ReadFile(rego.Builtin(), name)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// parseModules parses either the test modules among files or the other ones.
func parseModules(files []File, tests bool) ([]*ast.Module, error) {
	var modules []*ast.Module
	for _, f := range files {
		if extension(f) != ".rego" || f.isTest() != tests {
			continue
		}
		m, err := parseModule(f)
		if err != nil {
			return nil, err
		}
		modules = append(modules, m)
	}
	return modules, nil
}

func parseModule(f File) (*ast.Module, error) {
	text, err := f.text()
	if err != nil {
		return nil, err
	}
	m, err := ast.ParseModuleWithOpts(f.Path, string(text), ast.ParserOptions{RegoVersion: ast.RegoV1, Capabilities: capabilities()})
	if err == nil {
		return m, nil
	}
	hint := "fix the Rego syntax; a module starts with a line such as `package mantlet.call`"
	if _, v0 := ast.ParseModuleWithOpts(f.Path, string(text), ast.ParserOptions{RegoVersion: ast.RegoV0}); v0 == nil {
		hint = "this is Rego v0; write `deny contains reason if { ... }`, or convert the file with `opa fmt --v0-v1 --write`"
	}
	return nil, parseError(f, err, hint)
}
