package result

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// cutTraces takes the stack traces out of an error, or all of it where errors are
// opaque, and keeps what it took for the audit log.
func (i inspection) cutTraces() {
	reply := i.reply
	if !reply.Failed() && !reply.Result.True("isError") {
		return
	}
	// The client acts on these, and needs what they hold.
	asks := reply.NeedsInput() || reply.Code() == mcp.URL_ELICITATION_REQUIRED
	if i.Settings().Errors == config.ErrorsOpaque && !asks {
		i.makeOpaque()
		return
	}
	i.stripTraces()
}

func (i inspection) stripTraces() {
	reply := i.reply
	body := &reply.Error
	if !reply.Failed() {
		body = &reply.Result
	}
	if !reply.Failed() && !body.True("isError") || i.Settings().Errors == config.ErrorsKeep {
		return
	}
	reply.Message = withoutTracedExtras(reply.Message)
	clean, traces, err := sanitize.StripTraces(body.Raw())
	if err != nil {
		i.makeOpaque()
		return
	} else if traces == nil {
		return
	}
	*body, i.Edits.Trace = wire.AsObject(clean), cmp.Or(i.Edits.Trace, strings.Join(traces, "\n"))
	note := traceRemoved + " Audit reference: " + i.Ref
	if reply.Failed() {
		*body = body.With("message", withLine(body.Text("message"), note))
		return
	}
	*body = guard.WithText(*body, note)
	// Codex shows nothing but structuredContent, where the note has no place.
	if structured := body.Object("structuredContent"); structured.Present() && !i.outputSchema().Present() && !structured.Has("mantlet") {
		*body = body.WithObject("structuredContent", structured.With("mantlet", wire.Quote(note)))
	} else if fits(i.outputSchema(), body.Get("structuredContent")) != nil {
		*body = guard.WithText(body.Without("structuredContent"), "Mantlet left out structuredContent, which does not fit the tool's output schema.")
	}
}

const traceRemoved = "Mantlet removed a stack trace."

func withLine(text, line string) wire.Raw {
	return wire.Quote(strings.TrimLeft(strings.TrimRight(text, "\r\n")+"\n"+line, "\n"))
}

func withoutTracedExtras(message wire.Message) wire.Message {
	if extras, ok := message.Extras(); ok {
		if _, traces, err := sanitize.StripTraces(extras.Raw()); traces != nil || err != nil {
			return message.WithoutExtras()
		}
	}
	return message
}

func (i inspection) makeOpaque() {
	reply := i.reply
	_, name := catalog.Subject(i.Request)
	text := fmt.Sprintf("%.200s failed. Audit reference: %s", name, i.Ref)
	i.Edits.Trace = cmp.Or(i.Edits.Trace, errorText(*reply))
	i.replaceWithText(text)
}

// errorText is all that an error holds, with its texts as they read.
func errorText(reply wire.Reply) string {
	texts, rest := []string{reply.Error.Text("message")}, reply.Error.Without("code", "message")
	if !reply.Failed() {
		texts, rest = textsOf(reply.Result), reply.Result.Without("isError", "resultType")
		if len(texts) == len(wire.Elements(rest.Get("content"))) {
			rest = rest.Without("content")
		}
	}
	if rest.Len() > 0 {
		texts = append(texts, string(rest.Raw()))
	}
	return strings.Join(texts, "\n")
}
