package integration

import "testing"

const refunds = `budgets: [{name: refunds, server: s, tools: [echo, hold], sum: amount, max: 500, per: 24h`

func refund(amount raw) raw { return callParams("s__echo", `{"amount":`+amount+`}`) }

func TestABudgetIsSharedAndOutlivesAKill(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	h.configure(refunds+"}]", s.entry("s", `allow: ["*"], ask: [hold]`))
	first, second := h.run(legacy), h.run(modern)
	first.asked(callParams("s__hold", `{"amount":300}`)).answer(formAllows)
	s.held()
	must(t, first.mantlet.cmd.Process.Kill())
	first.mantlet.wait()

	wantDenied(t, second.do("tools/call", refund(`201`)), `the budget "refunds" of 500 in amount per 24h, with 200 left`, "enough is free in 2")
	wantEqual(t, h.lastDecision().text("rule"), "budget")
	// Nobody is asked about a call that cannot run.
	wantDenied(t, second.call("s__hold", `{"amount":201}`), "200 left")

	explained, _ := h.mantlet("explain", "s", "echo", `{"amount":201}`)
	wantContains(t, explained, "deny", "200 left")
	explained, _ = h.mantlet("explain", "s", "echo", `{"amount":200}`)
	wantContains(t, explained, "allow")
	wantOK(t, second.do("tools/call", refund(`200`)))
}

func TestAPersonCanLetOneCallPassABudget(t *testing.T) {
	forEach(t, []era{legacy, modern}, func(t *testing.T, e era) {
		h, s := newHome(t), newServer(t, legacy, overStdio)
		h.configure(refunds+", over: ask}]", s.entry("s", allowAll))
		r := h.record(e, s, func(c *client) {
			wantOK(t, c.do("tools/call", refund(`300`)))
			q := c.asked(refund(`300`))
			wantContains(t, q.message(), `it would pass the budget "refunds" of 500 in amount per 24h`)
			wantDenied(t, c.reply(q.answer(`{"action":"decline"}`)), "did not approve")
			wantOK(t, c.do("tools/call", refund(`100`)))

			wantOK(t, c.reply(c.asked(refund(`300`)).answer(formAllows)))
			wantContains(t, string(h.lastDecision().at("reasons")), "would pass the budget")
			// What was approved counts too.
			id, approval := c.waiting(refund(`1`))
			h.approve(approval)
			wantOK(t, c.reply(id))
		})
		wantEqual(t, s.count("tools/call"), 4)
		r.replay(0)
		h.configure(refunds+"}]", s.entry("s", allowAll))
		wantContains(t, r.replay(1), "was: ask", "now: deny", "with 200 left")
	})
}

func TestAServersQuestionDoesNotCountACallTwice(t *testing.T) {
	forEach(t, eraPairings, func(t *testing.T, p pairing) {
		h, s := newHome(t), newServer(t, p.server, p.transport)
		h.configure(refunds+"}]", s.entry("s", allowAll))
		r := h.record(p.client, s, func(c *client) {
			params := callParams("s__hold", `{"amount":400}`)
			id := c.begin("tools/call", params)
			call := s.held()
			for range 2 {
				answered := call.ask("elicitation/create", form)
				id = c.question(id, "tools/call", params).answer(accepted)
				_, call = answered()
			}
			call.reply(textResult("refunded"))
			wantOK(t, c.reply(id))
			wantDenied(t, c.do("tools/call", refund(`101`)), "with 100 left")
		})
		r.replay(0)
	})
}

func TestBudgetsLeaveBuiltinToolsAndOldRecordingsAlone(t *testing.T) {
	r := recordCalls(t)
	r.configure("budgets: [{name: all, max: 1, per: 1h}, {name: slip, tools: [s__echo], max: 1, per: 1h}]", r.server.entry("s", "allow: [echo, count]"))
	r.replay(0)
	for range 2 {
		_, _, status := r.hook(hookPayload(r.work, "Read", "file_path", "notes.txt"))
		wantEqual(t, status, 0)
	}
	output, _ := r.mantlet("doctor")
	wantContains(t, output, `"s__echo" in budget "slip" matches no tool`)
}
