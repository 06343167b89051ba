package proxy_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func BenchmarkEmbedded(b *testing.B) {
	for _, size := range []int{1 << 10, 1 << 20} {
		line := "Order 10423 was shipped to the warehouse in Leeds on a Tuesday.\n"
		text := strings.Repeat(line, size/len(line))
		shop := server.NewMCPServer("shop", "1")
		shop.AddTool(mcp.NewTool("orders", mcp.WithString("state")), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText(text), nil
		})
		inner := server.NewStreamableHTTPServer(shop)
		alone := httptest.NewServer(inner)
		b.Cleanup(alone.Close)
		p := openConfig(b, b.TempDir(), "version: 1\nservers: {shop: {transport: embedded, prefix: '', allow: [orders]}}")
		check(p.Embed("shop", inner))
		for _, way := range [][2]string{{"alone", alone.URL}, {"guarded", mount(b.Context(), b, p)}} {
			b.Run(fmt.Sprintf("%d KiB %s", size>>10, way[0]), func(b *testing.B) {
				agent := connect(b.Context(), way[1]+"/mcp")
				defer agent.Close()
				for b.Loop() {
					if got := answer(b.Context(), agent, "orders", "state", "shipped"); got != text {
						b.Fatalf("got %.200q", got)
					}
				}
			})
		}
	}
}
