package integration

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

const writesFile = `pin: false, sandbox: {mode: off}, tools: {echo: {roles: {file: write_path, copy: write_path}}}`

func TestAReasonThatTakesAnothersPlaceIsAskedAbout(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	h.write("rules.rego", `package mantlet.call
ask contains "it overwrites a file" if input.paths[0].kind == "file"
ask contains sprintf("it makes a file at %d", [time.now_ns()]) if input.paths[0].kind != "file"
`)
	h.configure("policy: [rules.rego]", s.entry("s", "allow: [echo], "+writesFile))
	c, params := h.run(modern), callParams("s__echo", `{"file":"a.txt"}`)
	// A reason that only the clock has reworded is the same reason.
	wantEqual(t, wantOK(t, c.reply(c.asked(params).answer(formAllows))).text("resultType"), "complete")

	q := c.asked(params)
	wantContains(t, q.message(), "it makes a file")
	h.write("work/a.txt", "precious")
	wantContains(t, c.question(q.answer(formAllows), "tools/call", params).message(), "it overwrites a file")
	wantEqual(t, s.count("tools/call"), 1)
}

func TestALookWhileAFormIsOpenDoesNotExcuseTheCall(t *testing.T) {
	forEach(t, bothEras, func(t *testing.T, e era) {
		_, c, l := connectLedger(t, pairing{e, legacy, overStdio}, "", "ask: [refund], "+fmt.Sprintf(verifiedRefund, ""))
		params := callParams("refund", `{"account_id":42}`)
		c.look()
		q := c.asked(params)
		c.look()
		wantOK(t, c.reply(q.answer(formAllows)))

		q = c.asked(params)
		l.shows("frozen")
		c.look()
		wantDenied(t, c.reply(q.answer(formAllows)), "seen something else")
		wantEqual(t, l.calls("refund"), 1)
	})
}

func TestAPromptListsEachPathOnce(t *testing.T) {
	t.Parallel()
	h, c, _ := connect(t, plain, askAll+", "+writesFile)
	message := c.asked(callParams("s__echo", `{"file":"a.txt","copy":`+quote(filepath.Join(h.work, "a.txt"))+`}`)).message()
	wantEqual(t, strings.Count(message, "Path to write"), 1)
}

func TestAPromptClaimsNoTargetOnAnotherMachine(t *testing.T) {
	t.Parallel()
	_, c, _ := connect(t, pairing{modern, modern, overHTTP}, askAll+", remote: {root: /srv}, tools: {echo: {roles: {file: write_path}}}")
	wantContains(t, c.asked(callParams("s__echo", `{"file":"a.txt"}`)).message(), `Path to write: "/srv/a.txt"`, "real target: unknown")
}

func TestAFormWithNoDecisionNamesTheMend(t *testing.T) {
	t.Parallel()
	h, c, _ := connect(t, plain, askAll)
	for _, answer := range []raw{`{"action":"decline"}`, `{"action":"accept","content":{}}`} {
		wantContains(t, h.withRemedy(wantDenied(t, c.reply(c.asked(echoParams).answer(answer)))), "via: terminal")
	}
	wantLacks(t, h.withRemedy(wantDenied(t, c.reply(c.asked(echoParams).answer(`{"action":"accept","content":{"decision":"deny"}}`)))), "via: terminal")
}

func TestAMantletBehindAMantletCanAsk(t *testing.T) {
	forEach(t, []string{"allow", "ask"}, func(t *testing.T, outerList string) {
		inner, s := newHome(t), newServer(t, legacy, overStdio)
		inner.configure("", s.entry("s", askAll))
		outer := newHome(t)
		outer.configure("", fmt.Sprintf(`team: {url: %q, prefix: "", %s: ["*"]}`, inner.serve().url, outerList))
		c := outer.run(modern)
		q := c.asked(echoParams)
		if outerList == "ask" {
			q = c.question(q.answer(formAllows), "tools/call", echoParams)
		}
		wantContains(t, q.message(), "Server team asks: Mantlet asks")
		wantEqual(t, wantOK(t, c.reply(q.answer(formAllows))).text("content", "0", "text"), `{"a":1}`)
	})
}

func TestAKilledMantletsRequestsTakeNoPlace(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, modern, overStdio)
	h.configure("limits: {calls: 2}", s.entry("s", askAll))
	for range 2 {
		c := h.run(modern)
		c.asked(echoParams)
		c.asked(echoParams)
		c.kill()
	}
}

// atQuestion runs `mantlet approve` up to its question. finish types something, and waits for the end.
func (h *home) atQuestion(id string) (finish func(typed string) (screen string, status int)) {
	h.t.Helper()
	cmd := h.command("approve", id)
	terminal, err := pty.Start(cmd)
	if err != nil {
		h.t.Skip(err)
	}
	h.t.Cleanup(func() { terminal.Close() })
	stop := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	var shown strings.Builder
	for !strings.HasSuffix(shown.String(), "[y/N] ") {
		_, err := io.CopyN(&shown, terminal, 1)
		must(h.t, err)
	}
	return func(typed string) (string, int) {
		defer stop.Stop()
		_, err := io.WriteString(terminal, typed)
		must(h.t, err)
		rest, _ := io.ReadAll(terminal) // Linux ends the output with an error.
		_ = cmd.Wait()
		return string(rest), cmd.ProcessState.ExitCode()
	}
}

func TestAYesAtTheTerminalIsForTheQuestionOnItsScreen(t *testing.T) {
	t.Parallel()
	h, s := withLabels(t, "approval: {via: terminal}")
	c := h.start(legacy)
	c.capabilities = `{}`
	c.greet()
	_, approval := c.waiting(in("", "wire"))
	slow := h.atQuestion(approval)
	c.passes("", "web", "db")
	h.approve(approval)
	c.expect("notifications/progress")

	screen, status := slow("y\n")
	wantContains(t, screen, "no longer waits as it was shown")
	wantEqual(t, status, 2)
	wantContains(t, h.pending()[0], "Rule of Two")
	wantEqual(t, s.calls("wire"), 0)
}

func TestCtrlCEndsTheQuestion(t *testing.T) {
	t.Parallel()
	h, c, _ := formless(t, askAll)
	id, approval := c.waiting(echoParams)
	_, status := h.atQuestion(approval)("\x03")
	wantEqual(t, status, 1)

	h.mantlet("reject", approval)
	wantDenied(t, c.reply(id))
	wantContains(t, h.lastDecision().text("approver"), "with no terminal")
}

func TestAWaiverGivenDuringAFormIsNamedInTheLog(t *testing.T) {
	t.Parallel()
	h, _ := withLabels(t, "")
	c := h.run(modern)
	c.passes("", "web", "db")
	first := c.asked(in("", "mail"))
	wantOK(t, c.reply(c.asked(in("", "mail")).answer(formWaives)))
	wantOK(t, c.reply(first.answer(formCancels)))
	wantContains(t, h.lastDecision().text("approver"), "in a form")
}

func TestOverHTTPTaintIsThePrincipalsUntilItExpires(t *testing.T) {
	t.Parallel()
	h, _ := withLabels(t, "approval: {via: none}")
	h.serve().dial(legacy).passes("", "web", "db")
	c := h.serve().dial(modern)
	wantDenied(t, c.do("tools/call", in("", "mail")), "Rule of Two")
	c.passes("one", "mail")

	const almostEightHours = 8*time.Hour - 30*time.Minute
	db := h.stateDB()
	age := func(d time.Duration) {
		_, err := db.Exec(`UPDATE taint SET expires_nano = expires_nano - $1`, d.Nanoseconds())
		must(t, err)
	}
	age(almostEightHours)
	wantDenied(t, c.do("tools/call", in("", "mail")), "Rule of Two")
	age(time.Hour)
	c.passes("", "mail")
}
