//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/oauth2-proxy/mockoidc"
)

// newToken returns a token, and its entry for auth.tokens.
func (p *project) newToken(id, groups string) (token, entry string) {
	p.t.Helper()
	var made struct{ Token, SHA256 string }
	p.check(json.Unmarshal([]byte(p.command("token", id, "--groups", groups, "--json")), &made))
	return made.Token, fmt.Sprintf("{id: %s, groups: [%s], sha256: %s}", id, groups, made.SHA256)
}

const servedWithTokens = `version: 1
auth: {secrets: people, tokens: [%s]}
servers:
  e: {command: %q, allow: [echo, get-env], groups: [dev], env: {WHO: "${principal:WHO}", API_KEY: "${principal:API_KEY}"}}
  books: {command: %[2]q, allow: [echo], groups: [finance]}
`

func TestByURLWithABearerToken(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		p := newProject(t)
		p.write("config/people/token.alice.yaml", "WHO: Alice herself\nAPI_KEY: the-1st-of-her-keys\n")
		token, entry := p.newToken("alice", "dev")
		url := p.serve(fmt.Sprintf(servedWithTokens, entry, p.program("mcp-server-everything")))

		got := p.drive(c, map[string]server{"mantlet": {Type: "http", URL: url, Headers: map[string]string{"Authorization": "Bearer " + token}}},
			step{server: "mantlet", tool: "e__echo", args: map[string]any{"message": "hello"}},
			step{server: "mantlet", tool: "e__get-env", args: map[string]any{}},
		)
		wantText(t, got.results[0].text, "Echo: hello")
		wantText(t, got.results[1].text, "Alice herself")
		wantText(t, got.results[1].text, "[redacted:config:")
		if env := got.results[1].whole; strings.Contains(env, token) || strings.Contains(env, "of-her-keys") {
			t.Errorf("the model was shown a secret: %s", env)
		}
		if len(got.offered) != 2 {
			t.Errorf("the model was offered %v, want the two tools of its group", got.offered)
		}
		if all := p.decisions(); len(all) != 2 || slices.ContainsFunc(all, func(d decision) bool { return d.Principal != "alice" }) {
			t.Errorf("the audit log has %v, want two calls of alice", all)
		}
	})
}

const servedToApprovers = `version: 1
approval: {timeout: 10m}
auth:
  tokens: [%s]
  oidc: {issuer: %q, audience: %q, client_id: %[3]q, client_secret: %q, scopes: [groups]}
  approvers: {groups: [leads], own_calls: false}
servers:
  e: {command: %q, ask: [echo], groups: [ops]}
`

func TestApproversSignInWithABrowser(t *testing.T) {
	p := newProject(t)
	if installed.Chromium == "" {
		t.Skip("chromium is not on PATH")
	}
	provider, err := mockoidc.NewServer(nil)
	p.check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.check(err)
	p.check(provider.Start(listener, nil))
	defer provider.Server.Close()
	token, entry := p.newToken("bob", "leads,ops")
	url := p.serve(fmt.Sprintf(servedToApprovers, entry, provider.Issuer(), provider.ClientID, provider.ClientSecret, p.program("mcp-server-everything")))
	console := strings.TrimSuffix(url, "mcp") + "console"

	bob, err := mcpclient.NewStreamableHttpClient(url, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + token}))
	p.check(err)
	defer bob.Close()
	p.check(bob.Start(t.Context()))
	_, err = bob.Initialize(t.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "test", Version: "1"}}})
	p.check(err)
	shown := make(chan string, 1)
	go func() {
		result, err := bob.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "e__echo", Arguments: map[string]any{"message": "hello"}}})
		shown <- fmt.Sprint(result, err)
	}()

	b := p.newTab()
	paste := func(token string) {
		b.do(`page.getByLabel("Token").fill(`+p.json(token)+`)`, `button("Use this token").click()`)
	}
	b.do(`page.goto(`+p.json(console+"/?code=planted&state=planted")+`)`, `see("was not begun in this tab")`, `page.goto(`+p.json(console)+`)`)
	paste("a-wrong-one")
	b.do(`see("not one that Mantlet knows")`)
	paste(" " + token + " ")
	b.do(`see("Your own call")`)
	b.want(`button("Approve once").count()`, "0")
	b.do(`page.getByRole("link", {name: "Tools"}).click()`, `page.getByRole("row", {name: /^echo ask/}).waitFor()`)
	b.want(`page.getByLabel("Change the access").filter({visible: true}).count()`, "0")

	provider.QueueUser(&mockoidc.MockUser{Subject: "erin", Groups: []string{"dev"}})
	provider.QueueUser(&mockoidc.MockUser{Subject: "dana", Groups: []string{"leads"}})
	b.do(`button("Sign out").click()`, `button("Sign in with your provider").click()`, `see("oidc:erin is not an approver")`)
	b.do(`button("Sign in with your provider").click()`, `see("oidc:dana")`, `settled(button("Approve once"))`, `button("Approve once").click()`)
	wantText(t, <-shown, "Echo: hello")
	b.want(`page.url()`, console+"/")
	b.do(`see("called by bob, answered by oidc:dana")`)

	t.Log("Tools is each approver's own, also in one tab")
	b.do(`page.getByRole("link", {name: "Tools"}).click()`, `see("No server is open to your groups")`, `button("Sign out").click()`)
	paste(token)
	b.do(`page.getByRole("row", {name: /^echo ask/}).waitFor()`)
	b.want(`page.context().cookies()`, "")
	b.want(`faults`, "")
}
