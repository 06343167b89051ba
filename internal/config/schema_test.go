package config_test

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/mantlet-mcp/mantlet/internal/config"
)

const schemaFile = "../../config/mantlet.schema.json"

var update = flag.Bool("update", false, "write "+schemaFile+" anew")

func read(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

func TestTheSchemaIsCurrent(t *testing.T) {
	want := generateSchema(t)
	if *update {
		if err := os.WriteFile(schemaFile, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(read(t, schemaFile), want) {
		t.Error("it is stale: run go test ./internal/config -run TestTheSchemaIsCurrent -update")
	}
}

// validator holds YAML to the published file.
func validator(t *testing.T) func([]byte) error {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	return func(text []byte) error {
		var value any
		if err := yaml.Unmarshal(text, &value); err != nil {
			return err
		}
		return compiled.Validate(value)
	}
}

func loads(text []byte) bool {
	_, err := config.Parse("mantlet.yaml", text)
	return err == nil
}

func TestEveryExampleFitsTheSchema(t *testing.T) {
	t.Parallel()
	validate, repository := validator(t), os.DirFS("../..")
	// These divide a page into its code blocks, and a script into its files.
	divider := regexp.MustCompile("(?m)^( *```.*|-- .* --)\r?\n")
	found := map[string]int{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		kind := path.Ext(name)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (name[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		case kind != ".md" && kind != ".yaml" && kind != ".txtar":
			return nil
		}
		for _, text := range divider.Split(string(read(t, "../../"+name)), -1) {
			if loads([]byte(text)) {
				found[kind]++
				if err := validate([]byte(text)); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
		return nil
	})
	if t.Log(found); err != nil || len(found) != 3 {
		t.Error("some kind of file had no config", err)
	}
}

// Each value of a config with every key is written in other ways, one at a time.
func TestTheSchemaAcceptsWhatTheLoaderDoes(t *testing.T) {
	t.Parallel()
	validate, example := validator(t), read(t, "testdata/every-key.yaml")
	for _, key := range regexp.MustCompile(`"(\w+)": \{\s*("type": \[[^]]*\],\s*)?"description": "`).FindAllSubmatch(read(t, schemaFile), -1) {
		if !bytes.Contains(example, append(key[1], ':')) {
			t.Errorf("every-key.yaml lacks %s", key[1])
		}
	}
	var document, others yaml.Node
	if err := yaml.Unmarshal([]byte(`[null, false, Yes, off, 0, 1, "+1", 8192, .5, 1e3, a, "", 1.5 d, 1 H 5 m, 5 kb, [], {}, [1, null]]`), &others); err != nil {
		t.Fatal(err)
	}
	accepted := 0
	try := func() {
		text, err := yaml.Marshal(&document)
		if err == nil && loads(text) {
			accepted++
			err = validate(text)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	var vary func(*yaml.Node)
	vary = func(parent *yaml.Node) {
		children := parent.Content
		for i, n := range children {
			if parent.Kind == yaml.MappingNode && i%2 == 0 {
				parent.Content = slices.Concat(children[:i], children[i+2:])
				try()
				parent.Content = children
				continue
			}
			forms := []*yaml.Node{{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}}
			if n.Kind == yaml.ScalarNode {
				forms = append(forms, &yaml.Node{Kind: n.Kind, Style: yaml.DoubleQuotedStyle, Value: strings.ToUpper(n.Value)})
			} else {
				forms = append(forms, n.Content[0])
			}
			for _, form := range append(forms, others.Content[0].Content...) {
				children[i] = form
				try()
			}
			children[i] = n
			vary(n)
		}
	}
	for one := range bytes.SplitSeq(example, []byte("---\n")) {
		if _, err := config.Parse("mantlet.yaml", one); err != nil || yaml.Unmarshal(one, &document) != nil {
			t.Fatal(err)
		}
		vary(document.Content[0])
	}
	if accepted < 1000 {
		t.Errorf("the loader accepted only %d", accepted)
	}
}

func TestTheSchemaRejectsMistakes(t *testing.T) {
	t.Parallel()
	validate, examples := validator(t), strings.Split(string(read(t, "testdata/every-key.yaml")), "---\n")
	for right, wrong := range map[string]string{
		"version: 1\n": "", "mode: enforce": "mode: enforced", "\nservers:": "\nserver:", "    allow: [a]": "    alow: [a]",
		"    ask: [b]": "    ask: {b: c}", "pin: false": "pin: never", "startup: 1s": "startup: 10", "6MiB": "6 megs",
		"calls: 1": "calls: 0", "preset: fetch": "preset: fetsch", "read_path": "readpath", "[private]": "[secret]",
		"mariadb": "maria", "cooldown": "cool_down", "max: 1.5, ": "", "optional": "optionals", "{value: 1}": "{val: 1}",
	} {
		i := slices.IndexFunc(examples, func(one string) bool { return strings.Contains(one, right) })
		text := []byte(strings.Replace(examples[i], right, wrong, 1))
		if validate([]byte(examples[i])) != nil || validate(text) == nil || loads(text) {
			t.Errorf("%q passes for %q", wrong, right)
		}
	}
}
