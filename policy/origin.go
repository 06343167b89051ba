package policy

import (
	"context"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"
)

// OPA gives a set's members, and not the rule that each came from. So every rule that
// adds a reason ends with a call that notes it. The call is reached only once the rule has
// held, and is always true: it costs an allowed call nothing, and nothing is evaluated twice.

// noteFunction is not among the compiler's capabilities, so no policy can call or replace it.
const noteFunction = "mantlet_note_origin"

// origins has the places of the rules that gave each reason in one evaluation.
type origins map[setMember][]*ast.Location

type setMember struct{ set, reason string }

// An evaluation is the context of one query. It lets OPA poll for the end,
// where OPA's own adapter would start a goroutine each time.
type evaluation struct {
	context.Context
	origins origins
}

type evaluationKey struct{}

func (*evaluation) Cancel()           {}
func (e *evaluation) Cancelled() bool { return e.Err() != nil }

func (e *evaluation) Value(key any) any {
	if key == (evaluationKey{}) {
		return e
	}
	return e.Context.Value(key)
}

func (e *evaluation) note(member setMember, at *ast.Location) {
	if e.origins == nil {
		e.origins = origins{}
	}
	if !slices.Contains(e.origins[member], at) {
		e.origins[member] = append(e.origins[member], at)
	}
}

var noteFunctions = map[string]*topdown.Builtin{noteFunction: {
	Decl: &ast.Builtin{Name: noteFunction, Decl: types.NewFunction(types.Args(types.S, types.A), types.B)},
	Func: func(call topdown.BuiltinContext, operands []*ast.Term, iter func(*ast.Term) error) error {
		member := setMember{set: reasonText(operands[0]), reason: reasonText(operands[1])}
		call.Context.Value(evaluationKey{}).(*evaluation).note(member, call.Location)
		return iter(ast.InternedTerm(true))
	},
}}

// noteOrigins adds the call to the compiled rules of a user or a bundle.
func noteOrigins(c *ast.Compiler) {
	for _, s := range stages {
		for _, name := range s.rules {
			if name == replaceRule {
				continue
			}
			set := child(s.userPackage(), name)
			for _, rule := range c.GetRulesExact(set) {
				note := ast.NewExpr([]*ast.Term{ast.RefTerm(ast.VarTerm(noteFunction)), ast.StringTerm(set.String()), rule.Head.Key})
				rule.Body.Append(note.SetLocation(rule.Location))
			}
		}
	}
}
