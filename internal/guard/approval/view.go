package approval

import (
	"fmt"
	"unicode/utf8"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// Bounds in characters, and in items of one list.
const (
	shortText = 200
	longText  = 1000
	valueText = 600
	mostItems = 40
	// sqlText is room for a whole migration.
	sqlText = 16_000
)

// A View is a Prompt in which every text is one line with nothing invisible in it.
type View struct {
	Principal string         `json:"principal"`
	Server    string         `json:"server"`
	Kind      string         `json:"kind"`
	Name      string         `json:"name"`
	Reasons   List[string]   `json:"reasons"`
	Taint     []Source       `json:"taint"`
	Paths     List[Path]     `json:"paths"` // quoted
	Arguments List[Argument] `json:"arguments"`
	// Shortened says that something is left out.
	Shortened bool `json:"shortened"`

	whole bool
	// room is how much of an argument is shown.
	room int
}

// A List is the items that fit, and a count of the others.
type List[T any] struct {
	Items []T `json:"items"`
	More  int `json:"more"`
}

// An Argument has its value as JSON.
type Argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Language is "sql", "command" or empty.
	Language string `json:"language,omitempty"`
}

// View returns the prompt at a length that a person will read, or else whole.
func (p *Prompt) View(whole bool) *View {
	v := &View{Kind: p.Kind, whole: whole, room: valueText}
	if p.HasSQL {
		v.room = sqlText
	}
	v.Principal, v.Server, v.Name = v.fit(p.Principal, shortText), v.fit(p.Server, shortText), v.fit(p.Name, shortText)
	v.Reasons = list(v, p.Reasons, func(reason string) string { return v.fit(reason, longText) })
	for _, s := range p.Taint {
		v.Taint = append(v.Taint, Source{Label: s.Label, Server: v.fit(s.Server, shortText), Name: v.fit(s.Name, shortText), Ref: s.Ref})
	}
	v.Paths = list(v, p.Paths, func(path Path) Path {
		path.Apparent, path.Real = v.fit(quote(path.Apparent), longText), v.fit(quote(path.Real), longText)
		return path
	})
	var arguments []Argument
	for name, value := range wire.AsObject(wire.Raw(p.Arguments)).All() {
		arguments = append(arguments, Argument{name, string(value), p.Languages[name]})
	}
	v.Arguments = list(v, arguments, v.argument)
	return v
}

func list[T any](v *View, items []T, show func(T) T) (l List[T]) {
	if !v.whole && len(items) > mostItems {
		items, l.More, v.Shortened = items[:mostItems], len(items)-mostItems, true
	}
	for _, item := range items {
		l.Items = append(l.Items, show(item))
	}
	return l
}

// padding is enough blanks to wrap a line, after which text can pose as the next one.
// U+2800 is a blank that Unicode does not count as a space.
var padding = lazyregexp.New(`[\p{Zs}\x{2800}]{17,}`)

// fit makes text one visible line of about most characters. It keeps both ends,
// since the end of a command or a path matters as much as its start.
func (v *View) fit(text string, most int) string {
	text = padding().ReplaceAllStringFunc(sanitize.Printable(text), func(blanks string) string {
		return fmt.Sprintf("[%d blanks]", utf8.RuneCountInString(blanks))
	})
	if v.whole || utf8.RuneCountInString(text) <= most {
		return text
	}
	v.Shortened = true
	runes := []rune(text)
	return fmt.Sprintf("%s[... %d characters not shown ...]%s", string(runes[:most/2]), len(runes)-most, string(runes[len(runes)-most/2:]))
}

func quote(text string) string { return string(wire.Quote(text)) }

var plainName = lazyregexp.New(`^[A-Za-z0-9_-]+$`)

// argument makes a value's escapes uniform, so that "\u0072m" reads as the "rm" that the server will see.
func (v *View) argument(a Argument) Argument {
	if !plainName().MatchString(a.Name) {
		a.Name = quote(a.Name)
	}
	return Argument{v.fit(a.Name, shortText), v.fit(string(wire.Canonical(wire.Raw(a.Value))), v.room), a.Language}
}
