package sanitize

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// secretDataKey stands for the key of any value in the data of a Kubernetes Secret. No key in JSON is this, since it is not UTF-8.
const secretDataKey = "\xffdata"

var (
	secretKind = lazyregexp.New(`kind"?: *["']?Secret(List)?\b`)
	// yamlLine fits a line's margin, its indentation, and the dash of an item.
	yamlLine = lazyregexp.New(`^` + lineMargin + `( *)(- +)?`)
)

// kubernetesSecrets masks the data of all Secrets in the text, once the cue at at shows that it has one.
func (f *search) kubernetesSecrets(at int) int {
	s := f.text
	if at == 0 || s[at-1] != 'S' || !strings.Contains(s[max(0, at-len(`kind": "S`)):at], "kind") ||
		!secretKind().MatchString(s[max(0, at-leadIn):min(len(s), at+len("ecretList "))]) {
		return at
	}
	for _, value := range append(secretsInJSON(s), secretsInYAML(s)...) {
		f.secretValue(value.start, value.end)
	}
	return len(s)
}

func (f *search) secretValue(start, end int) {
	if value := f.text[start:end]; len(value) > maxPassword || strings.Contains(value, "\n") || !standsIn(value) {
		f.add(start, end, kindKubernetes, shaped)
	}
}

type extent struct{ start, end int }

// A manifest is an object that may turn out to be a Secret. kubectl writes the kind after the data.
type manifest struct {
	kind string
	data []extent // of its own data
	// listed is the data of the objects in it that have no kind, as the items of a SecretList.
	listed []extent
}

// finish returns the secret values of m, which is a part of parent.
func (m *manifest) finish(parent *manifest) []extent {
	switch m.kind {
	case "Secret":
		return m.data
	case "SecretList":
		return m.listed
	case "":
		parent.listed = append(parent.listed, m.data...)
	}
	return nil
}

func isDataKey(key string) bool { return key == "data" || key == "stringData" }

// namesSecretKind reports whether a string in s ends as the kind of a Secret does. It reads every text, and so reads it once.
func namesSecretKind(s string) bool {
	for {
		_, rest, found := strings.Cut(s, "Secret")
		if !found || strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, `List"`) {
			return found
		}
		s = rest
	}
}

// secretsInJSON returns, in order, the insides of the strings that are a Secret's data. Other text may surround the JSON.
func secretsInJSON(s string) (values []extent) {
	if !namesSecretKind(s) {
		return nil
	}
	type object struct {
		manifest
		key string // of the member being read
	}
	open := make([]object, 2) // Two stand for what is outside, so that each object has a parent.
	for at := 0; at <= len(s); at++ {
		// The end of a text that was cut off closes all.
		for len(open) > 2 && (at == len(s) || s[at] == '}') {
			last := len(open) - 1
			values = append(values, open[last].finish(&open[last-1].manifest)...)
			open = open[:last]
			if at < len(s) {
				break
			}
		}
		if at < len(s) && s[at] == '{' && len(open) < maxPassword {
			open = append(open, object{})
		}
		if at == len(s) || s[at] != '"' {
			continue
		}
		start := at + 1
		for at = start; at < len(s) && s[at] != '"' && s[at] != '\n'; at++ {
			if s[at] == '\\' && at+1 < len(s) {
				at++
			}
		}
		switch inner, outer := &open[len(open)-1], &open[len(open)-2]; {
		case at < len(s) && strings.HasPrefix(s[skipBlanks(s, at+1):], ":"):
			inner.key = s[start:at]
		case isDataKey(outer.key):
			outer.data = append(outer.data, extent{start, at})
		case inner.key == "kind":
			inner.kind = s[start:at]
		}
		at = min(at, len(s)-1)
	}
	slices.SortFunc(values, func(a, b extent) int { return a.start - b.start })
	return values
}

// secretsInYAML returns the values that are a Secret's data, those of several lines a line at a time.
func secretsInYAML(s string) (values []extent) {
	type mapping struct {
		manifest
		indent int
		key    string // of the entry being read
	}
	open := []mapping{{indent: -1}}
	closeFrom := func(indent int) {
		for last := len(open) - 1; open[last].indent >= indent; last-- {
			values = append(values, open[last].finish(&open[last-1].manifest)...)
			open = open[:last]
		}
	}
	isDiff, end := strings.HasPrefix(s, "+") || strings.Contains(s, "\n+"), 0
	for line := range strings.Lines(s) {
		lineStart := end
		end += len(line)
		lead := yamlLine().FindStringSubmatchIndex(line[:min(len(line), lookBack)])
		indent, isItem := lead[1]-lead[2], lead[4] >= 0
		hasMark := lead[2] > 0 && strings.IndexByte("-+<>", line[lead[2]-1]) >= 0
		switch {
		case isDiff && hasMark:
			indent++ // A diff's other lines have a blank in the mark's place.
		case hasMark && indent > 0 && line[lead[2]-1] == '-' && (lead[2] == 1 || classes[line[lead[2]-2]]&isDigit == 0):
			indent, isItem = indent+1, true
		}
		text := strings.TrimRight(line[lead[1]:], " \t\r\n")
		if text == "" || text[0] == '#' {
			continue
		}
		if text == "--" || text == "---" {
			closeFrom(0)
			continue
		}
		closeFrom(indent + 1)
		if isItem {
			closeFrom(indent)
		}
		key, value, isEntry := strings.Cut(text+" ", ": ")
		value = strings.TrimSpace(withoutComment(value))
		at, last := lineStart+lead[1], len(open)-1
		if last > 0 && isDataKey(open[last-1].key) && indent > open[last].indent {
			open[last-1].data = append(open[last-1].data, extent{at, at + len(text)})
			continue
		}
		if !isEntry {
			continue
		}
		if indent > open[last].indent {
			open, last = append(open, mapping{indent: indent}), last+1
		}
		open[last].key = key
		at = skipBlanks(s, min(len(s), at+len(key)+1))
		switch owner := &open[last-1]; {
		case isDataKey(owner.key) && value != "" && value[0] != '|' && value[0] != '>':
			start, end, ok := quoted(s, at)
			if !ok {
				start, end = at, at+len(value)
			}
			owner.data = append(owner.data, extent{start, end})
		case key == "kind":
			open[last].kind = strings.Trim(value, `"'`)
		case isDataKey(key) && strings.HasPrefix(value, "{"):
			for _, match := range flowValue().FindAllStringSubmatchIndex(value, -1) {
				open[last].data = append(open[last].data, extent{at + match[2], at + match[3]})
			}
		}
	}
	closeFrom(0)
	return values
}

var flowValue = lazyregexp.New(`: *["']?([^"',}]+)`)
