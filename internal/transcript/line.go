// Package transcript records what passes through the pipeline, and stands in
// for the servers and the World when a recording is replayed.
//
// A transcript is UTF-8 JSON Lines, to which each start of Mantlet adds a run. Every line has type, run
// (a random name) and, last, sum: eight hex digits, the CRC-32 of the line up to `,"sum"`, continued from
// the run's previous line. Empty members are left out, and readers skip what they do not know.
// Pings and roots are not recorded.
package transcript

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

const formatVersion = 1

// The types of line, with their members. Users keep these files, so a member's meaning never changes.
const (
	typeStart         = "start"          // version, mantlet, build, time
	typeRequest       = "request"        // call, time, principal, groups, claims, client, info, capabilities, log_level, input_errors, message
	typeDecision      = "decision"       // call, server, name, verdict, rule, reasons, cancelled
	typeNotice        = "notice"         // call, message
	typeReply         = "reply"          // call, message or failure, cancelled
	typeServer        = "server"         // server, which was started or connected to
	typeServerRequest = "server_request" // call, exchange, server, principal, message
	typeServerNotice  = "server_notice"  // call, exchange, server, message
	typeServerReply   = "server_reply"   // call, exchange, server, message or failure, unsent, answered
	typeWorld         = "world"          // call, kind, key, answer or failure
)

// A line is one event of a run. Which members it has depends on its type.
type line struct {
	head
	payload

	number int          // in the file, from 1
	offset int64        // of text in the file
	parsed wire.Message // Message
	text   []byte       // as it was read, with the members that this version does not know
}

// head is what Mantlet itself says of an event.
type head struct {
	Type     string `json:"type"`
	Version  int    `json:"version,omitempty"`
	Mantlet  string `json:"mantlet,omitempty"`
	Run      string `json:"run"`
	Build    string `json:"build,omitempty"` // a checksum of an unreleased program
	Time     string `json:"time,omitempty"`
	Call     int    `json:"call,omitempty"`     // numbers a run's requests from clients, from 1; 0 for none
	Exchange int    `json:"exchange,omitempty"` // numbers its requests to servers
	Server   string `json:"server,omitempty"`

	Principal string   `json:"principal,omitempty"`
	Groups    []string `json:"groups,omitempty"`
	Client    string   `json:"client,omitempty"`
	LogLevel  string   `json:"log_level,omitempty"`

	Masked bool `json:"masked,omitempty"` // a secret was taken out of the payload

	Name    string   `json:"name,omitempty"` // the tool, prompt or URI that was judged
	Verdict string   `json:"verdict,omitempty"`
	Rule    string   `json:"rule,omitempty"`
	Reasons []string `json:"reasons,omitempty"`

	// A world line is a fact about the machine. Its kind is place (current folders), realpath or path (where
	// a path leads), instructions, now, ref (an audit reference), or a guard's own, such as taint or lock.
	Kind string `json:"kind,omitempty"`
	Key  string `json:"key,omitempty"`

	Failure   string   `json:"failure,omitempty"`  // in place of a message or an answer
	Unsent    bool     `json:"unsent,omitempty"`   // the server never got the request
	Answered  bool     `json:"answered,omitempty"` // Mantlet supplies the input that the reply asks for
	Cancelled bool     `json:"cancelled,omitempty"`
	Missing   []string `json:"missing,omitempty"` // what the recording lacked when this line was accepted

	personal sanitize.Personal // what to mask beside secrets as it is written
}

// payload is JSON that is kept byte for byte.
type payload struct {
	Claims       wire.Raw `json:"claims"`
	Info         wire.Raw `json:"info"`
	Capabilities wire.Raw `json:"capabilities"`
	InputErrors  wire.Raw `json:"input_errors"`
	Answer       wire.Raw `json:"answer"`
	Message      wire.Raw `json:"message"` // in its 2026-07-28 form, so initialize reads server/discover
}

func (p *payload) members() map[string]*wire.Raw {
	return map[string]*wire.Raw{"claims": &p.Claims, "info": &p.Info, "capabilities": &p.Capabilities, "input_errors": &p.InputErrors, "answer": &p.Answer, "message": &p.Message}
}

var payloadOrder = []string{"claims", "info", "capabilities", "input_errors", "answer", "message"}

// sumFormat ends every line.
const (
	sumFormat = `,"sum":"%08x"}`
	sumLength = len(`,"sum":"00000000"}`)
)

// encode returns l with a sum that goes on from that of its run's last line, so
// that an edited, lost or moved line shows. It is a check for accidents, not a seal.
func (l *line) encode(sum *uint32) []byte {
	text := wire.OneLine(l.object().Without("sum").Raw().Clone())
	text = text[:len(text)-1]
	*sum = crc32.Update(*sum, crc32.IEEETable, text)
	return append(fmt.Appendf(text, sumFormat, *sum), '\n')
}

func (l *line) object() wire.Object {
	if l.text != nil {
		return split(l.text)
	}
	o, members := wire.ObjectOf(l.head), l.members()
	for _, name := range payloadOrder {
		if raw := *members[name]; raw != nil {
			o = o.With(name, raw)
		}
	}
	return o
}

// split is wire.AsObject for a line that has been decoded, which may be one level deeper than a message.
func split(text []byte) (o wire.Object) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	for _, err := dec.ReadToken(); err == nil && dec.PeekKind() == '"'; {
		var value wire.Raw
		value, _ = dec.ReadValue()
		name := wire.Unquote(value)
		value, err = dec.ReadValue()
		o = o.With(name, value.Clone())
	}
	return o
}

// with returns a copy of a line that was read, for saving, with one member replaced.
func (l *line) with(name string, value wire.Raw) *line {
	return &line{text: l.object().With(name, value).Raw()}
}

func rawOf(o wire.Object) wire.Raw {
	if !o.Present() {
		return nil
	}
	return o.Raw()
}

// asRecorded is text as a line gives it back: JSON has U+FFFD for each byte that is not UTF-8, as a path's may be.
func asRecorded(text string) string { return string([]rune(text)) }

// setReply gives l what a Handler returned for the request with this id.
func (l *line) setReply(id wire.Raw, reply wire.Reply, err error) *line {
	if err != nil {
		l.Failure = asRecorded(err.Error())
		return l
	}
	reply.ID = id
	if id == nil {
		reply.ID = wire.Raw("0")
	}
	l.Message, l.parsed, l.Answered = reply.Encode(), reply.Message, reply.Answered
	return l
}

type callKey struct{}

func withCall(ctx context.Context, call int) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}

// callOf returns the client's request that ctx serves, or 0.
func callOf(ctx context.Context) int {
	call, _ := ctx.Value(callKey{}).(int)
	return call
}
