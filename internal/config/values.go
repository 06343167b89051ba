package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

const day = 24 * time.Hour

// text returns a scalar as written, so that 8080, 1.10 and no stay what the user typed.
func (d *decoder) text(e entry) (string, bool) {
	switch n := e.value; {
	case !d.spend(n):
	case n.Kind != yaml.ScalarNode:
		d.mistyped(e, "text", "write one value, in quotes if it holds a colon, a brace or a bracket")
	case n.Style&yaml.TaggedStyle != 0 && n.Tag != "!!str":
		d.fail(n, fmt.Sprintf("YAML reads %q as a tag", n.Tag), "put the value in quotes if the ! belongs to it")
	case strings.ContainsRune(n.Value, 0):
		d.fail(n, fmt.Sprintf("%q holds a NUL character", e.name()), "remove it; in single quotes a backslash is plain text")
	default:
		return n.Value, true
	}
	return "", false
}

func (d *decoder) filled(e entry) (string, bool) {
	s, ok := d.text(e)
	if ok && s == "" {
		d.fail(e.value, fmt.Sprintf("%q has an empty value", e.name()), "fill it in or remove it")
		return "", false
	}
	return s, ok
}

// list reads each item with read. A single value is a list of one. The result is nil only
// for a key with no value, since an empty list replaces an inherited one.
func (d *decoder) list(e entry, read func(entry) (string, bool)) []string {
	items := []*yaml.Node{e.value}
	switch {
	case e.isNull() || !d.spend(e.value):
		return nil
	case e.value.Kind == yaml.MappingNode:
		d.mistyped(e, "a list", "write it as [a, b]")
		return nil
	case e.value.Kind == yaml.SequenceNode:
		items = e.value.Content
	}
	out := make([]string, 0, len(items))
	for _, item := range items {
		if s, ok := read(entry{e.key, follow(item)}); ok {
			out = append(out, s)
		}
	}
	return out
}

// items returns the members of a list of mappings. A single mapping is a list of one.
func (d *decoder) items(e entry) []entry {
	switch {
	case e.isNull() || !d.spend(e.value):
		return nil
	case e.value.Kind != yaml.SequenceNode:
		return []entry{e}
	}
	items := make([]entry, len(e.value.Content))
	for i, item := range e.value.Content {
		items[i] = entry{e.key, follow(item)}
	}
	return items
}

// strictItems is items where only a list will do.
func (d *decoder) strictItems(e entry, hint string) []entry {
	if !e.isNull() && e.value.Kind != yaml.SequenceNode {
		d.mistyped(e, "a list", hint)
		return nil
	}
	return d.items(e)
}

// words splits a list's items further, since providers print scopes with spaces or commas between. It is nil only as list is.
func (d *decoder) words(e entry) []string {
	items := d.list(e, d.filled)
	return append(items[:0:0], strings.Fields(strings.ReplaceAll(strings.Join(items, " "), ",", " "))...)
}

func (d *decoder) paths(e entry, read func(entry) (string, bool)) []string {
	if e.isNull() && e.value.Value == "~" {
		d.fail(e.value, "YAML reads a bare ~ as no value", `write "~" in quotes for the home folder, or remove the key`)
	}
	return d.list(e, read)
}

// path refuses a variable, which would be taken for a folder of that name and never match.
func (d *decoder) path(e entry) (string, bool) {
	s, ok := d.filled(e)
	if strings.Contains(s, "${") {
		d.fail(e.value, fmt.Sprintf("variables are not expanded in the path %q", s), "write the path out; ~ is the home folder")
		return "", false
	}
	return s, ok
}

func (d *decoder) choice(e entry, choices ...string) (string, bool) {
	s, ok := d.text(e)
	if ok && !slices.Contains(choices, strings.ToLower(s)) {
		d.fail(e.value, fmt.Sprintf("%q cannot be %q", e.name(), s), suggest(s, choices))
		return "", false
	}
	return strings.ToLower(s), ok
}

// scalar reads a value with parse, and says what was wanted when parse refuses it.
func scalar[T any](d *decoder, e entry, hint string, parse func(string) (T, bool)) (value T) {
	s, ok := d.text(e)
	if !ok {
		return value
	}
	value, ok = parse(strings.ToLower(s))
	if !ok {
		d.fail(e.value, fmt.Sprintf("%q cannot be %q", e.name(), s), hint)
	}
	return value
}

func (d *decoder) boolean(e entry) bool {
	return scalar(d, e, "write true or false", func(s string) (bool, bool) {
		yes := s == "true" || s == "yes" || s == "on"
		return yes, yes || s == "false" || s == "no" || s == "off"
	})
}

func (d *decoder) count(e entry) int {
	return scalar(d, e, "write a whole number, 1 or more", func(s string) (int, bool) {
		n, err := strconv.Atoi(s)
		return n, err == nil && n > 0
	})
}

func (d *decoder) hostPort(e entry) string {
	return scalar(d, e, listenHint, func(s string) (string, bool) { return s, isHostPort(s) })
}

func (d *decoder) duration(e entry) time.Duration {
	return scalar(d, e, "write a time above zero with its unit, such as 500ms, 120s, 10m or 2h", parseDuration)
}

func (d *decoder) retention(e entry) time.Duration {
	return scalar(d, e, "write a time above zero with its unit, such as 12h or 90d, or forever", func(s string) (time.Duration, bool) {
		if s == "forever" {
			return 0, true
		}
		return parseDuration(s)
	})
}

var quantity = lazyregexp.New(`^(\d+(?:\.\d+)?) ?([a-z]*)$`)

func parseDuration(s string) (time.Duration, bool) {
	if m := quantity().FindStringSubmatch(s); m != nil && m[2] == "d" {
		days, err := strconv.ParseFloat(m[1], 64)
		t := time.Duration(days * float64(day))
		return t, err == nil && days < 100_000 && t > 0
	}
	t, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
	return t, err == nil && t > 0
}

var sizeUnits = map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}

func (d *decoder) size(e entry, mostGiB int64) int64 {
	hint := fmt.Sprintf("write a size from 4KiB to %dGiB, such as 6MiB, 500KB or a number of bytes", mostGiB)
	return scalar(d, e, hint, func(s string) (int64, bool) {
		m := quantity().FindStringSubmatch(s)
		if m == nil {
			return 0, false
		}
		n, err := strconv.ParseFloat(m[1], 64)
		n *= sizeUnits[m[2]]
		return int64(n), err == nil && n >= 4<<10 && n <= float64(mostGiB<<30)
	})
}

func (d *decoder) oneFile(e entry, base string) string {
	path, ok := d.path(e)
	if !ok {
		return ""
	}
	path, err := absolute(base, path)
	if err != nil {
		d.fail(e.value, "cannot resolve ~: "+err.Error(), "write the path out")
	}
	return path
}
