package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/recent"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

const (
	maxRows = 200
	maxArgs = 160 // characters in a row
	// maxOpen is how many later decisions a call waits for the outcome that could make it match.
	maxOpen = 4096
)

// A row is a decision, with its outcome once there is one.
type row struct {
	Time      time.Time `json:"time"`
	Ref       string    `json:"ref"`
	Principal string    `json:"principal,omitzero"`
	Approver  string    `json:"approver,omitzero"`
	Server    string    `json:"server"`
	Name      string    `json:"name"`
	Args      string    `json:"args"` // their start
	Verdict   string    `json:"verdict"`
	Rule      string    `json:"rule"`
	Reason    string    `json:"reason"`
	DefinedAt string    `json:"defined_at,omitzero"`
	Remedy    string    `json:"remedy,omitzero"`
	// Fixable says that a change to a config may let the call through.
	Fixable bool `json:"fixable,omitzero"`
	// Deed is "trust", "config", "login" or "logout" for what a person did, which is no call.
	Deed       string  `json:"deed,omitzero"`
	Outcome    string  `json:"outcome,omitzero"`
	DurationMS float64 `json:"duration_ms,omitzero"`
}

func rowOf(c audit.Call) row {
	show, r := sanitize.Printable, c.Decision
	one := row{
		Time: r.Time, Ref: show(r.Ref), Principal: show(r.Principal), Approver: show(r.Approver), Server: show(r.Server), Name: show(nameOf(r)),
		Args: show(fmt.Sprintf("%.*s", maxArgs, argumentsOf(r))), Verdict: show(r.Verdict), Deed: deedOf(r),
	}
	if c.Outcome != nil {
		one.Outcome, one.DurationMS = show(c.Outcome.Outcome), c.Outcome.DurationMS
	}
	if one.Outcome == "withheld" {
		r = c.Outcome
	}
	one.Rule, one.Reason, one.Remedy = show(r.Rule), show(strings.Join(r.Reasons, "; ")), show(r.Remedy)
	one.DefinedAt = show(strings.Join(r.DefinedAt, ", "))
	one.Fixable = r.Objections != nil && c.Decision.Config != ""
	return one
}

func deedOf(r *audit.Record) string {
	if slices.Contains([]string{"trust", "config", "login", "logout"}, r.Method) {
		return r.Method
	}
	return ""
}

func nameOf(r *audit.Record) string { return cmp.Or(r.Tool, r.URI, r.Prompt, r.Method) }

func argumentsOf(r *audit.Record) string {
	if len(r.Args) > len("{}") && r.Args.Kind() == '{' {
		return string(r.Args)
	}
	return r.ArgsText
}

// A column counts the decisions of one step.
type column struct {
	Time  time.Time `json:"time"`
	Allow int       `json:"allow"`
	Ask   int       `json:"ask"`
	Deny  int       `json:"deny"`
}

type activity struct {
	Rows    []row    `json:"rows"`           // newest first
	Older   string   `json:"older,omitzero"` // the `before` of the next page
	Columns []column `json:"columns"`        // of every verdict, whichever the rows have
	Servers []string `json:"servers"`
	Missing []string `json:"missing,omitzero"` // what the answer is known to lack
}

// A tally reads the log in memory that does not grow with it.
type tally struct {
	period
	server, verdict string
	search          search
	ref             string        // The search, if it is a reference. That call is shown in any period.
	before          *audit.Record // nil on the first page

	calls   []audit.Call // oldest first, and one more than a page
	counts  map[int64]column
	servers map[string]bool
	// The allowed calls that lack only some words, by their reference.
	open recent.Map[string, openCall]
}

type openCall struct {
	decision *audit.Record
	lacks    search
}

func byTime(a, b *audit.Record) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Ref, b.Ref)) }

func (t *tally) take(r *audit.Record) error {
	// These are most of a record, and a row needs only to know whether the objections can be lifted.
	liftable := audit.Liftable(r.Objections)
	if r.Line, r.Objections = nil, nil; liftable {
		r.Objections = []audit.Objection{}
	}
	switch r.Event {
	case audit.EventDecision:
		t.takeDecision(r)
	case audit.EventOutcome:
		t.takeOutcome(r)
	}
	return nil
}

func (t *tally) takeDecision(r *audit.Record) {
	if r.Server != "" {
		t.servers[sanitize.Printable(r.Server)] = true
	}
	if t.server != "" && t.server != sanitize.Printable(r.Server) {
		return
	}
	if lacks := t.search.without(r); len(lacks) == 0 {
		t.add(audit.Call{Decision: r})
	} else if r.Verdict == "allow" {
		t.open.Set(r.Ref, openCall{r, lacks}, maxOpen)
	}
}

func (t *tally) takeOutcome(r *audit.Record) {
	if call, ok := t.open.Get(r.Ref); ok {
		t.open.Delete(r.Ref)
		if len(call.lacks.without(r)) == 0 {
			t.add(audit.Call{Decision: call.decision, Outcome: r})
		}
		return
	}
	for i, call := range slices.Backward(t.calls) {
		if call.Decision.Ref == r.Ref && call.Decision.Verdict == "allow" {
			t.calls[i].Outcome = r
			return
		}
	}
}

func (t *tally) add(c audit.Call) {
	r := c.Decision
	if deedOf(r) == "" && !r.Time.Before(t.since) && (t.until.IsZero() || r.Time.Before(t.until)) {
		t.count(r)
	}
	if t.verdict != "" && (t.verdict != r.Verdict || deedOf(r) != "") || t.before != nil && byTime(r, t.before) >= 0 {
		return
	}
	// Replicas' records do not arrive in order.
	at := len(t.calls)
	for at > 0 && byTime(r, t.calls[at-1].Decision) < 0 {
		at--
	}
	t.calls = slices.Insert(t.calls, at, c)
	t.calls = t.calls[max(0, len(t.calls)-maxRows-1):]
}

func (t *tally) count(r *audit.Record) {
	at := t.columnOf(r.Time).Unix()
	counts := t.counts[at]
	switch r.Verdict {
	case "allow":
		counts.Allow++
	case "ask":
		counts.Ask++
	case "deny":
		counts.Deny++
	}
	t.counts[at] = counts
}

// asOf also forgets what the period has left behind.
func (t *tally) asOf(now time.Time) activity {
	start := t.start(now)
	maps.DeleteFunc(t.counts, func(at int64, _ column) bool { return at < start.Unix() })
	t.calls = slices.DeleteFunc(t.calls, func(c audit.Call) bool {
		return c.Decision.Time.Before(start) && (t.ref == "" || c.Decision.Ref != t.ref)
	})
	a := activity{Servers: slices.Sorted(maps.Keys(t.servers))}
	page := t.calls[max(0, len(t.calls)-maxRows):]
	for _, call := range slices.Backward(page) {
		a.Rows = append(a.Rows, rowOf(call))
	}
	if len(page) < len(t.calls) {
		a.Older = page[0].Decision.Time.Format(time.RFC3339Nano) + "," + page[0].Decision.Ref
	}
	for at := start; len(a.Columns) < t.columns; at = at.Add(t.step) {
		counts := t.counts[at.Unix()]
		counts.Time = at
		a.Columns = append(a.Columns, counts)
	}
	return a
}
