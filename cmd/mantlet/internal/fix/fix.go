// Package fix finds the narrowest change to the config that lets a refused call through.
// changes.go has the change for each rule.
package fix

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/configedit"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/upstream/sandbox"
	"github.com/mantlet-mcp/mantlet/policy"
	"github.com/mantlet-mcp/mantlet/proxy"
)

// maxRounds bounds how often a call is judged again. Each round may bring an objection that the last one hid.
const maxRounds = 8

// A Proposal is a change to the config file that has not been saved.
type Proposal struct {
	// The Draft changes nothing if the config lets the call through as it is.
	configedit.Draft
	// Effects say what the change opens.
	Effects []string
	// Asks says why a person will be asked about the call, and Unchecked why it could not be judged again.
	Asks, Unchecked string
}

// Notes are what a person should know before they agree.
func (p *Proposal) Notes() []string {
	notes := slices.Clone(p.Effects)
	if p.Unchecked != "" {
		return append(notes, "Something else may still refuse the call. It could not be judged again: "+p.Unchecked+".")
	} else if p.Asks != "" {
		return append(notes, "The call will need approval: "+p.Asks+".")
	}
	return notes
}

// Subject names what a call was for.
func Subject(call *audit.Record) string {
	return strings.TrimSpace(call.Server + " " + cmp.Or(call.Tool, call.URI, call.Prompt))
}

// NoChange is the error for a call that no change to the config is right for.
type NoChange struct{ Why, Instead string }

func (n *NoChange) Error() string { return n.Why }

// Find returns the decision on a call, with what the outcome says in its place if the result was withheld. It is nil if the log has none.
func Find(ctx context.Context, stateDir, ref string) (call *audit.Record, err error) {
	_, err = audit.Read(ctx, stateDir, audit.Query{Ref: ref}, func(r *audit.Record) error {
		if r.Event == audit.EventDecision {
			call = r
		} else if call != nil && r.Outcome == "withheld" {
			r.Line, r.Args, r.ArgsSize, r.Paths = call.Line, call.Args, call.ArgsSize, call.Paths
			call = r
		}
		return nil
	})
	return call, err
}

// Propose works out the change to options.ConfigFile for a call that [Find] returned. With plain, it
// declares the refused arguments to be mere text. It may start the call's server, and makes no call.
func Propose(ctx context.Context, options proxy.Options, call *audit.Record, plain bool) (*Proposal, error) {
	switch {
	case call.Verdict == string(policy.Allow):
		return nil, &NoChange{"Mantlet did not refuse that call", "`mantlet audit " + call.Ref + "` shows how it ended"}
	case call.Dir != "" && call.Config == "":
		return nil, &NoChange{"that Mantlet wraps one server, and has no config", "Name the tool in its --allow, or move the server into a config with `mantlet init`"}
	case call.Server == "" || call.Objections == nil && call.Dir != "":
		return nil, noChangeFor(call)
	}
	options.Dir = call.Dir
	d := &draft{Proposal: &Proposal{}, call: call}
	var err error
	d.here, err = project.Find(cmp.Or(call.Dir, "."))
	if err != nil {
		return nil, err
	}
	d.Draft, err = configedit.Read(options.ConfigFile)
	if err := d.take(d.Saved, err); err != nil {
		return nil, err
	}
	judge, err := proxy.New(ctx, options)
	if err != nil {
		return nil, err
	}
	defer judge.Close()

	refused := call
	for round := 0; refused != nil; round++ {
		before := d.Text
		if err := d.lift(refused, plain); err != nil {
			return nil, err
		}
		if round == maxRounds || round > 0 && bytes.Equal(before, d.Text) {
			return nil, noChangeFor(refused)
		}
		refused, err = d.judgeAgain(ctx, judge)
		if err != nil {
			return nil, err
		}
	}
	// A record from before the log had objections is all that gets here unchanged with none.
	if bytes.Equal(d.Saved, d.Text) && call.Objections == nil && (d.Unchecked != "" || changes[call.Rule].make == nil || call.Event != audit.EventDecision) {
		return nil, noChangeFor(call)
	}
	return d.Proposal, nil
}

// lift makes the change for each of r's objections.
func (d *draft) lift(r *audit.Record, plain bool) error {
	for _, o := range r.Objections {
		c, name := changes[o.Rule], o.Name
		if plain && d.guessed(o.Arg) {
			c, name = declarePlain, o.Arg
		} else if c.make == nil || !audit.Liftable(r.Objections) {
			no := noChangeFor(r)
			if d.guessed(o.Arg) {
				no.Instead += ". `mantlet fix --plain " + d.call.Ref + "` declares that argument plain"
			}
			return no
		}
		if err := d.apply(c, name); err != nil {
			why, hint, _ := strings.Cut(err.Error(), "\nhint: ")
			return &NoChange{why, hint}
		}
	}
	return nil
}

// instead has advice for the refusals that the model is not told of, and so have no remedy.
var instead = map[string]string{
	catalog.RuleUnlisted:  "List it under `resources` of the server that has it, or check that server's `groups`",
	catalog.RuleUnknown:   "`mantlet tools` shows the names that the servers have",
	catalog.RuleCollision: "Give one of the servers another `prefix`, or list the name for only one",
	guard.RuleHidden:      "Change the `hide` rule in your policy, or ask whoever publishes its bundle",
	guard.RuleUnavailable: "`mantlet doctor` says what is wrong with the server",
	"pin":                 "`mantlet trust` shows what is new, and asks whether to accept it",
}

func noChangeFor(r *audit.Record) *NoChange {
	no := &NoChange{strings.Join(r.Reasons, "; "), cmp.Or(r.Remedy, instead[r.Rule])}
	// The remedy is that of a built-in rule, whose change would not be enough.
	if r.Rule != guard.RulePolicy && slices.ContainsFunc(r.Objections, func(o audit.Objection) bool { return o.Rule == "" }) {
		no.Instead = "A rule in your policy or in a bundle objects too. Change that first"
	}
	return no
}

// judgeAgain returns what still refuses the call under the draft, or nil.
func (d *draft) judgeAgain(ctx context.Context, judge *proxy.Proxy) (*audit.Record, error) {
	switch {
	case d.call.Method == sandbox.MethodConnect:
		return nil, nil
	case d.call.ArgsSize > 0 || audit.Altered(string(d.call.Args)):
		d.Unchecked = "the audit log does not hold its arguments whole"
		return nil, nil
	case d.call.Principal != catalog.Local:
		d.Unchecked = "it was made with another principal's token"
		return nil, nil
	}
	var now audit.Record
	line, err := judge.Rejudge(ctx, d.Text, d.call.Line)
	if err == nil {
		err = json.Unmarshal(line, &now)
	}
	switch {
	case err != nil || ctx.Err() != nil:
		return nil, errors.Join(err, ctx.Err())
	case moved(d.call, &now):
		return nil, &NoChange{"a path in that call leads to another file than it did", "Have the agent make the call again, and fix that one"}
	case now.Verdict == string(policy.Ask):
		d.Asks = strings.Join(now.Reasons, "; ")
	// Only the agent's own conversation has seen what a verified call acts on.
	case now.Rule == guard.RuleUnavailable, now.Rule == "verify":
		d.Unchecked = strings.Join(now.Reasons, "; ")
	case now.Verdict != string(policy.Allow):
		return &now, nil
	}
	return nil, nil
}

// moved keeps a link that was bent after the refusal from getting its new target opened.
func moved(was, now *audit.Record) bool {
	return len(was.Paths) > 0 && len(now.Paths) <= len(was.Paths) &&
		slices.ContainsFunc(now.Paths, func(p audit.RecordedPath) bool { return !slices.Contains(was.Paths, p) })
}
