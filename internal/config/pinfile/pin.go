// Package pinfile says what of a definition is held fixed, which server a pin
// belongs to, and how pins read in a file and in a diff.
package pinfile

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// The kinds of thing that are pinned.
const (
	Tool         = "tool"
	Prompt       = "prompt"
	Instructions = "instructions"
)

// textMembers are what a model reads of a definition, in the order that a person reads them.
var textMembers = []string{"name", "title", "description", "annotations", "arguments", "inputSchema", "outputSchema", Instructions}

const meta = "_meta"

// textRank returns a member's place in textMembers, or -1. Go clients read "Description" as "description".
func textRank(name string) int {
	return slices.IndexFunc(textMembers, func(member string) bool { return strings.EqualFold(name, member) })
}

// textOf returns the text members of a definition, the same whatever their order and escapes.
func textOf(definition wire.Raw) wire.Raw {
	sorted, text := wire.AsObject(wire.Canonical(definition)), wire.Empty
	for _, member := range textMembers {
		for name, value := range sorted.All() {
			if strings.EqualFold(name, member) && !wire.IsNull(value) {
				text = text.With(name, value)
			}
		}
	}
	return slices.Clone(text.Raw())
}

// formOf is textOf, followed by all other members.
func formOf(definition wire.Raw) wire.Raw {
	form := wire.AsObject(textOf(definition))
	for name, value := range wire.AsObject(wire.Canonical(definition)).All() {
		if textRank(name) < 0 && !wire.IsNull(value) {
			form = form.With(name, value)
		}
	}
	return form.Raw()
}

// valueOf returns a member for comparing, and nil if it says nothing.
func valueOf(definition wire.Object, name string) wire.Raw {
	value := definition.Get(name)
	if wire.IsNull(value) || name == meta && value.Kind() == '{' && wire.AsObject(value).Len() == 0 {
		return nil
	}
	return wire.Canonical(value)
}

// Digest identifies the text members of a definition. The others are compared with the stored definition itself.
func Digest(definition wire.Raw) string { return wire.Digest(textOf(definition)) }

// OfInstructions returns a server's instructions as a definition, which has no name.
func OfInstructions(text string) wire.Raw {
	return wire.Empty.With(Instructions, wire.Quote(text)).Raw()
}

// InstructionsOf undoes OfInstructions.
func InstructionsOf(definition wire.Raw) string { return wire.AsObject(definition).Text(Instructions) }
