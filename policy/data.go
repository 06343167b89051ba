package policy

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"
	"go.yaml.in/yaml/v3"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// addData merges a data file into root.
func addData(root map[string]any, f File) error {
	value, err := decodeData(f)
	if err != nil {
		return err
	}
	if f.DataPath != "" {
		for _, key := range slices.Backward(strings.Split(f.DataPath, "/")) {
			value = map[string]any{key: value}
		}
	}
	object, ok := value.(map[string]any)
	if !ok {
		return problem(f.at(1), "put the value under a key, or the file in a subfolder", "data at the top must be an object")
	}
	if ref := reservedIn(object); ref != nil {
		return problem(f.at(1), "keep data under a name of your own, such as data.teams", "%v is reserved for rules", ref)
	}
	if ref := merge(root, object, ast.DefaultRootRef); ref != nil {
		return problem(f.at(1), "keep it in one file", "%v is also set by another data file", ref)
	}
	return nil
}

func decodeData(f File) (any, error) {
	text, err := f.text()
	if err != nil {
		return nil, err
	}
	if line, err := checkSyntax(text, extension(f) == ".json"); err != nil {
		return nil, problem(f.at(line), "fix the file's syntax", "%v", err)
	}
	var value any
	if err := util.Unmarshal(text, &value); err != nil {
		return nil, problem(f.at(1), "data holds only what JSON can", "%v", err)
	}
	if value == nil {
		return nil, f.emptyError()
	}
	if _, err := ast.InterfaceToValue(value); err != nil {
		return nil, problem(f.at(1), "write the value as a string", "%v", err)
	}
	return value, nil
}

var yamlLine = lazyregexp.New(`line (\d+): (.*)`)

// checkSyntax is stricter than OPA's decoder, which lets a repeated key
// silently replace the first and does not say where an error is.
func checkSyntax(text []byte, isJSON bool) (line int, err error) {
	if isJSON {
		err = json.Unmarshal(text, new(jsontext.Value))
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return lineAt(text, int(syntax.ByteOffset)), syntax.Err
		}
		return 1, err
	}
	line, err = checkYAML(text)
	if err == nil || line > 0 {
		return line, err
	}
	if match := yamlLine().FindStringSubmatch(err.Error()); match != nil {
		line, _ = strconv.Atoi(match[1])
		return line, errors.New(match[2])
	}
	return 1, err
}

// checkYAML also refuses content in a later document, which OPA's decoder would drop.
func checkYAML(text []byte) (line int, err error) {
	stream := yaml.NewDecoder(bytes.NewReader(text))
	err = stream.Decode(new(any))
	for err == nil {
		var later yaml.Node
		err = stream.Decode(&later)
		if err == nil && len(later.Content) > 0 && later.Content[0].Tag != "!!null" {
			return later.Line, errors.New("a second YAML document starts here")
		}
	}
	if errors.Is(err, io.EOF) {
		return 0, nil
	}
	return 0, err
}

func reservedIn(data map[string]any) ast.Ref {
	value, ok := data["mantlet"]
	if !ok {
		return nil
	}
	object, ok := value.(map[string]any)
	if !ok {
		return mantletRoot
	}
	for _, name := range []string{"builtin", "call", "list", "result"} {
		if _, ok := object[name]; ok {
			return child(mantletRoot, name)
		}
	}
	return nil
}

// merge adds from to into, and returns the first place that both set.
func merge(into, from map[string]any, at ast.Ref) ast.Ref {
	for _, key := range slices.Sorted(maps.Keys(from)) {
		old, taken := into[key]
		if !taken {
			into[key] = from[key]
			continue
		}
		a, aIsObject := old.(map[string]any)
		b, bIsObject := from[key].(map[string]any)
		if !aIsObject || !bIsObject {
			return child(at, key)
		}
		if ref := merge(a, b, child(at, key)); ref != nil {
			return ref
		}
	}
	return nil
}

// checkDataRefs refuses a reference to something that is neither a rule nor in
// a data file: it would be undefined on every call.
func checkDataRefs(modules []*ast.Module, rules *ast.TreeNode, data map[string]any) error {
	var supplied []ast.Ref
	for _, m := range modules {
		ast.WalkWiths(m, func(w *ast.With) bool {
			if ref, ok := w.Target.Value.(ast.Ref); ok {
				supplied = append(supplied, ref)
			}
			return false
		})
	}
	var err error
	for _, m := range modules {
		for _, rule := range m.Rules {
			eachRef(rule, func(ref ast.Ref, at *ast.Location) {
				if err != nil || !ref.HasPrefix(ast.DefaultRootRef) {
					return
				}
				i, known := firstMissing(ref, rules.Child(ast.DefaultRootDocument.Value), data)
				if i == 0 || slices.ContainsFunc(supplied, func(s ast.Ref) bool { return ref.HasPrefix(s) || s.HasPrefix(ref) }) {
					return
				}
				key, _ := keyAt(ref, i)
				hint := suggest(key, known) + "data comes from rules, and from data.json or data.yaml in a policy folder"
				err = problem(at, hint, "%v does not exist", ref[:i+1])
			})
		}
	}
	return err
}

// firstMissing returns the index of the first key of ref that does not exist,
// or 0, and the keys that do exist there.
func firstMissing(ref ast.Ref, node *ast.TreeNode, data any) (int, []string) {
	for i := 1; ; i++ {
		key, ok := keyAt(ref, i)
		// What lies within a rule's value is the type checker's to judge.
		if !ok || node != nil && len(node.Values) > 0 {
			return 0, nil
		}
		object, _ := data.(map[string]any)
		value, inData := object[key]
		var next *ast.TreeNode
		if node != nil {
			next = node.Child(ref[i].Value)
		}
		if next == nil && !inData {
			known := slices.Sorted(maps.Keys(object))
			if node != nil {
				known = append(known, stringValues(node.Sorted)...)
			}
			return i, known
		}
		node, data = next, value
	}
}
