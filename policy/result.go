package policy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"
)

// replaceRule is the one decision rule that is a value, and not a set of reasons.
const replaceRule = "replace"

var resultStage = stage{"result", []string{"deny", replaceRule}, callStage.methods}

// A Ruling is what mantlet.result says of a result. The zero Ruling lets it pass.
type Ruling struct {
	// Deny holds the reasons to withhold it, sorted and without repeats.
	Deny []string
	// Objections are in the order of Deny.
	Objections []Objection
	// Replace is a JSON string or object to give in its place. It is nil if Deny is not.
	Replace json.RawMessage
	// Bundle is the [File.Bundle] of the rule that gave Replace.
	Bundle string
}

// ErrReplaceConflict says that two sources replace one result differently. To
// take either would show what the other meant to keep back.
var ErrReplaceConflict = errors.New("two sources replace this result differently in mantlet.result; only one bundle, or `policy:`, may replace a given result")

// JudgeResult judges [Input.Result] by mantlet.result. It stops when ctx ends.
// With an error the result is to be withheld.
func (e *Engine) JudgeResult(ctx context.Context, in *Input) (Ruling, error) {
	if !e.uses.Result {
		return Ruling{}, nil
	}
	var deny []Objection
	var replacements []Ruling
	for _, p := range e.programs {
		found, err := p.evaluate(ctx, &p.result, in)
		if err != nil {
			return Ruling{}, err
		}
		deny = append(deny, found.deny...)
		if len(deny) > 0 || found.replace == nil {
			continue
		}
		raw, err := replacementJSON(found.replace.Value)
		if err != nil {
			return Ruling{}, err
		}
		replacements = append(replacements, Ruling{Replace: raw, Bundle: p.bundle})
	}
	switch {
	case len(deny) > 0:
		d := newDecision(Deny, deny)
		return Ruling{Deny: d.Reasons, Objections: d.Objections}, nil
	case len(replacements) == 0:
		return Ruling{}, nil
	case slices.ContainsFunc(replacements, func(r Ruling) bool { return !bytes.Equal(r.Replace, replacements[0].Replace) }):
		return Ruling{}, ErrReplaceConflict
	}
	return replacements[0], nil
}

func replacementJSON(value ast.Value) (json.RawMessage, error) {
	if kind := ast.ValueName(value); kind != "string" && kind != "object" {
		return nil, fmt.Errorf("replace in mantlet.result must be a string or an object, and its type is %s", kind)
	}
	plain, err := ast.JSON(value)
	if err != nil {
		return nil, err
	}
	return json.Marshal(plain)
}

// asSet makes a set of a rule's value, so that a query holds where the rule is undefined.
func asSet(rule ast.Ref) *ast.Term {
	value := ast.VarTerm("value")
	return ast.SetComprehensionTerm(value, ast.NewBody(ast.Equality.Expr(ast.NewTerm(rule), value)))
}

// checkReplace refuses a replace rule that cannot give one text or one object.
func checkReplace(rule *ast.Rule) error {
	head := rule.Head
	if len(head.Ref()) > 1 || len(head.Args) > 0 || head.RuleKind() != ast.SingleValue ||
		slices.Contains([]string{"boolean", "null", "number", "array", "set"}, ast.ValueName(head.Value.Value)) {
		return problem(rule.Location, "write `replace := \"the new text\" if { ... }`", "replace must be a text or a result object")
	}
	return nil
}

func resultTerm(in *Input) (*ast.Term, error) {
	var result map[string]any
	if in.Result != nil {
		if err := util.UnmarshalJSON(in.Result, &result); err != nil {
			return nil, err
		}
	}
	return jsonTerm(result)
}
