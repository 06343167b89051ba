package guard

import (
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// TextOf joins the texts in a tool's result.
func TextOf(result wire.Object) string {
	var blocks []string
	for _, block := range wire.Elements(result.Get("content")) {
		blocks = append(blocks, wire.AsObject(block).Text("text"))
	}
	return strings.Join(blocks, "\n")
}

// WithText returns a tool's result with one more text at its end.
func WithText(result wire.Object, text string) wire.Object {
	return result.With("content", wire.Array(append(wire.Elements(result.Get("content")), wire.Marshal(mcp.NewTextContent(text)))))
}
