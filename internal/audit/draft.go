package audit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/sanitize"
)

const (
	maxText    = 1 << 10
	maxArgs    = 4 << 10
	maxReasons = 16
	// Deeper arguments would let a model write a line that common JSON tools refuse.
	maxArgsDepth = 64
)

// A draft is a record before it has a place in the chain. It is made outside
// the lock.
type draft struct {
	object bytes.Buffer
	logger zerolog.Logger
	args   jsontext.Value
}

var drafts = sync.Pool{New: func() any {
	d := new(draft)
	d.logger = zerolog.New(&d.object)
	return d
}}

func (d *draft) begin(event string) *zerolog.Event {
	d.object.Reset()
	return d.logger.Log().Str("event", event)
}

// finish returns the record's members without the braces, fit for a terminal.
func (d *draft) finish(ev *zerolog.Event) ([]byte, error) {
	ev.Send()
	object := d.object.Bytes()
	if len(object) == 0 {
		return nil, errors.New("zerolog's global level is set to disabled")
	}
	members := object[len("{") : len(object)-len("}\n")]
	if slices.ContainsFunc(members, func(b byte) bool { return b > '~' }) {
		members = []byte(sanitize.Printable(string(members)))
	}
	return members, nil
}

func (d *draft) entry(e *Entry, m *sanitize.Masker) ([]byte, error) {
	if e.Event != EventDecision && e.Event != EventOutcome {
		return nil, fmt.Errorf("unknown event %q", e.Event)
	}
	ev := d.begin(e.Event)
	clean := func(value string) string { return cut(m.Text(value), maxText) }
	text := func(key, value string) {
		if value != "" {
			ev.Str(key, clean(value))
		}
	}
	// A short secret can occur in a random reference by chance; masking it
	// there would give it away and make the record impossible to look up.
	if IsRef(e.Ref) {
		ev.Str("ref", e.Ref)
	} else {
		text("ref", e.Ref)
	}
	text("principal", e.Principal)
	text("client", e.Client)
	text("method", e.Method)
	text("server", e.Server)
	text("tool", e.Tool)
	text("uri", e.URI)
	text("prompt", e.Prompt)
	if len(e.Args) > 0 {
		d.addArgs(ev, e.Args, m)
	}
	text("verdict", e.Verdict)
	text("rule", e.Rule)
	addTexts(ev, "reasons", e.Reasons, clean)
	addTexts(ev, "defined_at", e.DefinedAt, clean)
	text("remedy", e.Remedy)
	if len(e.Objections) > 0 {
		addObjections(ev, e.Objections, clean)
	}
	if len(e.Paths) > 0 {
		addPaths(ev, e.Paths, clean)
	}
	text("config", e.Config)
	text("dir", e.Dir)
	text("cwd", e.Cwd)
	text("program", e.Program)
	text("sandbox", e.Sandbox)
	text("approver", e.Approver)
	text("revision", e.Revision)
	addTexts(ev, "bundle_revisions", e.Bundles, clean)
	text("conversation", e.Conversation)
	text("replica", e.Replica)
	text("user", e.User)
	text("host", e.Host)
	text("outcome", e.Outcome)
	if e.Duration != 0 {
		ev.Float64("duration_ms", float64(e.Duration.Microseconds())/1000)
	}
	if e.Trace != "" {
		ev.Str("trace", cutTrace(m.Text(e.Trace)))
	}
	return d.finish(ev)
}

func addTexts(ev *zerolog.Event, key string, texts []string, clean func(string) string) {
	if len(texts) == 0 {
		return
	}
	list := zerolog.Arr()
	for _, text := range texts[:min(len(texts), maxReasons)] {
		list.Str(clean(text))
	}
	if more := len(texts) - maxReasons; more > 0 {
		list.Str(fmt.Sprintf("…[%d more]", more))
	}
	ev.Array(key, list)
}

func (d *draft) addArgs(ev *zerolog.Event, raw []byte, m *sanitize.Masker) {
	args := maskArgs(raw, m)
	if len(args) <= maxArgs && jsontext.Value(args).IsValid() && shallow(args) {
		d.args = append(d.args[:0], args...)
		if d.args.Compact() == nil {
			ev.RawJSON("args", d.args)
			return
		}
	}
	ev.Str("args_text", cut(string(args[:min(len(args), maxArgs+1)]), maxArgs)).Int("args_size", len(raw))
}

func maskArgs(raw []byte, m *sanitize.Masker) []byte {
	if m == nil {
		return raw
	}
	// Text opens JSON, and also sees a secret that is itself JSON and spans tokens.
	return []byte(m.Text(string(raw)))
}

// Altered reports whether text from the log may have been masked or cut there.
func Altered(text string) bool {
	return strings.Contains(text, "[redacted:") || strings.HasSuffix(text, "[cut]")
}

func shallow(args []byte) bool {
	if bytes.Count(args, []byte("["))+bytes.Count(args, []byte("{")) <= maxArgsDepth {
		return true
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(args))
	for dec.StackDepth() <= maxArgsDepth {
		if _, err := dec.ReadToken(); err != nil {
			return true
		}
	}
	return false
}

func cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := limit
	for end > limit-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + "…[cut]"
}

// maxTrace keeps a line under maxLine even if every byte is written as \u00XX.
const maxTrace = 128 << 10

// cutTrace keeps both ends of a trace that is too long: runtimes differ in which has the exception.
func cutTrace(trace string) string {
	if len(trace) <= maxTrace {
		return trace
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n…[%d bytes cut]\n%s", trace[:maxTrace/2], len(trace)-maxTrace, trace[len(trace)-maxTrace/2:]), "")
}
