package schema

import (
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// location is the schema's own address, which nothing ever fetches.
const location = "mantlet://tool/schema"

// node is what the case check needs of one subschema. It is read leniently,
// because that check must work on a schema that does not compile.
type node struct {
	names      map[string]*node  // declared properties; nil for one with no subschema
	folded     map[string]string // a declared name by its fold
	properties map[string]any    // the "properties" keyword
	patterned  []patterned
	otherKeys  *node
	tuple      []*node
	otherItems *node
	also       []*node // apply to the same value
}

type patterned struct {
	pattern *pattern
	node    *node
}

func (n *node) declare(name string) {
	if n.names == nil {
		n.names, n.folded = map[string]*node{}, map[string]string{}
	}
	if _, ok := n.names[name]; !ok {
		n.names[name] = nil
	}
	key := fold(name)
	if other, ok := n.folded[key]; !ok || name < other {
		n.folded[key] = name
	}
}

// document is a parsed schema.
type document struct {
	value      any
	root       *node
	subschemas []map[string]any
	patterns   patterns

	nodes      map[uintptr]*node // by the identity of the subschema's map
	named      map[string]any    // by $id, and by $id#anchor
	references []reference
}

type reference struct {
	from   *node
	target *url.URL
}

func newDocument(value any) *document {
	d := &document{value: value, nodes: map[uintptr]*node{}, named: map[string]any{location: value}}
	base, _ := url.Parse(location)
	d.root = d.read(value, base)
	// Reading a target can add references.
	for i := 0; i < len(d.references); i++ {
		ref := d.references[i]
		ref.from.also = appendNode(ref.from.also, d.read(d.resolve(ref.target), ref.target))
	}
	d.nodes, d.references = nil, nil
	return d
}

func (d *document) read(value any, base *url.URL) *node {
	obj, ok := value.(map[string]any)
	if !ok {
		return nil
	}
	identity := reflect.ValueOf(obj).Pointer()
	if n, ok := d.nodes[identity]; ok {
		return n
	}
	n := &node{}
	d.nodes[identity] = n
	d.subschemas = append(d.subschemas, obj)
	base = d.name(obj, base)

	d.readObject(n, obj, base)
	n.tuple = d.readAll(first(obj, "prefixItems", "items"), base)
	if _, tuple := obj["items"].([]any); tuple {
		n.otherItems = d.read(obj["additionalItems"], base)
	} else {
		n.otherItems = d.read(first(obj, "items", "unevaluatedItems"), base)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		n.also = append(n.also, d.readAll(obj[keyword], base)...)
	}
	for _, keyword := range []string{"if", "then", "else"} {
		n.also = append(n.also, d.read(obj[keyword], base))
	}
	for _, keyword := range []string{"$ref", "$dynamicRef", "$recursiveRef"} {
		if target := join(base, obj[keyword]); target != nil {
			d.references = append(d.references, reference{n, target})
		}
	}
	n.also = slices.DeleteFunc(n.also, func(n *node) bool { return n == nil })

	// These declare nothing here, but may hold anchors, patterns or things to normalize.
	for _, keyword := range []string{"not", "contains", "propertyNames", "unevaluatedProperties", "unevaluatedItems"} {
		d.read(obj[keyword], base)
	}
	for _, keyword := range []string{"$defs", "definitions"} {
		defs, _ := obj[keyword].(map[string]any)
		for _, name := range sortedKeys(defs) {
			d.read(defs[name], base)
		}
	}
	if source, ok := obj["pattern"].(string); ok {
		d.patterns.add(source)
	}
	return n
}

func (d *document) readObject(n *node, obj map[string]any, base *url.URL) {
	declareAll := func(value any) {
		list, _ := value.([]any)
		for _, item := range list {
			if name, ok := item.(string); ok {
				n.declare(name)
			}
		}
	}
	declareAll(obj["required"])
	properties, _ := obj["properties"].(map[string]any)
	// A reference can make this map a subschema, which normalize changes during a case check.
	n.properties = maps.Clone(properties)
	for _, name := range sortedKeys(n.properties) {
		n.declare(name)
		n.names[name] = d.read(n.properties[name], base)
	}
	byPattern, _ := obj["patternProperties"].(map[string]any)
	for _, source := range sortedKeys(byPattern) {
		n.patterned = append(n.patterned, patterned{d.patterns.add(source), d.read(byPattern[source], base)})
	}
	n.otherKeys = d.read(first(obj, "additionalProperties", "unevaluatedProperties"), base)
	for _, keyword := range []string{"dependentSchemas", "dependentRequired", "dependencies"} {
		dependents, _ := obj[keyword].(map[string]any)
		for _, name := range sortedKeys(dependents) {
			n.declare(name)
			declareAll(dependents[name])
			n.also = append(n.also, d.read(dependents[name], base))
		}
	}
}

func (d *document) readAll(value any, base *url.URL) []*node {
	list, _ := value.([]any)
	var nodes []*node
	for _, item := range list {
		nodes = append(nodes, d.read(item, base))
	}
	return nodes
}

// name records the addresses that a subschema gives itself, and returns the
// base of the references in it.
func (d *document) name(obj map[string]any, base *url.URL) *url.URL {
	record := func(u *url.URL) {
		if key := resource(u) + anchorOf(u); d.named[key] == nil {
			d.named[key] = obj
		}
	}
	id := obj["$id"]
	if root, _ := d.value.(map[string]any); isDraft(root, "draft-04") {
		id = obj["id"]
	}
	if u := join(base, id); u != nil {
		base = u
		record(u)
	}
	for _, keyword := range []string{"$anchor", "$dynamicAnchor"} {
		if anchor, ok := obj[keyword].(string); ok {
			if u := join(base, "#"+anchor); u != nil {
				record(u)
			}
		}
	}
	return base
}

// resolve returns what an address names in this document, or nil.
func (d *document) resolve(u *url.URL) any {
	value := d.named[resource(u)+anchorOf(u)]
	pointer, ok := strings.CutPrefix(u.Fragment, "/")
	if !ok {
		return value
	}
	for token := range strings.SplitSeq(pointer, "/") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")]
		case []any:
			i, err := strconv.Atoi(token)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			value = parent[i]
		default:
			return nil
		}
	}
	return value
}

func join(base *url.URL, ref any) *url.URL {
	s, ok := ref.(string)
	if !ok {
		return nil
	}
	u, err := base.Parse(s)
	if err != nil || len(resource(u)) > maxLocation {
		return nil
	}
	// Parse keeps the base's fragment when the reference has an empty one.
	if _, fragment, _ := strings.Cut(s, "#"); fragment == "" {
		u.Fragment = ""
	}
	return u
}

func resource(u *url.URL) string {
	bare := *u
	bare.Fragment = ""
	return bare.String()
}

func anchorOf(u *url.URL) string {
	if u.Fragment == "" || u.Fragment[0] == '/' {
		return ""
	}
	return "#" + u.Fragment
}

func first(obj map[string]any, keyword, otherwise string) any {
	if value := obj[keyword]; value != nil {
		return value
	}
	return obj[otherwise]
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}
