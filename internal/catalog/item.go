package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/pinfile"
	"github.com/mantlet-mcp/mantlet/internal/schema"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// An Item is one tool, prompt, resource or template, as its server defines it.
type Item struct {
	Kind        *Kind
	Name        string // the server's own name for it, or its URI
	Definition  wire.Object
	List        *List // that it came in, if any
	Annotations map[string]any
	Schema      *schema.Schema    // of a tool or prompt
	Properties  wire.Object       // the schema of each of a tool's arguments
	Defaults    map[string]string // of each of a tool's arguments: "" unless it is a string
	Digest      func() string     // the [pinfile.Digest] of the definition, if there is one

	pattern func() *regexp.Regexp // of a template; nil if it does not parse
}

// An Entry is an item with the server that it comes from.
type Entry struct {
	Server *Server
	*Item
}

// Exposed is what a client calls the item.
func (e Entry) Exposed() string {
	if e.Kind.Prefixed {
		return e.Server.Prefix + e.Name
	}
	return e.Name
}

// ExposedDefinition is the definition under that name.
func (e Entry) ExposedDefinition() wire.Object {
	if !e.Kind.Prefixed || e.Server.Prefix == "" {
		return e.Definition
	}
	return e.Definition.With("name", wire.Prefix(e.Server.Prefix, e.Definition.Get("name")))
}

// Settings are the config's for a tool, and for anything else its server's.
func (e Entry) Settings() config.ToolSettings {
	if e.Kind == Tools {
		return e.Server.Tool(e.Name)
	}
	return e.Server.Tool("")
}

// Unsupported says why Mantlet cannot offer it, or returns "". A task's result would be fetched later, past every guard.
func (c *Catalog) Unsupported(ctx context.Context, it *Item) string {
	if it.Definition.Object("execution").Text("taskSupport") == "required" && c.Does(ctx, "withhold task tools") {
		return "it runs only as a task, and Mantlet offers no tasks"
	}
	return ""
}

func (it *Item) same(other *Item) bool {
	return bytes.Equal(it.Definition.Raw(), other.Definition.Raw())
}

// shapes gives the JSON type of the members that clients decode strictly. Codex
// drops a whole server over one tool that gets them wrong.
var shapes = map[string]jsontext.Kind{
	"name": '"', "title": '"', "description": '"', "mimeType": '"',
	"annotations": '{', "outputSchema": '{', "_meta": '{', "icons": '[',
}

var hintShapes = map[string]jsontext.Kind{
	"title": '"', "readOnlyHint": 't', "destructiveHint": 't', "idempotentHint": 't', "openWorldHint": 't',
}

// NewItem returns an error for a malformed item. remote says that calls to it carry HTTP headers.
func NewItem(k *Kind, raw wire.Raw, remote bool) (*Item, error) {
	def := wire.AsObject(raw)
	it := &Item{Kind: k, Name: def.Text(k.key), Definition: def}
	if it.Name == "" {
		return nil, fmt.Errorf("it has no %q", k.key)
	}
	annotations := def.Object("annotations")
	err := errors.Join(def.CheckCase(k.key, "inputSchema", "annotations", "arguments"), checkShapes(def, shapes), checkShapes(annotations, hintShapes))
	if err != nil {
		return nil, err
	}
	it.Annotations, err = wire.Decode(def.Get("annotations"))
	if err != nil {
		return nil, err
	}
	it.Digest = sync.OnceValue(func() string { return pinfile.Digest(raw) })
	switch k {
	case Tools:
		it.Properties = def.Object("inputSchema").Object("properties")
		it.Defaults = stringDefaults(it.Properties)
		it.Schema, err = schema.New(def.Get("inputSchema")), checkInputSchema(def.Object("inputSchema"), remote)
	case Prompts:
		var names []string
		for _, argument := range wire.Elements(def.Get("arguments")) {
			names = append(names, wire.AsObject(argument).Text("name"))
		}
		it.Schema, err = schema.Names(names), checkShapes(def, map[string]jsontext.Kind{"arguments": '['})
	case Templates:
		it.pattern = sync.OnceValue(func() *regexp.Regexp {
			if template, err := uritemplate.New(it.Name); err == nil {
				return template.Regexp()
			}
			return nil
		})
	}
	return it, errors.Join(err, schema.CheckNumbers(it.Annotations))
}

func checkShapes(o wire.Object, want map[string]jsontext.Kind) error {
	for name, value := range o.All() {
		got := value.Kind()
		if got == 'f' {
			got = 't'
		}
		if shape, known := want[name]; known && got != shape && got != 'n' {
			return fmt.Errorf("its %q has the wrong type", name)
		}
	}
	return nil
}

func checkInputSchema(input wire.Object, remote bool) error {
	if !input.Present() || input.Get("type").Kind() == '"' && input.Text("type") != "object" {
		return errors.New(`its "inputSchema" is not the schema of an object`)
	}
	if tool := wire.HeaderTool(input.Raw()); tool != nil && remote {
		return mcp.ValidateParamHeaderAnnotations(tool)
	}
	return nil
}

// expands reports whether a template stands for uri.
func (it *Item) expands(uri string) bool {
	return it.Name == uri || it.pattern() != nil && it.pattern().MatchString(uri)
}

func stringDefaults(properties wire.Object) map[string]string {
	defaults := map[string]string{}
	for name, property := range properties.All() {
		defaults[name] = wire.AsObject(property).Text("default")
	}
	return defaults
}
