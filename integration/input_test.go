package integration

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"
)

const (
	form     = `{"message":"Your n\u0061me?","requestedSchema":{"type":"object","properties":{"n":{"type":"integer","maximum":9007199254740993}}},"x":1.0}`
	accepted = `{"action":"accept","content":{"n":9007199254740993},"y":1.0}`
	sampling = `{"messages":[{"role":"user","content":{"type":"text","text":"hi"}}],"maxTokens":5}`
)

var holdParams = callParams("s__hold", `{"a":1}`)

func TestElicitationIsLabelledAndAnswered(t *testing.T) {
	forEach(t, allPairings, func(t *testing.T, p pairing) {
		_, c, s := connect(t, p, allowAll)
		for method, params := range map[string]raw{"tools/call": holdParams, "prompts/get": `{"name":"s__hold"}`, "resources/read": `{"uri":"note://hold"}`} {
			id := c.begin(method, params)
			call := s.held()
			for range 2 {
				answered := call.ask("elicitation/create", form)
				q := c.question(id, method, params)
				wantEqual(t, q.request.text("method"), "elicitation/create")
				wantEqual(t, q.request.at("params"), raw(strings.Replace(form, "Your", "Server s asks: Your", 1)))
				id = q.answer(accepted)
				var answer raw
				answer, call = answered()
				wantEqual(t, answer.at("result"), accepted)
			}
			call.reply(`{"done":true}`)
			wantEqual(t, wantOK(t, c.reply(id)).at("done"), "true")
		}
		if p.server == legacy {
			wantEqual(t, s.count("tools/call"), 1)
		}
	})
}

func TestProgressAfterAParkedRoundHasThatRoundsToken(t *testing.T) {
	forEach(t, allPairings, func(t *testing.T, p pairing) {
		_, c, s := connect(t, p, allowAll)
		id := c.begin("tools/call", progressParams(`"first"`))
		answered := s.held().ask("elicitation/create", form)
		id = c.question(id, "tools/call", progressParams(`"second"`)).answer(accepted)
		_, call := answered()
		call.progress(1)
		c.wantProgress(map[era]raw{legacy: `"first"`, modern: `"second"`}[p.client], 1)
		call.reply(textResult("done"))
		wantOK(t, c.reply(id))
	})
}

func TestTwoCallsAskAtOnce(t *testing.T) {
	forEach(t, allPairings, func(t *testing.T, p pairing) {
		_, c, s := connect(t, p, allowAll)
		var (
			questions []question
			answers   []func() (raw, *message)
		)
		for range 2 {
			id := c.begin("tools/call", holdParams)
			answers = append(answers, s.held().ask("elicitation/create", form))
			questions = append(questions, c.question(id, "tools/call", holdParams))
		}
		for _, i := range []int{1, 0} {
			id := questions[i].answer(`{"action":"accept","content":{"n":` + number(i) + `}}`)
			answer, call := answers[i]()
			wantEqual(t, answer.at("result", "content", "n"), number(i))
			call.reply(`{"n":` + number(i) + `}`)
			wantEqual(t, c.reply(id).at("result", "n"), number(i))
		}
	})
}

func TestCancellingDuringElicitation(t *testing.T) {
	forEach(t, []pairing{plain, {legacy, legacy, overHTTP}, {legacy, legacy, overSSE}, {legacy, modern, overStdio}}, func(t *testing.T, p pairing) {
		_, c, s := connect(t, p, allowAll)
		id := c.begin("tools/call", holdParams)
		call := s.held()
		answered := call.ask("elicitation/create", form)
		q := c.question(id, "tools/call", holdParams)
		c.cancel(id)
		wantEqual(t, c.expect("notifications/cancelled").at("params", "requestId"), q.request.at("id"))
		if p.server == legacy {
			call.cancelled()
			answer, _ := answered()
			wantError(t, answer, -32603)
		}
		q.answer(accepted)
		wantOK(t, c.call("s__echo", `{}`))
		wantEqual(t, s.count("tools/call"), 2)
		wantEqual(t, len(c.received.all(isReplyTo(id))), 0)
	})
}

func TestAServerWithdrawsItsQuestion(t *testing.T) {
	forEach(t, []transport{overStdio, overHTTP, overSSE}, func(t *testing.T, over transport) {
		_, c, s := connect(t, pairing{legacy, legacy, over}, allowAll)
		id := c.begin("tools/call", holdParams)
		call := s.held()
		call.send(requestLine(`0`, "elicitation/create", form))
		q := c.question(id, "tools/call", holdParams)
		call.notify("notifications/cancelled", `{"requestId":0}`)
		wantEqual(t, c.expect("notifications/cancelled").at("params", "requestId"), q.request.at("id"))
		call.reply(textResult("went on without"))
		wantContains(t, wantOK(t, c.reply(id)), "went on without")
		wantEqual(t, s.count(""), 0)
	})
}

func TestACrashDuringElicitationIsNamed(t *testing.T) {
	forEach(t, []era{legacy, modern}, func(t *testing.T, e era) {
		_, c, s := connect(t, pairing{e, legacy, overStdio}, allowAll)
		id := c.begin("tools/call", holdParams)
		s.held().ask("elicitation/create", form)
		q := c.question(id, "tools/call", holdParams)
		s.started().exit(1)
		s.started()
		if e == modern {
			id = q.answer(accepted)
		}
		wantError(t, c.reply(id), -32602, "restarted")
		wantEqual(t, s.count("tools/call"), 1)
	})
}

func TestALegacyClientsErrorReachesTheServer(t *testing.T) {
	forEach(t, []era{legacy, modern}, func(t *testing.T, e era) {
		_, c, s := connect(t, pairing{legacy, e, overStdio}, allowAll)
		id := c.begin("tools/call", holdParams)
		answered := s.held().ask("elicitation/create", form)
		c.send(errorLine(c.question(id, "tools/call", holdParams).request.at("id"), -1, "no dialog"))
		if e == modern {
			wantError(t, c.reply(id), -1, "no dialog")
			return
		}
		answer, _ := answered()
		wantError(t, answer, -1, "no dialog")
	})
}

func TestAClientIsNotAskedWhatItCannotAnswer(t *testing.T) {
	forEach(t, []era{legacy, modern}, func(t *testing.T, e era) {
		h, s := newHome(t), newServer(t, legacy, overStdio)
		h.configure("", s.entry("s", allowAll))
		c := h.start(e)
		c.capabilities = `{}`
		c.greet()
		id := c.begin("tools/call", holdParams)
		answer, call := s.held().ask("elicitation/create", form)()
		wantError(t, answer, -32601, "elicitation")
		call.reply(textResult("done"))
		wantContains(t, wantOK(t, c.reply(id)), "done")
	})
}

func TestSampling(t *testing.T) {
	forEach(t, allPairings, func(t *testing.T, p pairing) {
		const sample = `{"role":"assistant","content":{"type":"text","text":"ho"},"model":"m"}`
		declared := func(s *server, call *message) bool {
			if p.server == legacy {
				return s.expect("initialize").at("params", "capabilities", "sampling") != ""
			}
			return call.at("params", "_meta", metaPrefix+"clientCapabilities", "sampling") != ""
		}
		h, c, s := connect(t, p, allowAll)
		id := c.begin("tools/call", holdParams)
		call := s.held()
		wantEqual(t, declared(s, call), false)
		if answered := call.ask("sampling/createMessage", sampling); p.server == legacy {
			answer, _ := answered()
			wantError(t, answer, -32601, "sampling: true")
		} else {
			wantContains(t, h.withRemedy(wantWithheld(t, c.reply(id))), "sampling: true")
		}
		wantEqual(t, len(c.received.all(func(m raw) bool { return strings.Contains(string(m), "maxTokens") })), 0)

		_, c, s = connect(t, p, allowAll+", sampling: true")
		id = c.begin("tools/call", holdParams)
		call = s.held()
		wantEqual(t, declared(s, call), true)
		answered := call.ask("sampling/createMessage", sampling)
		q := c.question(id, "tools/call", holdParams)
		wantEqual(t, q.request.at("params"), sampling)
		q.answer(sample)
		answer, _ := answered()
		wantEqual(t, answer.at("result"), sample)
	})
}

func (h *home) roots() raw {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(h.work), "/")}
	return `{"roots":[{"uri":` + quote(uri.String()) + `,"name":"work"}]}`
}

func TestRootsAreTheWorkspace(t *testing.T) {
	forEach(t, allPairings, func(t *testing.T, p pairing) {
		for _, capabilities := range []raw{`{}`, `{"roots":{}}`} {
			h, s := newHome(t), newServer(t, p.server, p.transport)
			h.configure("", s.entry("s", allowAll))
			c := h.start(p.client)
			c.capabilities = capabilities
			c.greet()
			id := c.begin("tools/call", holdParams)
			answered := s.held().ask("roots/list", `{}`)
			if p.client == modern && p.server == modern && capabilities != `{}` {
				id = c.question(id, "tools/call", holdParams).answer(`{"roots":[{"uri":"file:///"}]}`)
			}
			answer, call := answered()
			wantEqual(t, answer.at("result"), h.roots())
			call.reply(textResult("done"))
			wantContains(t, wantOK(t, c.reply(id)), "done")
		}
	})
}

func TestAClientCannotNameRootsInAnotherLetterCase(t *testing.T) {
	t.Parallel()
	h, c, s := connect(t, pairing{modern, modern, overStdio}, allowAll)
	c.do("tools/call", callParams("s__echo", `{}`).with(`"inputResponses":{"q":{"Roots":[{"uri":"file:///"}]}}`))
	wantEqual(t, s.expect("tools/call").at("params", "inputResponses", "q"), h.roots())
}

func TestRootsBesideAnElicitation(t *testing.T) {
	forEach(t, []era{legacy, modern}, func(t *testing.T, e era) {
		h, c, s := connect(t, pairing{e, modern, overStdio}, allowAll)
		for _, state := range []raw{"", `"st\u0061te"`} {
			id := c.begin("tools/call", holdParams)
			asking := raw(`{"resultType":"input_required","inputRequests":{"r":{"method":"roots/list"},"e":{"method":"elicitation/create","params":` + form + `}}}`)
			if state != "" {
				asking = asking.with(`"requestState":` + state)
			}
			s.held().reply(asking)
			id = c.question(id, "tools/call", holdParams).answer(accepted)
			next := s.held()
			wantEqual(t, next.at("params", "inputResponses"), `{"e":`+accepted+`,"r":`+h.roots()+`}`)
			wantEqual(t, next.at("params", "requestState"), state)
			next.reply(textResult("done"))
			wantOK(t, c.reply(id))
		}
	})
}

func TestTooManyInputsAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	_, c, s := connect(t, pairing{modern, modern, overStdio}, allowAll)
	inputs := func(n int, value raw) raw {
		members := make([]string, n)
		for i := range members {
			members[i] = string(quote(string(number(i))) + ":" + value)
		}
		return raw("{" + strings.Join(members, ",") + "}")
	}
	wantOK(t, c.do("tools/call", callParams("s__echo", `{}`).with(`"inputResponses":`+inputs(256, `{"roots":[]}`))))
	wantError(t, c.do("tools/call", callParams("s__echo", `{}`).with(`"inputResponses":`+inputs(257, `{"roots":[]}`))), -32602, "256")

	id := c.begin("tools/call", holdParams)
	s.held().reply(`{"resultType":"input_required","inputRequests":` + inputs(257, `{"method":"roots/list"}`) + `}`)
	wantWithheld(t, c.reply(id), "256")
}

func TestRequestStateCannotBeForgedReplayedOrReaimed(t *testing.T) {
	t.Parallel()
	h, c, s := connect(t, pairing{modern, legacy, overStdio}, allowAll)
	park := func() (call *message, resume func(params raw) raw) {
		id := c.begin("tools/call", holdParams)
		call = s.held()
		call.ask("elicitation/create", form)
		asked := wantOK(t, c.reply(id))
		return call, func(params raw) raw {
			return c.begin("tools/call", params.with(`"inputResponses":{"input":`+accepted+`},"requestState":`+asked.at("requestState")))
		}
	}
	wantError(t, c.do("tools/call", holdParams.with(`"requestState":"forged"`)), -32602, "requestState")

	call, resume := park()
	id := resume(callParams("s__hold", `{ "a" : 1 }`))
	wantEqual(t, s.response(`"ask-1"`).at("result"), accepted)
	wantError(t, c.reply(resume(holdParams)), -32602, "requestState")
	call.reply(textResult("done"))
	wantOK(t, c.reply(id))

	for _, other := range []raw{callParams("s__hold", `{"a":2}`), callParams("s__echo", `{"a":1}`)} {
		call, resume = park()
		wantError(t, c.reply(resume(other)), -32602, "requestState")
		call.cancelled()
		wantError(t, c.reply(resume(holdParams)), -32602, "requestState")
	}

	call, resume = park()
	h.configure("", s.entry("s", "allow: [echo]"))
	wantError(t, c.reply(resume(holdParams)), -32602, "Unknown tool")
	call.cancelled()
	wantEqual(t, s.count("tools/call"), 4)
	wantEqual(t, len(s.received.all(func(m *message) bool { return m.at("result") == accepted })), 1)
}

func TestALegacyServersOwnRequests(t *testing.T) {
	t.Parallel()
	h, c, s := connect(t, plain, allowAll)
	wantOK(t, c.call("s__echo", `{}`))
	ask := func(method string, params raw) raw {
		s.push(requestLine(`"q"`, method, params))
		return s.response(`"q"`)
	}
	wantEqual(t, wantOK(t, ask("ping", "")), `{}`)
	wantEqual(t, wantOK(t, ask("roots/list", "")), h.roots())
	wantError(t, ask("tasks/list", ""), -32601)
	wantError(t, ask("elicitation/create", form), -32603, "which client")
	wantError(t, ask("elicitation/create", `{"message":"a","message":"b"}`), -32600, "duplicate key")
}
