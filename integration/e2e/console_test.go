//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
)

const consoleConfig = `version: 1
approval: {timeout: 10m}
servers:
  fs: {command: %q, args: [.], preset: filesystem, sandbox: {mode: off}, allow: [read_text_file], ask: [write_file]}
  notes: {command: node, args: [%q, %q], allow: [search], ask: ["<*"]}
`

// markup would run a script, load an image and hide what follows, were it ever parsed.
const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script><!--`

// A tab is a page in Chromium, which testdata/console/tab.mjs drives.
type tab struct {
	*project
	in  io.Writer
	out *json.Decoder
}

func (p *project) newTab() *tab {
	cmd := exec.Command(installed.Node, "testdata/console/tab.mjs", installed.NPMBin, installed.Chromium)
	cmd.Env, cmd.Stderr = p.environment(), p.logFile("tab-*.log")
	in, err := cmd.StdinPipe()
	p.check(err)
	out, err := cmd.StdoutPipe()
	p.check(err)
	p.check(cmd.Start())
	p.t.Cleanup(func() {
		in.Close()
		_ = cmd.Wait()
	})
	return &tab{p, in, json.NewDecoder(out)}
}

// do returns the last expression's value as text.
func (b *tab) do(expressions ...string) string {
	b.t.Helper()
	var result struct{ Value, Error string }
	for _, expression := range expressions {
		_, err := fmt.Fprintln(b.in, b.json(expression))
		b.check(err)
		b.check(b.out.Decode(&result))
		if result.Error != "" {
			b.t.Fatalf("%s: %s", expression, result.Error)
		}
	}
	return result.Value
}

func (b *tab) want(expression, want string) {
	b.t.Helper()
	if got := b.do(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// console starts the console at a terminal, and returns its link.
func (p *project) console() (link string, process *os.Process) {
	cmd := exec.CommandContext(p.t.Context(), installed.Mantlet, "console", "--config", p.path(configFile))
	cmd.Dir, cmd.Env = p.path("workspace"), append(p.environment(), "MANTLET_STATE_DIR="+p.path("state"))
	terminal, err := pty.Start(cmd)
	p.check(err)
	p.t.Cleanup(func() {
		terminal.Close()
		_ = cmd.Wait()
	})
	for screen := bufio.NewScanner(terminal); !strings.HasPrefix(link, "http://"); link = strings.TrimSpace(screen.Text()) {
		if !screen.Scan() {
			p.t.Fatalf("the console printed no link, and last: %s", link)
		}
	}
	return link, cmd.Process
}

// callLater makes a call in the background, and gives what the model would be shown.
func callLater(t *testing.T, client *mcpclient.Client, tool string, args map[string]any) <-chan string {
	shown := make(chan string, 1)
	go func() {
		result, err := client.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: args}})
		shown <- fmt.Sprint(result, err)
	}()
	return shown
}

func TestConsole(t *testing.T) {
	p := newProject(t)
	if installed.Chromium == "" {
		t.Skip("chromium is not on PATH")
	}
	offer := func(description string) {
		schema := map[string]string{"type": "object"}
		p.check(os.Rename(p.write("next.json", p.json([]map[string]any{
			{"name": "search", "description": description, "inputSchema": schema},
			{"name": markup, "description": markup, "inputSchema": schema},
		})), p.path("tools.json")))
	}
	offer("Search the notes")
	script, err := filepath.Abs("testdata/console/server.mjs")
	p.check(err)
	client := p.connect(fmt.Sprintf(consoleConfig, p.program("mcp-server-filesystem"), script, p.path("tools.json")))
	call := func(tool string, args map[string]any) <-chan string { return callLater(t, client, tool, args) }
	link, process := p.console()
	b := p.newTab()
	b.do(`page.goto(`+p.json(link)+`)`, `see("No call is waiting")`, `see("No decisions in this period")`)
	b.want(`page.url().includes("key")`, "false")

	t.Log("a waiting call shows both paths, and runs once it is approved")
	target := p.write("workspace/docs/real.txt", "old")
	p.check(os.Symlink("docs/real.txt", p.path("workspace/link.txt")))
	// This click lands the moment that the card does, and so cannot have been meant for it.
	b.do(`page.evaluate(() => new MutationObserver((_, once) => {
		once.disconnect();
		document.querySelector("#waiting .primary").click();
		window.hasty = document.querySelector("#waiting article").ariaBusy ? "sent" : "ignored";
	}).observe(document.getElementById("waiting"), {childList: true}))`)
	written := call("fs__write_file", map[string]any{"path": "link.txt", "content": "new" + strings.Repeat(".", 9000) + "MIDDLE" + strings.Repeat(".", 900)})
	card := b.do(`card("fs write_file").innerText()`)
	wantText(t, card, p.path("workspace/link.txt"))
	wantText(t, card, target)
	b.want(`page.evaluate(() => window.hasty)`, "ignored")
	b.want(`page.title()`, "(1) Mantlet")
	b.want(`card("fs write_file").getByText("MIDDLE").count()`, "0")
	b.do(`button("Show everything").click()`, `see("MIDDLE")`)
	if text, _ := os.ReadFile(target); string(text) != "old" {
		t.Fatal("the file was written before the approval")
	}
	b.do(`settled(button("Approve once"))`, `button("Approve once").click()`)
	wantText(t, <-written, "Successfully wrote")
	b.do(`see("No call is waiting")`, `page.getByRole("row", {name: /allow.*write_file.*ok/}).getByRole("button").click()`, `see(", in the console")`, `page.keyboard.press("Escape")`)

	t.Log("markup stays text, and the keyboard can reject")
	rejected := call("notes__"+markup, map[string]any{markup: markup, "file": "\u202etxt.exe", "note": "https://docs.example@paste.example/a"})
	card = b.do(`card("notes <img").innerText()`)
	wantText(t, card, markup)
	wantText(t, card, `\u202etxt.exe`)
	b.want(`card("notes <img").locator("mark").innerText()`, "paste.example")
	b.do(`page.setViewportSize({width: 360, height: 700})`)
	b.want(`page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)`, "true")
	b.do(`page.setViewportSize({width: 1360, height: 860})`, `page.locator("#waiting-title").focus()`, `page.keyboard.press("Tab")`, `settled(button("Reject"))`)
	b.want(`page.evaluate(() => document.activeElement.textContent)`, "Reject")
	b.do(`page.keyboard.press("Enter")`)
	wantText(t, <-rejected, "did not approve")

	t.Log("the log is live, and the filters narrow it and the chart")
	b.do(`button("1 denied").click()`, `page.waitForFunction(() => document.querySelectorAll("#log tbody tr").length === 1)`)
	wantText(t, b.do(`page.locator("#log").innerText()`), markup)
	b.want(`page.locator("#chart i").evaluateAll((bars) => bars.map((bar) => bar.className))`, "deny")
	b.do(`page.keyboard.press("/")`, `page.keyboard.type("write_file")`, `see("No decision in this period matches")`, `page.keyboard.press("Tab")`, `button("Pause").focus()`)

	t.Log("a changed tool is refused until its diff is trusted")
	offer("Search the notes " + markup)
	// Until the server's notice has arrived, the pinned tool is all that Mantlet knows.
	for tries := 0; !strings.Contains(<-call("notes__search", nil), "mantlet trust"); tries++ {
		time.Sleep(50 * time.Millisecond)
		if tries == 1000 {
			t.Fatal("the changed tool was never refused")
		}
	}
	b.do(`page.keyboard.press("2")`, `page.getByRole("row", {name: /^search changed/}).waitFor()`, `page.getByRole("row", {name: /^move_file unlisted/}).waitFor()`)
	wantText(t, b.do(`card("notes").innerText()`), markup)
	b.do(`page.getByRole("link", {name: "See the diff"}).click()`)
	wantText(t, b.do(`card("notes search").locator("ins mark").innerText()`), "<script>window.ran=1</script>")
	b.do(`settled(button("Trust this definition"))`, `button("Trust this definition").click()`, `see("Nothing waits to be trusted")`)
	wantText(t, <-call("notes__search", nil), "done")

	t.Log("observe mode is announced")
	b.want(`page.getByRole("alert").count()`, "0")
	p.write(configFile, "version: 1\nmode: observe\n")
	wantText(t, b.do(`page.getByRole("alert").innerText()`), "OBSERVE MODE")

	b.want(`page.evaluate(() => [window.ran ?? 0, document.querySelectorAll("main img, main script, dialog img").length])`, "0,0")
	b.want(`faults`, "")
	t.Log("control: the policy stops markup that is parsed, and the test sees that")
	b.want(`page.evaluate(() => { try { document.body.innerHTML = "<b>" } catch (e) { return e.name } })`, "TypeError")

	t.Log("a reload stays signed in, and the link is spent")
	b.do(`page.reload()`, `see("Nothing waits to be trusted")`)
	wantText(t, b.do(`faults`), "TrustedHTML")
	b.do(`browser.newPage().then(async (other) => { await other.goto(` + p.json(link) + `); await other.getByText("This link has been used").waitFor() })`)
	p.check(process.Signal(os.Interrupt))
	b.do(`see("The console does not answer")`)
}
