package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
)

// maxNumber bounds the characters of a number: OPA compares long ones in
// quadratic time, in a step that no deadline can interrupt.
const maxNumber = 1000

// Principal is who is calling.
type Principal struct {
	ID     string
	Groups []string
	Claims map[string]any
}

// Settings is what the config says about the item being judged.
type Settings struct {
	// Standing is "allow", "ask", "deny" or "unlisted".
	Standing  string
	Workspace []string
	// RuleOfTwo is "ask" (also when empty), "log" or "off", or "waived" if a person
	// has accepted the item for this conversation.
	RuleOfTwo string
}

// A Secret is one kind of secret in one argument. Its value is not part of it.
type Secret struct {
	Arg, Kind string
}

// Input is the facts about one call or one listed item. Its maps hold decoded
// JSON, with numbers as [json.Number] so that they stay exact.
type Input struct {
	Method, Server, Tool, URI, Prompt string

	Args, Annotations map[string]any
	Labels            []string
	Principal         Principal
	Program           Program
	Settings          Settings
	Paths             []Path
	Secrets           []Secret
	SQL               []SQL
	URLs              []URL
	Commands          []Command

	// Exempt holds those of Labels that do not count for this call, because of where it goes.
	Exempt []string
	// Destinations are the hosts, not trusted, that the call goes to. It is empty if the call may go anywhere.
	Destinations []string
	// Taint holds "private" and "untrusted" once the agent has been given such content.
	Taint []string
	// Observed is the result that the tool's verify call has just brought.
	Observed map[string]any
	// Result is the JSON object that mantlet.result judges. It is decoded only if a rule reads it.
	Result json.RawMessage

	// ManagedServer, if set, takes the place of Server for the files that are [File.Managed].
	ManagedServer string

	// Time is what time.now_ns() gives; zero means the system clock. It is not
	// part of the document.
	Time time.Time
}

// MarshalJSON returns the document that Rego sees as input.
func (in *Input) MarshalJSON() ([]byte, error) {
	doc, err := in.document(fields[:])
	if err != nil {
		return nil, err
	}
	plain, err := ast.JSON(doc.Value)
	if err != nil {
		return nil, err
	}
	return json.Marshal(plain)
}

// A field is a top-level member of the input document.
type field struct {
	name  string
	value func(*Input) (*ast.Term, error)
}

var fields = [...]field{
	{"method", func(in *Input) (*ast.Term, error) { return ast.StringTerm(in.Method), nil }},
	{"server", func(in *Input) (*ast.Term, error) { return ast.StringTerm(in.Server), nil }},
	{"tool", func(in *Input) (*ast.Term, error) { return ast.StringTerm(in.Tool), nil }},
	{"uri", func(in *Input) (*ast.Term, error) { return ast.StringTerm(in.URI), nil }},
	{"prompt", func(in *Input) (*ast.Term, error) { return ast.StringTerm(in.Prompt), nil }},
	{"args", func(in *Input) (*ast.Term, error) { return jsonTerm(in.Args) }},
	{"annotations", func(in *Input) (*ast.Term, error) { return jsonTerm(in.Annotations) }},
	{"labels", func(in *Input) (*ast.Term, error) { return stringsTerm(in.Labels), nil }},
	{"exempt", func(in *Input) (*ast.Term, error) { return stringsTerm(in.Exempt), nil }},
	{"destinations", func(in *Input) (*ast.Term, error) { return stringsTerm(in.Destinations), nil }},
	{"principal", principalTerm},
	{"program", programTerm},
	{"paths", pathsTerm},
	{"sql", sqlTerm},
	{"urls", urlsTerm},
	{"commands", commandsTerm},
	{"secrets", secretsTerm},
	{"taint", func(in *Input) (*ast.Term, error) { return stringsTerm(in.Taint), nil }},
	{"observed", func(in *Input) (*ast.Term, error) { return jsonTerm(in.Observed) }},
	{"settings", func(in *Input) (*ast.Term, error) { return in.document(settingsFields) }},
	{"result", resultTerm},
}

func (in *Input) document(wanted []field) (*ast.Term, error) {
	members := make([][2]*ast.Term, len(wanted))
	for i, f := range wanted {
		value, err := f.value(in)
		if err != nil {
			return nil, fmt.Errorf("input.%s: %w", f.name, err)
		}
		members[i] = member(f.name, value)
	}
	return ast.ObjectTerm(members...), nil
}

func principalTerm(in *Input) (*ast.Term, error) {
	claims, err := jsonTerm(in.Principal.Claims)
	if err != nil {
		return nil, err
	}
	return ast.ObjectTerm(
		member("id", ast.StringTerm(in.Principal.ID)),
		member("groups", stringsTerm(in.Principal.Groups)),
		member("claims", claims),
	), nil
}

func secretsTerm(in *Input) (*ast.Term, error) {
	return arrayTerm(in.Secrets, func(s *Secret) *ast.Term {
		return ast.ObjectTerm(member("arg", ast.StringTerm(s.Arg)), member("kind", ast.StringTerm(s.Kind)))
	}), nil
}

var settingsFields = []field{
	{"standing", func(in *Input) (*ast.Term, error) { return ast.InternedTerm(in.Settings.Standing), nil }},
	{"workspace", func(in *Input) (*ast.Term, error) { return stringsTerm(in.Settings.Workspace), nil }},
	{"rule_of_two", func(in *Input) (*ast.Term, error) { return ast.InternedTerm(cmp.Or(in.Settings.RuleOfTwo, "ask")), nil }},
}

func member(name string, value *ast.Term) [2]*ast.Term {
	return ast.Item(ast.InternedTerm(name), value)
}

func stringsTerm(list []string) *ast.Term {
	return arrayTerm(list, func(s *string) *ast.Term { return ast.StringTerm(*s) })
}

func jsonTerm(object map[string]any) (*ast.Term, error) {
	if len(object) == 0 {
		return ast.InternedEmptyObject, nil
	}
	if hasLongNumber(object) {
		return nil, fmt.Errorf("a number has more than %d characters", maxNumber)
	}
	value, err := ast.InterfaceToValue(object)
	if err != nil {
		return nil, err
	}
	return ast.NewTerm(value), nil
}

func hasLongNumber(value any) bool {
	switch value := value.(type) {
	case json.Number:
		return len(value) > maxNumber
	case []any:
		for _, item := range value {
			if hasLongNumber(item) {
				return true
			}
		}
	case map[string]any:
		for _, item := range value {
			if hasLongNumber(item) {
				return true
			}
		}
	}
	return false
}

func arrayTerm[T any](list []T, term func(*T) *ast.Term) *ast.Term {
	if len(list) == 0 {
		return ast.InternedEmptyArray
	}
	terms := make([]*ast.Term, len(list))
	for i := range list {
		terms[i] = term(&list[i])
	}
	return ast.ArrayTerm(terms...)
}
