package schema

import (
	"slices"
	"strings"
)

// normalize rewrites the mixtures of drafts that servers emit into what they mean.
// It moves no subschema, since references point into them.
func (d *document) normalize() {
	root, _ := d.value.(map[string]any)
	legacy := isDraft(root, "draft-0") || isDraft(root, "2019-09")
	if !legacy && slices.ContainsFunc(d.subschemas, hasTuple) {
		// The last draft in which items may be a list.
		root["$schema"], legacy = "https://json-schema.org/draft/2019-09/schema", true
	}
	for _, obj := range d.subschemas {
		for keyword, value := range obj {
			if value == nil && keyword != "const" {
				delete(obj, keyword)
			}
		}
		// Draft 3 marks the property itself, and draft 4 forbids an empty list.
		if list, _ := obj["required"].([]any); len(list) == 0 {
			delete(obj, "required")
		}
		// Without prefixItems, items would wrongly apply from the first item on.
		if legacy && obj["prefixItems"] != nil && !hasTuple(obj) {
			delete(obj, "items")
		}
		if !isDraft(root, "draft-04") {
			normalizeBound(obj, "exclusiveMinimum", "minimum")
			normalizeBound(obj, "exclusiveMaximum", "maximum")
		}
	}
}

func isDraft(root map[string]any, name string) bool {
	declared, _ := root["$schema"].(string)
	return strings.Contains(declared, name)
}

func hasTuple(obj map[string]any) bool {
	_, ok := obj["items"].([]any)
	return ok
}

func normalizeBound(obj map[string]any, exclusive, inclusive string) {
	if on, ok := obj[exclusive].(bool); ok {
		delete(obj, exclusive)
		if on && obj[inclusive] != nil {
			obj[exclusive] = obj[inclusive]
			delete(obj, inclusive)
		}
	}
}
