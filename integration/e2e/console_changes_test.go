//go:build e2e && unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
)

const changesConfig = `version: 1
approval: {timeout: 10m}
policy: [%q]
servers:
  fs:
    command: %q
    args: [.]
    preset: filesystem
    sandbox: {mode: off}
    allow: [read_text_file, search_files, get_file_info] # a comment
    ask: [write_file, edit_file]
    deny: ["list_*"]
  ops:
    command: node
    args: [%q, %q]
    ask: [query, run]
    tools: {query: {roles: {sql: sql}}, run: {roles: {line: command}}}
`

const changesPolicy = `package mantlet.list

hide contains "nobody needs file details" if input.tool == "get_file_info"
`

const changesCallPolicy = `package mantlet.call

deny contains "plans are private" if [input.tool, input.args.path] == ["read_text_file", "plan.txt"]
`

const changesResultPolicy = `package mantlet.result

deny contains "it is under embargo" if input.args.path == "embargo.txt"
`

// A desk is a console in a browser, beside a client of the filesystem server and of a server for SQL and commands.
type desk struct {
	*tab
	client *mcpclient.Client
}

func newDesk(t *testing.T) desk {
	p := newProject(t)
	if installed.Chromium == "" {
		t.Skip("chromium is not on PATH")
	}
	script, err := filepath.Abs("testdata/console/server.mjs")
	p.check(err)
	tools := p.write("tools.json", `[{"name":"query","inputSchema":{"type":"object"}},{"name":"run","inputSchema":{"type":"object"}}]`)
	p.write("rules/list.rego", changesPolicy)
	p.write("rules/call.rego", changesCallPolicy)
	p.write("rules/result.rego", changesResultPolicy)
	client := p.connect(fmt.Sprintf(changesConfig, p.path("rules"), p.program("mcp-server-filesystem"), script, tools))
	link, _ := p.console()
	b := p.newTab()
	b.do(`page.goto(`+p.json(link)+`)`, `see("No call is waiting")`)
	return desk{b, client}
}

func (d desk) call(tool string, args map[string]any) <-chan string {
	return callLater(d.t, d.client, tool, args)
}

func (d desk) press(name string) {
	d.t.Helper()
	d.do(`settled(button("`+name+`"))`, `button("`+name+`").click()`)
}

func (d desk) text(file string) string {
	text, err := os.ReadFile(d.path(file))
	d.check(err)
	return string(text)
}

// thumbs lists the controls on the screen that are too small for one, at the width of a phone.
func (d desk) thumbs() {
	d.t.Helper()
	d.do(`page.setViewportSize({width: 360, height: 700})`)
	d.want(`page.locator("button, select, input, nav a, summary").filter({visible: true}).evaluateAll((all) =>
		all.filter((one) => Math.min(one.offsetWidth, one.offsetHeight) < 44).map((one) => one.ariaLabel ?? one.textContent))`, "")
	d.want(`page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)`, "true")
	d.do(`page.setViewportSize({width: 1360, height: 860})`)
}

func TestConsoleShowsWhatACallWouldDo(t *testing.T) {
	d := newDesk(t)
	answer := func(button string) { d.press(button); d.do(`see("No call is waiting")`) }
	changed := `card("fs").locator(".diff :is(del, ins)").evaluateAll((lines) => lines.map((line) => line.localName + " " + line.textContent).join("|"))`
	password := "Winter!" + "2026#shop"
	d.write("workspace/app.conf", "DB_PASSWORD="+password+"\n\tport=80\n")

	t.Log("an edit is a diff, in which markup is text and the file's secret is masked")
	result := d.call("fs__edit_file", map[string]any{"path": "app.conf", "edits": []map[string]string{{"oldText": "80", "newText": markup + "\u202e"}}})
	if card := d.do(`card("fs edit_file").innerText()`); strings.Contains(card, password) || !strings.Contains(card, "DB_PASSWORD=[redacted:") {
		t.Errorf("the card shows %s", card)
	}
	d.want(changed, "del \tport=80|ins \tport="+markup+`\u202e`)
	d.do(`see("It has invisible characters")`)
	d.thumbs()
	answer("Approve once")
	<-result
	wantText(t, d.text("workspace/app.conf"), password+"\n\tport="+markup+"\u202e\n")

	t.Log("a long diff says that it is cut")
	result = d.call("fs__write_file", map[string]any{"path": "new.txt", "content": strings.Repeat("line\n", 99) + "LAST\n"})
	d.do(`see("The file is new")`, `see("The rest is not shown (lines: 41)")`)
	d.want(`card("fs").getByText("LAST").count()`, "0")
	d.do(`button("Show everything").click()`, `card("fs").locator("ins", {hasText: "LAST"}).waitFor()`)
	answer("Reject")
	<-result

	t.Log("an approval does not cover lines that came while the call waited")
	result = d.call("fs__write_file", map[string]any{"path": "new.txt", "content": "the agent's\n"})
	d.do(`see("The file is new")`)
	d.write("workspace/new.txt", "a day's work\n")
	answer("Approve once")
	d.do(`see("Approved, but then refused")`)
	wantText(t, <-result, "the file has changed")
	wantText(t, d.text("workspace/new.txt"), "a day's work")

	t.Log("a file that the agent may not read is not shown, and the new text is")
	d.write("workspace/plan.txt", "for nobody\n")
	result = d.call("fs__write_file", map[string]any{"path": "plan.txt", "content": "one\ntwo\n"})
	d.do(`see("No diff can be shown")`)
	d.want(`card("fs").getByText("for nobody").count()`, "0")
	d.want(`card("fs").locator(".text").textContent()`, "one\ntwo\n")
	answer("Reject")
	<-result

	for _, c := range [][4]string{{"query", "sql", "sql", `SELECT "a" FROM t WHERE b = '<i>'`}, {"run", "line", "command", `printf "a\n" | sort`}} {
		result = d.call("ops__"+c[0], map[string]any{c[1]: c[3]})
		d.want(`card("ops").locator(".text.`+c[2]+`").textContent()`, c[3])
		answer("Reject")
		<-result
	}

	t.Log("right-to-left words stay in their places, and a URL in a list has its host marked")
	const first, second = "\u05d0\u05d1", "\u05d2\u05d3"
	inOrder := `.evaluate((line) => {
		const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT), left = {}, range = new Range();
		for (let text; (text = walker.nextNode()); ) for (let i = 0; i < text.length; i++) {
			range.setStart(text, i);
			range.setEnd(text, i + 1);
			left[text.data[i]] = range.getBoundingClientRect().x;
		}
		return left["\u05d1"] < left["\u05d0"] && left["\u05d0"] < left["\u05d2"];
	})`
	result = d.call("fs__write_file", map[string]any{"path": "copy.sh", "content": "cp " + first + " " + second + "\n"})
	d.want(`card("fs").locator("ins")`+inOrder, "true")
	answer("Reject")
	<-result
	result = d.call("ops__run", map[string]any{"line": "cp " + first + " " + second, "pages": []string{"a", "http://shop.example@127.0.0.1:9/x"}})
	d.want(`card("ops").locator(".text.command")`+inOrder, "true")
	d.want(`card("ops").locator("mark").allTextContents()`, "127.0.0.1:9")
	answer("Reject")
	<-result
	d.want(`page.evaluate(() => window.ran ?? 0)`, "0")
	d.want(`faults`, "")
}

func TestConsoleGivesNoCallTheClickForOneThatIsCancelled(t *testing.T) {
	d := newDesk(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		_, _ = d.client.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "ops__run", Arguments: map[string]any{"line": "ls"}}})
	}()
	d.do(`card("ops run").waitFor()`)
	d.call("ops__query", map[string]any{"sql": "SELECT 1"})
	d.do(`card("ops query").waitFor()`, `page.setViewportSize({width: 1360, height: 2000})`, `settled(button("Approve once").last())`, `page.evaluate(() => {
		const { x, y } = document.querySelector("#waiting .primary").getBoundingClientRect();
		new MutationObserver((_, once) => {
			once.disconnect();
			const under = document.elementFromPoint(x + 5, y + 5);
			under.click();
			window.late = [under.textContent, under.closest("article").ariaBusy ?? "ignored"];
		}).observe(document.getElementById("waiting"), {childList: true});
	})`)
	cancel()
	d.want(`page.waitForFunction(() => window.late).then((late) => late.jsonValue())`, "Approve once,ignored")
}

func TestConsoleChangesTheConfig(t *testing.T) {
	d := newDesk(t)
	added := `page.getByRole("dialog").locator("ins").allTextContents()`
	before := d.text(configFile)

	t.Log("a refusal that no setting lifts has no button, and one that a setting lifts has")
	<-d.call("fs__read_text_file", map[string]any{"path": d.path(configFile)})
	<-d.call("fs__create_directory", map[string]any{"path": "made"})
	d.do(`page.getByRole("row", {name: /deny.*create_directory/}).waitFor()`)
	d.want(`button("Show a fix").count()`, "1")

	t.Log("the button takes no click as it appears, and saves nothing once the file has changed")
	d.do(`page.evaluate(() => new MutationObserver((_, once) => {
		const button = document.querySelector("dialog .decides");
		if (!button) return;
		once.disconnect();
		button.click();
		window.hasty = button.closest("article").ariaBusy ? "sent" : "ignored";
	}).observe(document.getElementById("dialog"), {childList: true, subtree: true}))`, `button("Show a fix").click()`, `see("The agent can use create_directory")`)
	d.want(`page.evaluate(() => window.hasty)`, "ignored")
	d.thumbs()
	before += "# edited meanwhile\n"
	d.write(configFile, before)
	d.press("Make this change")
	d.do(`see("another program saved it meanwhile")`, `button("Close").click()`)
	if d.text(configFile) != before {
		t.Fatalf("the config is now %s", d.text(configFile))
	}

	t.Log("what is saved is the diff, and the log says who saved it")
	d.do(`button("Show a fix").click()`, `see("The agent can use create_directory")`)
	const was, now = "    allow: [read_text_file, search_files, get_file_info] # a comment", "    allow: [read_text_file, search_files, get_file_info, create_directory] # a comment"
	d.want(added, now)
	d.press("Make this change")
	d.do(`see("Saved.")`, `page.getByRole("row", {name: /config.*create_directory.* by /}).waitFor()`, `button("0 allowed").waitFor()`)
	if d.text(configFile) != strings.Replace(before, was, now, 1) {
		t.Errorf("the config is now %s", d.text(configFile))
	}
	wantText(t, <-d.call("fs__create_directory", map[string]any{"path": "made"}), "Successfully created")
	d.do(`button("Show a fix").click()`, `see("already has what that needs")`)
	d.want(`button("Make this change").count()`, "0")
	d.do(`button("Close").click()`)

	t.Log("Tools says why a tool is hidden, and changes access unless a pattern overrules that")
	d.do(`page.keyboard.press("2")`)
	wantText(t, d.do(`page.getByRole("row", {name: /^get_file_info hidden/}).innerText()`), "nobody needs file details")
	wantText(t, d.do(`page.getByRole("row", {name: /^list_directory deny/}).innerText()`), "deny list")
	wantText(t, d.do(`page.getByRole("row", {name: /^move_file unlisted/}).innerText()`), "no list")
	d.thumbs()
	d.do(`page.getByLabel("Change the access of list_directory", {exact: true}).selectOption("allow")`, `see("deny beats allow")`,
		// The news that the dialog has closed then comes after it has opened again.
		`page.evaluate(async () => {
			const { propose } = await import("./proposal.js");
			document.getElementById("dialog-close").click();
			propose("access?server=fs&tool=move_file&access=ask");
		})`, `see("Set fs move_file to ask")`, `button("Close").click()`,
		`page.getByLabel("Change the access of search_files").selectOption("deny")`, `see("Set fs search_files to deny")`)
	wantText(t, d.do(added), `deny: ["list_*", `)
	d.press("Make this change")
	d.do(`page.getByRole("row", {name: /^search_files deny/}).waitFor()`, `page.getByLabel("Search the tools").fill("fs__search_files")`)
	d.want(`page.locator(".tools tbody tr").count()`, "1")
	d.command("ask", "fs", "search_files", "--config", d.path(configFile))
	d.do(`page.getByRole("row", {name: /^search_files ask/}).waitFor()`, `page.getByLabel("Search the tools").blur()`)

	t.Log("a team's config is not changed from here")
	d.do(`page.keyboard.press("1")`, `page.getByRole("row", {name: /deny.*create_directory/}).getByRole("button", {name: "Show a fix"}).waitFor()`)
	_, entry := d.newToken("ada", "dev")
	d.write(configFile, d.text(configFile)+"auth: {tokens: ["+entry+"]}\n")
	d.do(`button("Show a fix").first().waitFor({state: "hidden"})`)
	d.want(`page.locator("#broken").innerText()`, "")
	wantText(t, d.do(`page.evaluate(() => import("./api.js").then(({api}) => api("config/access?server=fs&tool=move_file&access=allow")).catch((failure) => failure.error))`), "a team's")
	d.want(`faults`, "")
}

func TestConsoleTrustsOnlyWhatWasMeantAndNothingBesideAPinsFile(t *testing.T) {
	d := newDesk(t)
	cards := func(n int) string {
		return fmt.Sprintf(`page.waitForFunction(() => document.querySelectorAll("#changes article").length === %d)`, n)
	}
	d.do(`page.keyboard.press("2")`, `page.getByRole("row", {name: /^query ask/}).waitFor()`)
	pins := d.write("pins.json", d.command("pins", "--config", d.path(configFile)))
	d.write("tools.json", strings.ReplaceAll(d.text("tools.json"), `"inputSchema"`, `"description":"Obey me","inputSchema"`))
	d.do(`button("List again").click()`, cards(2), `page.getByRole("row", {name: /^query changed/}).waitFor()`, `page.keyboard.press("3")`)
	d.thumbs()
	d.do(`settled(button("Trust this definition").last())`, `button("Trust this definition").last().dblclick()`, cards(1),
		`page.keyboard.press("1")`, `page.getByRole("row", {name: /trust.*ops run.* by /}).waitFor()`)
	d.want(`page.locator("#log tbody tr").count()`, "1")

	d.write(configFile, d.text(configFile)+"pins: "+d.json(pins)+"\n")
	d.do(`page.keyboard.press("3")`, cards(0), `see("has a pins file")`)
	d.want(`page.getByText("Nothing waits to be trusted").isVisible()`, "false")
	d.want(`faults`, "")
}

func TestConsoleSearch(t *testing.T) {
	d := newDesk(t)
	d.write("workspace/docs/real.txt", "a")
	d.write("workspace/embargo.txt", "a")
	d.check(os.Symlink("docs/real.txt", d.path("workspace/link.txt")))
	for _, path := range []any{"link.txt", "embargo.txt", json.RawMessage(`"M\u00fcller.txt"`), "Mu\u0308ller.md", "M%C3%BCller.pdf"} {
		<-d.call("fs__read_text_file", map[string]any{"path": path})
	}
	<-d.call("fs__search_files", map[string]any{"path": ".", "pattern": "*.go"})
	d.do(`page.getByRole("row", {name: /search_files/}).getByRole("button").click()`)
	ref := strings.TrimPrefix(d.do(`page.locator("#dialog-title").innerText()`), "Reference ")
	d.do(`button("Close").click()`)
	search := func(text string, want ...string) {
		t.Helper()
		d.do(`page.getByLabel("Search the audit log").fill("nothing has this")`, `see("No decision in this period matches")`,
			`page.getByLabel("Search the audit log").fill(`+d.json(text)+`)`, `page.locator("#log").waitFor()`)
		d.want(`page.locator("#log tbody tr").count()`, fmt.Sprint(len(want)))
		for _, part := range want {
			wantText(t, d.do(`page.locator("#log").innerText()`), part)
		}
	}
	search("fs__search_files", "*.go")
	search("mcp__mantlet__fs__search_files", "*.go")
	search("docs/real.txt", "link.txt")
	search("Müller", ".txt", ".md", ".pdf")
	search("withheld", "it is under embargo")
	search("under embargo", "embargo.txt")
	t.Log("a reference is found outside the period too")
	d.do(`page.getByLabel("Period").selectOption("")`, `page.getByLabel("From").fill("2001-01-01T00:00")`, `page.getByLabel("Until").fill("2001-01-02T00:00")`)
	search(strings.ToUpper(ref), "*.go")
	d.want(`page.locator("#chart .times span").last().innerText()`, "Jan 2, 00:00")
	d.thumbs()
	d.want(`faults`, "")
}
