package integration

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

const resultRules = `package mantlet.result

says(word) if {
	walk(input.result, [_, text])
	is_string(text)
	contains(text, word)
}

deny contains $"{input.method} is under legal hold" if says("hold it")

replace := "a summary" if says("shorten")

replace := "another summary" if says("twice")

replace := input.result.structuredContent.instead if not says("hold it")
`

func connectWithResultRules(t *testing.T, p pairing, definition raw) (*home, *client, *server) {
	h, s := newHome(t), newServer(t, p.server, p.transport)
	s.offer(toolList, definition)
	h.write("result.rego", resultRules)
	h.configure("policy: [result.rego]", s.entry("s", everything))
	return h, h.run(p.client), s
}

// replacing is a result that has the policy replace it with value.
func replacing(value raw) raw {
	return textResult("original").with(`"structuredContent":{"instead":` + value + `}`)
}

func TestResultPolicy(t *testing.T) {
	forEach(t, eraPairings, func(t *testing.T, p pairing) {
		h, c, s := connectWithResultRules(t, p, tool("hold"))
		wantContains(t, answered(c, s, "tools/call", "result", textResult("fine").with(`"n":1e999`)), `"text":"fine"}],"n":1e999`)

		for _, kind := range []struct {
			method string
			result raw
			text   []string
		}{
			{"tools/call", textResult("TEXT").with(`"structuredContent":{"a":"original"},"_meta":{"a":"original"}`), []string{"content", "0", "text"}},
			{"resources/read", `{"contents":[{"uri":"note://hold","text":"TEXT original"}]}`, []string{"contents", "0", "text"}},
			{"prompts/get", `{"description":"original","messages":[{"role":"user","content":{"type":"text","text":"TEXT"}}]}`, []string{"messages", "0", "content", "text"}},
		} {
			saying := func(text string) raw {
				return answered(c, s, kind.method, "result", raw(strings.Replace(string(kind.result), "TEXT", text, 1)))
			}
			reply := saying("shorten")
			wantEqual(t, wantOK(t, reply).text(kind.text...), "a summary")
			wantLacks(t, reply, "original", "structuredContent")
			wantEqual(t, reply.text("result", "resultType") == "complete", p.client == modern || p.server == modern)
			records := h.audit()
			wantContains(t, records[len(records)-1], `"rule":"result"`, "replaced by mantlet.result")

			wantWithheld(t, saying("shorten, but hold it"), kind.method+" is under legal hold", "did reach the server")
			wantWithheld(t, answered(c, s, kind.method, "error", `{"code":-31999,"message":"no","data":"hold it"}`), "legal hold")
			reply = answered(c, s, kind.method, "error", `{"code":-31999,"message":"shorten","data":"original"}`)
			wantEqual(t, reply.at("error"), `{"code":-31999,"message":"a summary"}`)
		}
	})
}

func TestReplacementsAreChecked(t *testing.T) {
	t.Parallel()
	_, c, s := connectWithResultRules(t, plain, tool("hold"))
	call := func(result raw) raw { return answered(c, s, "tools/call", "result", result) }
	wantContains(t, wantOK(t, call(replacing(textResult("new").with(`"n":9007199254740993`)))), `"text":"new"`, `"n":9007199254740993`)
	wantWithheld(t, call(textResult("shorten twice")), "its policy failed", "conflicting values")
	wantWithheld(t, call(replacing("null")), "must be a string or an object")
	wantWithheld(t, call(replacing(`{"content":"new"}`)), `needs "content"`)
	wantWithheld(t, call(replacing(textResult("new").with(`"resultType":"input_required"`))), "not a complete result")

	reply := call(replacing(errorResult(crash)))
	wantContains(t, reply, crashMessage)
	wantLacks(t, reply, crashFrame)
}

func TestAReplacementHonoursTheOutputSchema(t *testing.T) {
	t.Parallel()
	_, c, s := connectWithResultRules(t, plain, tool("hold").with(`"outputSchema":{"type":"object","properties":{"n":{"type":"integer"}}}`))
	call := func(result raw) raw { return answered(c, s, "tools/call", "result", result) }
	wantOK(t, call(replacing(textResult("new").with(`"structuredContent":{"n":1}`))))
	wantWithheld(t, call(replacing(textResult("new").with(`"structuredContent":{"n":"one"}`))), "output schema")
	wantContains(t, call(replacing(`"new"`)), `"text":"new"`, "The call did run", `"isError":true`)
}

func TestInspectorsSeeScrubbedResultsInOrder(t *testing.T) {
	t.Parallel()
	password := "correct-horse-" + "battery-9"
	var questions inbox[raw]
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		questions.add(raw(body))
		fmt.Fprintf(w, `{"id":%s,"action":"replace","text":"seen at %s with %s"}`, raw(body).at("id"), r.URL.Path, r.Header.Get("X-Token"))
	}))
	defer endpoint.Close()
	h, c, s := connect(t, plain, everything+fmt.Sprintf(`, labels: [private], tools: {echo: {inspect: []}},
    inspect: [{url: "%s/one", headers: {X-Token: %s}}, {url: "%[1]s/two", headers: {X-Token: %[2]s}}]`, endpoint.URL, password))

	wantOK(t, c.call("s__echo", `{}`))
	reply := answered(c, s, "tools/call", "result", errorResult(crash+"\n"+password))
	wantContains(t, reply, "seen at /two with [redacted", `"isError":true`)
	asked := questions.all(anything)
	wantEqual(t, len(asked), 2)
	wantContains(t, asked[0], `"v":1`, `"ref":"`+h.lastDecision().text("ref"), `"server":"s","tool":"hold"`, `"labels":["private"],"args":{}`, crashMessage)
	wantContains(t, asked[1].at("result"), "seen at /one")
	wantLacks(t, asked[0]+asked[1]+reply, crashFrame, password)

	wantContains(t, wantOK(t, c.read("note://a")), "seen at /two")
	endpoint.Close()
	wantWithheld(t, c.read("note://a"), `inspector "http" failed: it cannot be reached`, "did reach the server")
}

func TestTheExampleInspector(t *testing.T) {
	t.Parallel()
	h, s := newHome(t), newServer(t, legacy, overStdio)
	program := filepath.Join(h.dir, "cards")
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "../examples/inspector").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	script := func(c *client) {
		const card = "4111 1111 1111 1111"
		clean := raw(`{"content":[{"text":"no \u0063ard","type":"text"}], "n":1e999}`)
		wantEqual(t, answered(c, s, "tools/call", "result", clean).at("result"), clean)
		reply := answered(c, s, "tools/call", "result", textResult(card).with(`"structuredContent":{"card":"`+card+`"}`))
		wantEqual(t, wantOK(t, reply), textResult("[card ending 1111]").with(`"structuredContent":{"card":"[card ending 1111]"}`))
		wantWithheld(t, answered(c, s, "tools/call", "result", textResult("CONFIDENTIAL")), `inspector "cards" objects: it is marked confidential`)
	}

	listening := exec.Command(program, "-listen", "127.0.0.1:0")
	stderr, err := listening.StderrPipe()
	must(t, err)
	must(t, listening.Start())
	stop := func() { _, _ = listening.Process.Kill(), listening.Wait() }
	defer stop()
	line, err := bufio.NewReader(stderr).ReadString('\n')
	must(t, err)
	h.configure("", s.entry("s", everything+", inspect: [{name: cards, timeout: 1m, url: '"+regexp.MustCompile(`http\S+`).FindString(line)+"'}]"))
	script(h.run(legacy))
	stop()

	// The command is found beside the config, not in the folder that Mantlet runs in.
	h.configure("", s.entry("s", everything+", inspect: [{command: ./cards, timeout: 1m}]"))
	r := h.record(legacy, s, script)
	must(t, os.Remove(program))
	wantContains(t, r.replay(0), "0 differences")
	wantWithheld(t, h.run(legacy).call("s__echo", `{}`), "it did not start")
	h.configure("", s.entry("s", everything))
	wantContains(t, r.replay(1), "2 differences")
}
