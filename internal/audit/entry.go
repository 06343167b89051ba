package audit

import (
	"strings"
	"time"
)

// The events that callers write.
const (
	EventDecision = "decision"
	EventOutcome  = "outcome"
)

// What the proxy writes under `mode: observe`, and `mantlet allow --seen` reads.
const (
	// RuleObserve is the rule of a call that went through only because of the mode.
	RuleObserve = "observe"
	// ReasonListed is the reason of every call that was plainly allowed.
	ReasonListed = "the config lists it and no rule objects"
	// ExcusedByPolicy starts each of its reasons that no list can take away.
	ExcusedByPolicy = "policy "
	// ObserveWarning is said wherever the mode is found.
	ObserveWarning = "OBSERVE MODE: the lists and your policy refuse nothing, so a client can use every tool, prompt and resource that no bundle forbids"
)

// An Entry is one decision or outcome. Empty fields are left out of the log.
type Entry struct {
	Event string // EventDecision or EventOutcome.
	Ref   string // 12 hex digits, shared by a decision and its outcome.

	Principal, Client, Method, Server, Tool, URI, Prompt string

	Conversation string
	// Replica is who took the call over HTTP. User and Host are who made it on their own machine.
	Replica, User, Host string

	Args     []byte // Raw JSON.
	Verdict  string // allow, ask or deny.
	Rule     string // What decided.
	Reasons  []string
	Remedy   string // What can be done about a refusal.
	Revision string
	Bundles  []string // The revision that each bundle gives itself.
	Paths    []Path
	Program  string // What the server runs, with its version.
	Sandbox  string // What confines the server.
	Approver string

	DefinedAt []string // The file and line of each Rego rule that refused.

	// These let `mantlet fix` take up a refusal. Config is the file, Dir the
	// folder that Mantlet was started for, and Cwd a hooked client's current one.
	Objections       []Objection
	Config, Dir, Cwd string

	Outcome  string
	Duration time.Duration
	Trace    string // What was taken out of an error.
}

// IsRef reports whether s has the form of a reference.
func IsRef(s string) bool { return len(s) == 12 && isHex(s) }

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }
