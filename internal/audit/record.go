package audit

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Record is a stored line, with the members that a listing and `mantlet fix` need. Its text
// came from models and servers.
type Record struct {
	Line []byte `json:"-"` // As stored, without the line ending.

	Head // Its own place in the chain.

	Time       time.Time `json:"time"`
	Event      string    `json:"event"`
	Ref        string    `json:"ref"`
	Method     string    `json:"method"`
	Server     string    `json:"server"`
	Tool       string    `json:"tool"`
	URI        string    `json:"uri"`
	Prompt     string    `json:"prompt"`
	Verdict    string    `json:"verdict"`
	Rule       string    `json:"rule"`
	Reasons    []string  `json:"reasons"`
	Outcome    string    `json:"outcome"`
	DurationMS float64   `json:"duration_ms"`

	Principal    string         `json:"principal"`
	Conversation string         `json:"conversation"`
	User         string         `json:"user"`
	Approver     string         `json:"approver"`
	Client       string         `json:"client"`
	Args         jsontext.Value `json:"args,omitzero"`
	ArgsText     string         `json:"args_text"`
	ArgsSize     int            `json:"args_size"` // Set if the arguments were too long to keep.
	DefinedAt    []string       `json:"defined_at"`
	Remedy       string         `json:"remedy"`
	Objections   []Objection    `json:"objections"`
	Paths        []RecordedPath `json:"paths"`
	Config       string         `json:"config"`
	Dir          string         `json:"dir"`
	Cwd          string         `json:"cwd"`
}

// A RecordedPath is a stored [Path].
type RecordedPath struct {
	Resolved string `json:"resolved"`
}

// decode returns nil for a line that is not a record.
func decode(l *line) *Record {
	var r Record
	if !l.record || json.Unmarshal(l.text, &r) != nil {
		return nil
	}
	r.Line = bytes.Clone(l.text)
	if !IsHash(r.Hash) {
		return nil
	}
	return &r
}

// A Member is a name and a value: a string unquoted, anything else as JSON.
type Member struct{ Name, Value string }

// Members lists all that the line holds, in order, whether or not Record has a
// field for it.
func (r *Record) Members() ([]Member, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(r.Line))
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	var list []Member
	for dec.PeekKind() == '"' {
		token, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err == nil && value.Kind() == '"' {
			value, err = jsontext.AppendUnquote(nil, value)
		}
		if err != nil {
			return nil, err
		}
		list = append(list, Member{name, string(value)})
	}
	return list, nil
}
