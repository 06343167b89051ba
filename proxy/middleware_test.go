package proxy_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mantlet-mcp/mantlet/config"
	"github.com/mantlet-mcp/mantlet/proxy"
)

func openConfig(t testing.TB, dir, text string) *proxy.Proxy {
	t.Helper()
	c, err := config.Parse(filepath.Join(dir, "mantlet.yaml"), []byte("limits: {startup: 5m, policy: 5m}\n"+text))
	check(err)
	p, err := proxy.New(t.Context(), proxy.Options{Config: c, Dir: dir, StateDir: t.TempDir()})
	check(err)
	t.Cleanup(func() { check(p.Close()) })
	return p
}

// mount serves p behind a middleware whose writer can neither flush nor set a deadline.
func mount(ctx context.Context, t testing.TB, p *proxy.Proxy) string {
	t.Helper()
	guarded, err := p.Handler(ctx)
	check(err)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		guarded.ServeHTTP(struct{ http.ResponseWriter }{w}, r)
	}))
	t.Cleanup(web.Close)
	return web.URL
}

// answer returns the result of a call with one argument, or its error.
func answer(ctx context.Context, agent *client.Client, tool, argument, value string) string {
	result, err := agent.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: map[string]string{argument: value}}})
	if err != nil {
		return err.Error()
	}
	return mcp.GetTextFromContent(result.Content[0])
}

func wantPart(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("got %q, want %q in it", got, part)
	}
}

func TestAnEmbeddedServerIsBehindTheGuards(t *testing.T) {
	for _, protocol := range []string{"legacy", "modern"} {
		t.Run(protocol, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			check(os.WriteFile(filepath.Join(dir, "people.txt"), []byte("1,ann@example.com"), 0o600))
			check(os.WriteFile(filepath.Join(dir, ".env"), []byte("PASSWORD=correct-horse-battery-9"), 0o600))
			if err := os.Symlink(".env", filepath.Join(dir, "notes.txt")); err != nil {
				t.Skip(err)
			}
			files := server.NewMCPServer("files", "1")
			for _, name := range []string{"read_file", "unlisted"} {
				files.AddTool(mcp.NewTool(name, mcp.WithString("path")), func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					text, err := os.ReadFile(r.GetString("path", ""))
					return mcp.NewToolResultText(string(text)), err
				})
			}
			files.AddTool(mcp.NewTool("crash"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) { panic("a bug") })
			inner := server.NewStreamableHTTPServer(files)

			unguarded := httptest.NewServer(inner)
			defer unguarded.Close()
			direct := connect(ctx, unguarded.URL+"/mcp")
			defer direct.Close()
			wantPart(t, answer(ctx, direct, "read_file", "path", filepath.Join(dir, "notes.txt")), "correct-horse")

			p := openConfig(t, dir, `version: 1
servers: {s: {transport: embedded, protocol: `+protocol+`, allow: [read_file, crash], mask: [email], tools: {read_file: {roles: {path: read_path}}}}}`)
			check(p.Embed("s", inner))
			agent := connect(ctx, mount(ctx, t, p)+"/mcp")
			defer agent.Close()
			wantPart(t, answer(ctx, agent, "s__read_file", "path", filepath.Join(dir, "notes.txt")), "protected")
			wantPart(t, answer(ctx, agent, "s__unlisted", "path", filepath.Join(dir, "people.txt")), "Unknown tool")
			wantPart(t, answer(ctx, agent, "s__crash", "why", ""), "Mantlet")
			wantPart(t, answer(ctx, agent, "s__read_file", "path", filepath.Join(dir, "people.txt")), "1,[redacted:email:")
		})
	}
}

func TestTheHandlerLetsAnOpenCallFinish(t *testing.T) {
	text, err := os.ReadFile("../examples/middleware/mantlet.yaml")
	check(err)
	p, shop := openConfig(t, t.TempDir(), string(text)), server.NewMCPServer("shop", "1")
	serving, stop := context.WithCancel(t.Context())
	defer stop()
	var url string
	shop.AddTool(mcp.NewTool("query", mcp.WithString("sql")), func(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		stop()
		for status := http.StatusOK; status == http.StatusOK && ctx.Err() == nil; {
			resp, err := http.Get(url + "/readyz")
			check(err)
			check(resp.Body.Close())
			status = resp.StatusCode
		}
		return mcp.NewToolResultText("1 row"), nil
	})
	check(p.Embed("shop", server.NewStreamableHTTPServer(shop)))
	url = mount(serving, t, p)
	agent := connect(t.Context(), url+"/mcp")
	defer agent.Close()
	wantPart(t, answer(t.Context(), agent, "query", "sql", "SELECT 1"), "1 row")
	if got := answer(t.Context(), agent, "query", "sql", "SELECT 1"); got == "1 row" {
		t.Error("a new call was served after the end")
	}
}

// The requests are made in memory: the addresses are only what the handler is told.
func TestBeyondLoopbackTheHandlerNeedsAuth(t *testing.T) {
	const token = "a-token-for-this-test"
	auth := fmt.Sprintf("auth: {tokens: [{id: ann, sha256: %x}]}", sha256.Sum256([]byte(token)))
	loopback, outside := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}
	for _, c := range []struct {
		config, token string
		local         net.Addr
		want          int
	}{
		{"", "", loopback, http.StatusOK},
		{"", "", outside, http.StatusForbidden},
		{"", "", nil, http.StatusForbidden},
		{auth, "wrong", outside, http.StatusUnauthorized},
		{auth, token, outside, http.StatusOK},
	} {
		guarded, err := openConfig(t, t.TempDir(), "version: 1\n"+c.config).Handler(t.Context())
		check(err)
		r := httptest.NewRequestWithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, c.local), http.MethodPost, "http://localhost/mcp",
			strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`))
		r.Header.Set("Content-Type", "application/json")
		r.Header.Set("Authorization", "Bearer "+c.token)
		w := httptest.NewRecorder()
		guarded.ServeHTTP(w, r)
		if w.Code != c.want {
			t.Errorf("%+v: got %d %s", c, w.Code, w.Body)
		}
	}
}

func TestMistakesInEmbeddingAreNamed(t *testing.T) {
	p := openConfig(t, t.TempDir(), "version: 1\nservers: {own: {transport: embedded, allow: [a]}, other: {command: other-mcp}}")
	wantPart(t, fmt.Sprint(p.Embed("onw", http.NotFoundHandler())), "[own, other]")
	wantPart(t, fmt.Sprint(p.Embed("other", http.NotFoundHandler())), "transport: embedded")
	wantPart(t, fmt.Sprint(p.Embed("own", nil)), "nil")
	tools, err := p.Tools(t.Context(), "own")
	check(err)
	wantPart(t, tools[0].Error, "call Proxy.Embed")
	_, err = config.Parse("mantlet.yaml", []byte("version: 1\nservers: {s: {transport: embedded, sandbox: {mode: required}}}"))
	wantPart(t, fmt.Sprint(err), `"sandbox" has no effect on an embedded server`)
}
