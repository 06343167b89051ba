package result

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// asResult gives a JSON-RPC error the shape of a tool's, so that one rule about texts sees both.
func asResult(reply wire.Reply) wire.Object {
	if !reply.Failed() {
		return reply.Result
	}
	return guard.WithText(wire.Empty, reply.Error.Text("message")).With("isError", wire.Raw("true")).WithObject("error", reply.Error)
}

func textsOf(result wire.Object) (texts []string) {
	for _, raw := range wire.Elements(result.Get("content")) {
		if block := wire.AsObject(raw); block.Text("type") == mcp.ContentTypeText {
			texts = append(texts, block.Text("text"))
		}
	}
	return texts
}

// replace puts a JSON string or object in the place of reply, and scrubs it as if the server had sent it.
func (i inspection) replace(with wire.Raw, rule, by, remedy string) error {
	reply := i.reply
	switch result := wire.AsObject(with); {
	case with.Kind() == '"':
		i.replaceWithText(wire.Unquote(with))
	case reply.Failed() && textsOf(result) != nil:
		i.replaceWithText(strings.Join(textsOf(result), "\n"))
	default:
		if err := i.checkReplacement(result); err != nil {
			return keptBack(rule, remedy, fmt.Sprintf("the replacement from %s %v", by, err))
		}
		if resultType := reply.Result.Get("resultType"); resultType != nil {
			result = result.With("resultType", resultType)
		}
		reply.Message = reply.WithoutExtras()
		reply.Result = result
	}
	i.Edits.Rule, i.Edits.Reasons = rule, append(i.Edits.Reasons, "replaced by "+by)
	i.stripTraces()
	if i.outputSchema().Present() && reply.Succeeded() {
		if !reply.Result.Has("structuredContent") {
			// Clients refuse a success that lacks what its schema promises, and would show none of this.
			reply.Result = guard.WithText(reply.Result, "Mantlet replaced this result. The call did run.").With("isError", wire.Raw("true"))
		} else if fits(i.outputSchema(), reply.Result.Get("structuredContent")) != nil {
			return keptBack(rule, remedy, fmt.Sprintf("the replacement from %s does not fit the tool's output schema", by))
		}
	}
	return i.scrub()
}

// replaceWithText leaves nothing of reply but whether it failed, and an error's code.
func (i inspection) replaceWithText(text string) {
	reply := i.reply
	reply.Message = reply.WithoutExtras()
	frame := reply.Result.Only("resultType")
	switch {
	case reply.Failed():
		reply.Error = reply.Error.Only("code").With("message", wire.Quote(text))
	case i.Request.Method == mcp.MethodResourcesRead:
		contents := mcp.TextResourceContents{URI: i.Request.Params.Text("uri"), MIMEType: "text/plain", Text: text}
		reply.Result = frame.With("contents", wire.Marshal([]mcp.TextResourceContents{contents}))
	case i.Request.Method == mcp.MethodPromptsGet:
		reply.Result = frame.With("messages", wire.Marshal([]mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(text))}))
	case reply.Result.True("isError"):
		reply.Result = guard.WithText(frame, text).With("isError", wire.Raw("true"))
	default:
		reply.Result = guard.WithText(frame, text)
	}
}

// checkReplacement refuses what a client would not take for a finished result of this method.
func (i inspection) checkReplacement(result wire.Object) error {
	reply := i.reply
	list, needs := "content", "type"
	switch {
	case reply.Failed():
		return errors.New("has no text to be the error's message")
	case i.Request.Method == mcp.MethodResourcesRead:
		list, needs = "contents", "uri"
	case i.Request.Method == mcp.MethodPromptsGet:
		list, needs = "messages", "role"
	}
	items := result.Get(list)
	if items.Kind() != '[' || slices.ContainsFunc(wire.Elements(items), func(item wire.Raw) bool { return wire.AsObject(item).Text(needs) == "" }) {
		return fmt.Errorf("needs %q: a list of objects, each with %q", list, needs)
	}
	if kind := result.Text("resultType"); kind != "" && kind != string(mcp.ResultTypeComplete) || result.Has("inputRequests") || result.CheckCase("resultType", "inputRequests") != nil {
		return errors.New("is not a complete result")
	}
	return nil
}
