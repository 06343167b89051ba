package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/mantlet-mcp/mantlet/internal/config/typo"
)

// problem is one mistake in a config file.
type problem struct {
	file       string
	line       int
	what, hint string
}

func (p problem) Error() string {
	if p.line < 0 {
		return fmt.Sprintf("%s: %s\nhint: %s", p.file, p.what, p.hint)
	}
	return fmt.Sprintf("%s:%d: %s\nhint: %s", p.file, p.line, p.what, p.hint)
}

const (
	// Anchors let a small file stand for a huge one, or an endless one.
	maxAliased    = 200_000
	maxMergeDepth = 16
)

// decoder walks the YAML tree and gathers every problem, where Unmarshal would stop at
// the first and know no fix.
type decoder struct {
	file     string
	problems map[problem]bool // a set, as an anchor's mistake is met at each use
	budget   int              // what may still be visited: a node, or 16 bytes of text, costs one
	stopped  bool

	variables []string // those that overlay has put into the tree
}

func newDecoder(file string, data []byte) *decoder {
	return &decoder{file: file, problems: map[problem]bool{}, budget: 2*len(data) + maxAliased}
}

func (d *decoder) fail(at *yaml.Node, what, hint string) {
	file := d.file
	if at.Line < 0 {
		file = d.variables[-at.Line-1]
	}
	if !d.stopped {
		d.problems[problem{file, at.Line, what, hint}] = true
	}
}

// stop records a last problem: what follows would only be its echo.
func (d *decoder) stop(at *yaml.Node, what, hint string) {
	d.fail(at, what, hint)
	d.stopped = true
}

func (d *decoder) spend(at *yaml.Node) bool {
	d.budget -= 1 + len(at.Content) + len(at.Value)/16
	if d.budget < 0 {
		d.stop(at, "anchors expand to too many values", "use fewer aliases, or patterns in place of long lists")
	}
	return !d.stopped
}

func (d *decoder) err() error {
	var errs []error
	for _, p := range slices.SortedFunc(maps.Keys(d.problems), func(a, b problem) int {
		return cmp.Or(a.line-b.line, strings.Compare(a.what, b.what), strings.Compare(a.hint, b.hint))
	}) {
		errs = append(errs, p)
	}
	return errors.Join(errs...)
}

// entry is a value with the key that messages call it by. The value is never an alias.
type entry struct{ key, value *yaml.Node }

func (e entry) name() string { return e.key.Value }

func (e entry) isNull() bool { return e.value.Kind == yaml.ScalarNode && e.value.Tag == "!!null" }

func (e entry) isQuoted() bool {
	return e.value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

func follow(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// entries returns a mapping's entries in file order, followed by those that << brings in.
func (d *decoder) entries(e entry) []entry { return d.merged(e, 0) }

func (d *decoder) merged(e entry, depth int) []entry {
	if depth > maxMergeDepth {
		d.stop(e.key, fmt.Sprintf("<< is nested more than %d deep, or merges itself", maxMergeDepth), "merge an anchor that is defined outside this mapping")
	}
	if e.isNull() || !d.spend(e.value) {
		return nil
	}
	if e.value.Kind != yaml.MappingNode {
		d.mistyped(e, "a mapping", "write its entries as key: value, indented below it, with a space after each colon")
		return nil
	}
	var own, inherited []entry
	seen := map[string]int{}
	for pair := range slices.Chunk(e.value.Content, 2) {
		child := entry{follow(pair[0]), follow(pair[1])}
		first, repeated := seen[child.name()]
		switch {
		case child.key.Kind != yaml.ScalarNode:
			d.fail(child.key, "a key must be text", "put the value in quotes if it starts with { or [")
			continue
		case repeated:
			d.fail(pair[0], fmt.Sprintf("key %q is already set on line %d", child.name(), first), "keep one of the two, or join them")
			continue
		case child.key.Tag != "!!merge":
			own = append(own, child)
		case child.value.Kind == yaml.SequenceNode && d.spend(child.value):
			for _, source := range child.value.Content {
				inherited = append(inherited, d.merged(entry{child.key, follow(source)}, depth+1)...)
			}
		default:
			inherited = d.merged(child, depth+1)
		}
		seen[child.name()] = pair[0].Line
	}
	for _, child := range inherited {
		if _, set := seen[child.name()]; !set {
			seen[child.name()] = child.key.Line
			own = append(own, child)
		}
	}
	return own
}

// fields maps each key of a mapping to what reads its value.
type fields map[string]func(entry)

// fields reads a mapping with fixed keys and returns those that it had.
func (d *decoder) fields(e entry, known fields) map[string]entry {
	present := map[string]entry{}
	for _, child := range d.entries(e) {
		name := child.name()
		if read := known[name]; read != nil {
			present[name] = child
			read(child)
		} else {
			d.fail(child.key, fmt.Sprintf("unknown key %q", name), suggest(name, slices.Sorted(maps.Keys(known))))
		}
	}
	return present
}

// require fails for each of keys that the mapping e lacked.
func (d *decoder) require(e entry, present map[string]entry, hint string, keys ...string) {
	for _, key := range keys {
		if _, ok := present[key]; !ok && (e.value.Kind == yaml.MappingNode || e.isNull()) {
			d.fail(e.value, fmt.Sprintf("%q needs %q", e.name(), key), hint)
		}
	}
}

func suggest(word string, choices []string) string {
	if best := typo.Nearest(word, choices, min(len(word)/3+1, 3)); best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "use one of " + strings.Join(choices, ", ")
}

func (d *decoder) mistyped(e entry, want, hint string) {
	got := "a single value"
	switch e.value.Kind {
	case yaml.MappingNode:
		got = "a mapping"
	case yaml.SequenceNode:
		got = "a list"
	}
	d.fail(e.value, fmt.Sprintf("%q needs %s, not %s", e.name(), want, got), hint)
}
