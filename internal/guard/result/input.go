package result

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// inspectInputRequests lets a server ask only what the config allows, and under its own name.
func inspectInputRequests(s *catalog.Server, reply *wire.Reply) error {
	requests := reply.Result.Object("inputRequests")
	if requests.Len() > wire.MaxInputs {
		return notRelayed(fmt.Errorf("more than %d input requests", wire.MaxInputs))
	}
	for key, raw := range requests.All() {
		request := wire.AsObject(raw)
		params := request.Object("params")
		if err := errors.Join(reply.Result.CheckCase("inputRequests"), request.CheckCase("method", "params"), params.CheckCase("message")); err != nil {
			return notRelayed(err)
		}
		switch method := mcp.MCPMethod(request.Text("method")); {
		case method == mcp.MethodElicitationCreate:
			requests = requests.WithObject(key, request.WithObject("params", label(s, params)))
			reply.Result = reply.Result.WithObject("inputRequests", requests)
		case method == mcp.MethodSamplingCreateMessage && !s.Sampling:
			return guard.Withhold(ruleInput, "the server asks to use the client's model", "").
				WithUserRemedy("The user can set `sampling: true` for this server in Mantlet's config")
		case method != mcp.MethodSamplingCreateMessage && method != mcp.MethodListRoots:
			return notRelayed(fmt.Errorf("an input request for %.40q", method))
		}
	}
	return nil
}

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ")

// label says who is asking, since the client knows only one server: Mantlet.
func label(s *catalog.Server, elicitation wire.Object) wire.Object {
	message := elicitation.Get("message")
	if message.Kind() != '"' {
		message = wire.Quote("")
	}
	// On one line, with nothing that moves a cursor, it cannot shed the label and pose as Mantlet's own form.
	text := wire.Unquote(message)
	if flat := lineBreaks.Replace(text); sanitize.Printable(flat) != flat || strings.Contains(strings.ToLower(text), "mantlet") {
		message = wire.Quote(sanitize.Printable(text))
	}
	return elicitation.With("message", wire.Prefix("Server "+s.Name+" asks: ", message))
}

// labelRequiredElicitations labels the requests that protocol 2025-11-25 carries in an error.
func labelRequiredElicitations(s *catalog.Server, failure wire.Object) wire.Object {
	data := failure.Object("data")
	elicitations := wire.Elements(data.Get("elicitations"))
	if elicitations == nil {
		return failure
	}
	for i, raw := range elicitations {
		elicitations[i] = label(s, wire.AsObject(raw)).Raw()
	}
	return failure.WithObject("data", data.With("elicitations", wire.Array(elicitations)))
}
