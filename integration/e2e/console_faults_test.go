//go:build e2e && unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

const faultsConfig = `version: 1
approval: {timeout: 10m}
policy: [%q]
servers:
  fs: {command: %q, args: [.], preset: filesystem, sandbox: {mode: off}, allow: [%s], ask: [write_file]}
`

func TestConsoleActsOnlyOnWhatWasMeantAndShowsWhatIsSo(t *testing.T) {
	p := newProject(t)
	if installed.Chromium == "" {
		t.Skip("chromium is not on PATH")
	}
	rules := p.write("rules.rego", "package mantlet.call\n")
	config := func(allow string) string {
		return fmt.Sprintf(faultsConfig, rules, p.program("mcp-server-filesystem"), allow)
	}
	client := p.connect(config("read_text_file"))
	link, process := p.console()
	b := p.newTab()
	b.do(`page.goto(`+p.json(link)+`)`, `see("No call is waiting")`, `page.setViewportSize({width: 1360, height: 600})`)
	waiting := func(n int) string {
		return fmt.Sprintf(`page.waitForFunction(() => document.querySelectorAll("#waiting article").length === %d)`, n)
	}
	var results []<-chan string
	for i := range 5 {
		results = append(results, callLater(t, client, "fs__write_file", map[string]any{"path": fmt.Sprint(i, ".txt"), "content": "one\n\t\"two\"\u202e\n"}))
		b.do(waiting(i + 1))
	}
	b.want(`card("fs").first().locator("ins").allTextContents()`, "one,\t\"two\"\\u202e")

	t.Log("the card above slides under the pointer, and takes no click")
	// The click is made in the page, in the frame of the move, so that no load on this machine can make it late.
	b.do(`settled(button("Approve once").last())`, `page.evaluate(() => {
		const { x, y } = [...document.querySelectorAll("#waiting .primary")].at(-1).getBoundingClientRect();
		new MutationObserver((_, once) => {
			once.disconnect();
			const under = document.elementFromPoint(x + 5, y + 5);
			under.click();
			window.second = [under.textContent, under.closest("article").ariaBusy ?? "ignored"];
		}).observe(document.getElementById("waiting"), {childList: true});
	})`, `button("Approve once").last().click()`, waiting(4))
	b.want(`page.evaluate(() => window.second)`, "Approve once,ignored")
	wantText(t, <-results[4], "Successfully wrote")

	t.Log("nor does a button that has just been scrolled, or the second half of a double click")
	b.do(`settled(button("Reject").last())`)
	for _, click := range []string{`last.dispatchEvent(new MouseEvent("click", {detail: 2}))`, `scrollBy(0, -5); last.click()`} {
		b.want(`button("Reject").last().evaluate((last) => { `+click+`; return last.closest("article").ariaBusy })`, "null")
	}
	b.do(`settled(button("Reject").last())`, `button("Reject").last().dblclick()`, waiting(3))
	wantText(t, <-results[3], "did not approve")

	t.Log("a click gets through beside seven more tabs")
	b.do(`page.evaluate(() => { window.others = Array.from({length: 7}, () => open(location.href)) })`,
		`page.waitForFunction(() => others.every((other) => other.document.querySelectorAll("#waiting article").length === 3), null, {polling: 100})`,
		`page.bringToFront()`, `settled(button("Approve once").last())`, `button("Approve once").last().click()`, waiting(2),
		`page.evaluate(() => others.forEach((other) => other.close()))`)
	wantText(t, <-results[2], "Successfully wrote")

	t.Log("an approved call that is then refused says so")
	p.write("rules.rego", "package mantlet.call\n\ndeny contains \"not today\" if input.args.path == \"1.txt\"\n")
	b.do(`settled(button("Approve once").last())`, `button("Approve once").last().click()`, `see("Approved, but then refused: not today")`)
	wantText(t, <-results[1], "not today")

	t.Log("the log names the approver and the remedy, turns pages, takes a range, and keeps its search")
	wantText(t, b.do(`page.getByRole("row", {name: /allow.*4\.txt/}).innerText()`), ", in the console")
	p.write("workspace/.env", "DB_PASSWORD=Winter!2026#shop\n")
	<-callLater(t, client, "fs__read_text_file", map[string]any{"path": ".env"})
	wantText(t, b.do(`page.getByRole("row", {name: /deny.*\.env/}).locator(".remedy").innerText()`), "paths.except")
	wantText(t, b.do(`page.getByRole("row", {name: /deny.*not today/}).innerText()`), "rules.rego:3")
	for range 200 {
		<-callLater(t, client, "fs__read_text_file", map[string]any{"path": "4.txt"})
	}
	b.do(`page.getByRole("row", {name: /ask.*0\.txt/}).waitFor({state: "detached"})`, `button("Older").click()`, `page.getByRole("row", {name: /ask.*0\.txt/}).waitFor()`,
		`page.getByLabel("Search the audit log").fill("not today")`, `page.waitForFunction(() => document.querySelectorAll("#log tbody tr").length === 1)`,
		`page.reload()`, `page.getByRole("row", {name: /not today/}).waitFor()`)
	b.want(`page.locator("#log tbody tr").count()`, "1")
	b.do(`page.getByLabel("Period").selectOption("")`, `page.getByLabel("From").fill("2001-01-01T00:00")`, `page.getByLabel("Until").fill("2001-01-02T00:00")`,
		`see("No decision in this period matches")`, `page.getByLabel("Until").blur()`)

	t.Log("Tools follows the config, and a broken one has a banner")
	b.do(`page.keyboard.press("2")`, `page.getByRole("row", {name: /^move_file unlisted/}).waitFor()`)
	p.write(configFile, config("move_file"))
	b.do(`page.getByRole("row", {name: /^move_file allow/}).waitFor()`)
	p.write(configFile, strings.Replace(config("move_file"), "approval", "bogus", 1))
	wantText(t, b.do(`page.locator("#broken .problem").innerText()`), "bogus")

	t.Log("a console that falls silent is not shown as live")
	p.check(process.Signal(syscall.SIGSTOP))
	b.do(`see("Offline")`)
	b.want(`page.locator("#waiting article").count()`, "0")
	p.check(process.Signal(syscall.SIGCONT))
	b.do(`see("Live")`)
	b.want(`faults`, "")
}
