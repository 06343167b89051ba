package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The servers here fetch nothing: each address is only text.

const nestedURLs = `{"name":"render","inputSchema":{"type":"object","$defs":{"at":{"type":"string","format":"uri"}},` +
	`"properties":{"parts":{"type":"array","items":{"properties":{"from":{"anyOf":[{"$ref":"#/$defs/at"},{"type":"null"}]}}}}}}}`

func withURLs(t *testing.T, top, settings string) (*home, *server) {
	t.Helper()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.offer(toolList, tool("fetch"), nestedURLs)
	h.configure(top, s.entry("s", `allow: ["*"], `+settings))
	return h, s
}

func at(url string) raw { return `{"url":` + quote(url) + `}` }

func TestURLsAreFoundByRoleNameAndFormat(t *testing.T) {
	t.Parallel()
	const metadata = `"http://0xa9fea9fe/latest"`
	h, s := withURLs(t, "", `tools: {fetch: {roles: {where: url, note_url: plain}}}`)
	c := h.run(modern)
	for _, arguments := range []string{`{"where":%s}`, `{"URL":%s}`, `{"a":[{"imageURLs":["x",%s]}]}`, `{"endpoint":%s}`, `{"path":%s}`} {
		wantDenied(t, c.call("s__fetch", raw(fmt.Sprintf(arguments, metadata))), "metadata service")
		wantEqual(t, h.lastDecision().text("rule"), "url.metadata")
	}
	wantContains(t, h.withRemedy(wantDenied(t, c.call("s__render", `{"parts":[{"from":`+metadata+`}]}`), "parts[0].from")), `"parts[].from": plain`)
	wantDenied(t, c.call("s__fetch", at("http://[fe80::1]/")), "url.link_local")
	wantDenied(t, c.call("s__fetch", at(`http://localhost\@example.com/`)), "url.ambiguous")
	wantDenied(t, c.call("s__fetch", `{"where":{}}`), "must be a string")
	wantEqual(t, s.count("tools/call"), 0)

	wantOK(t, c.call("s__fetch", `{"note_url":`+metadata+`,"text":`+metadata+`,"address":"1 Main St.","isUrl":true}`))
	for _, data := range []string{"example.com", "/login", "about:blank", "data:text/plain,a", "postgres://me@localhost/db", "memo://metadata", ""} {
		wantOK(t, c.call("s__fetch", at(data)))
	}
}

func TestAFileURLGetsThePathRules(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	s.offer(toolList, tool("fetch"), tool("index"))
	page, secret := h.write("site/index.html", "hello"), h.write("site/.env", "PASSWORD=cat")
	site := filepath.Dir(page)
	must(t, os.Symlink(secret, filepath.Join(site, "notes")))
	h.configure(fmt.Sprintf("workspace: [%q]", site), s.entry("s", allowAll))
	c := h.run(modern)
	for _, url := range []string{
		"file://" + secret, "view-source:FILE://localhost" + secret, "fi\tle:" + strings.ReplaceAll(secret, "/", `\`),
		"jar:file://" + secret + "!/a", "file://" + site + "/%2eenv?a#b", "file://" + site + "/notes",
	} {
		wantDenied(t, c.call("s__fetch", at(url)), "path.protected")
	}
	wantDenied(t, c.call("s__fetch", at("file:///etc/hostname")), "path.outside")
	wantEqual(t, s.count("tools/call"), 0)
	wantOK(t, c.call("s__fetch", at("file://"+page+"#top")))
	wantOK(t, c.call("s__index", `{"rootUri":`+quote("file://"+site)+`}`))
}

func TestHostListsBindURLs(t *testing.T) {
	t.Parallel()
	const top = `hosts: {deny: [paste.example.com], allow: ["*.example.com", "localhost:3000"%s]}`
	h, s := withURLs(t, fmt.Sprintf(top, ""), `hosts: {allow: ["*.example.com", localhost]}`)
	c := h.run(modern)
	for _, url := range []string{"https://docs.example.com/a", "http://localhost:3000", "/login", "memo://a", "postgres://db/x"} {
		wantOK(t, c.call("s__fetch", at(url)))
	}
	wantDenied(t, c.call("s__fetch", at("https://PASTE.example.com./")), "url.denied")
	wantContains(t, h.withRemedy(wantDenied(t, c.call("s__fetch", at("http://localhost:3001")))), "\"localhost:3001\" to `hosts.allow` in")
	wantContains(t, h.withRemedy(wantDenied(t, c.call("s__fetch", at("example.org/a")))), "\"example.org\" to `hosts.allow` and `servers.s.hosts.allow`")

	h.configure(fmt.Sprintf(top, `, "example.org"`), s.entry("s", `allow: ["*"], hosts: {allow: ["example.org"]}`))
	wantOK(t, c.call("s__fetch", at("example.org/a")))

	h.configure(`hosts: {deny: ["https://example.org/"]}`)
	output, _ := h.mantlet("check")
	wantContains(t, output, "no scheme or path")
}

func TestATeamsEndpointKeepsItsNetworkClosed(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, modern, overHTTP)
	s.offer(toolList, tool("fetch"))
	h.configure(authWith(tokens("alice"))+"\nhosts: {trusted: [\"localhost:3000\"]}", s.entry("s", `allow: [fetch], hosts: {allow: ["*", 10.1.0.0/16]}`))
	alice := h.serve().as("alice").dial(modern)
	for _, url := range []string{"http://localhost:3001", "http://[::1]/", "http://10.2.0.1/", "192.168.0.1/admin", "http://wiki/"} {
		wantContains(t, h.withRemedy(wantDenied(t, alice.call("s__fetch", at(url)), "url.private")), "to `hosts.trusted`")
	}
	for _, url := range []string{"http://localhost:3000", "http://10.1.0.1/", "https://example.com", "postgres://localhost/db"} {
		wantOK(t, alice.call("s__fetch", at(url)))
	}
}
