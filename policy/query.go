package policy

import (
	"context"
	"errors"
	"fmt"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// A program is one compiled source: a bundle, or the user's own files with the
// built-in rules. Programs share nothing, so none can change another's answer.
type program struct {
	bundle   string
	managed  bool
	compiler *ast.Compiler
	store    storage.Store
	// txn stays open for good: nothing writes to the store.
	txn                storage.Transaction
	call, list, result query
	uses               Uses
}

// A query evaluates all the rule sets of one stage, built-in and user's.
type query struct {
	body ast.Body
	sets []ruleSet
	// reads is the part of the input that the rules can reach. The rest is not
	// converted, so large arguments cost nothing unless a rule looks at them.
	reads []field
	// indexes has OPA's rule index of each set.
	indexes []ast.RuleIndex
}

// A ruleSet is one of the sets that a query evaluates.
type ruleSet struct {
	rule    string  // "deny", "ask", "hide" or "replace"
	path    string  // such as "data.mantlet.call.deny"
	value   ast.Var // what the query's body binds to the set
	builtin bool
}

// An answer holds the members of a query's sets, by rule.
type answer struct {
	deny, ask, hide []Objection
	replace         *ast.Term
}

// evaluate runs q, unless the rule index shows that all its sets are empty.
func (p *program) evaluate(ctx context.Context, q *query, in *Input) (found answer, err error) {
	// OPA panics on some numbers, and the arguments come from a model.
	defer func() {
		if cause := recover(); cause != nil {
			found, err = answer{}, fmt.Errorf("policy evaluation failed: %v", cause)
		}
	}()
	if p.managed && in.ManagedServer != "" {
		renamed := *in
		renamed.Server = in.ManagedServer
		in = &renamed
	}
	if !q.mayApply(in) {
		return answer{}, nil
	}
	return p.run(ctx, q, in)
}

func (p *program) run(ctx context.Context, q *query, in *Input) (answer, error) {
	doc, err := in.document(q.reads)
	if err != nil {
		return answer{}, err
	}
	var result topdown.QueryResult
	eval := &evaluation{Context: ctx}
	err = topdown.NewQuery(q.body).
		WithCompiler(p.compiler).
		WithStore(p.store).
		WithTransaction(p.txn).
		WithInput(doc).
		WithTime(in.Time).
		WithMetrics(metrics.NoOp()).
		WithCancel(eval).
		WithBuiltins(noteFunctions).
		WithStrictBuiltinErrors(true).
		Iter(eval, func(r topdown.QueryResult) error {
			result = r
			return nil
		})
	switch {
	case err != nil && ctx.Err() != nil:
		return answer{}, fmt.Errorf("policy evaluation was stopped: %w", ctx.Err())
	case err != nil:
		return answer{}, evaluationError(err)
	case result == nil:
		return answer{}, errors.New("policy evaluation gave no result")
	}
	return p.collect(q, result, eval.origins), nil
}

func (p *program) collect(q *query, result topdown.QueryResult, from origins) (found answer) {
	for _, set := range q.sets {
		// Compile admits only partial sets under these names.
		for _, member := range result[set.value].Value.(ast.Set).Slice() {
			switch set.rule {
			case "deny":
				found.deny = append(found.deny, p.objections(set, member, from)...)
			case "ask":
				found.ask = append(found.ask, p.objections(set, member, from)...)
			case "hide":
				found.hide = append(found.hide, p.objections(set, member, from)...)
			case replaceRule:
				found.replace = member
			}
		}
	}
	return found
}

// objections has one for each rule that gave member, and never none.
func (p *program) objections(set ruleSet, member *ast.Term, from origins) (all []Objection) {
	if set.builtin {
		return []Objection{builtinObjection(member)}
	}
	o := Objection{Reason: reasonText(member), Bundle: p.bundle}
	for _, at := range from[setMember{set.path, o.Reason}] {
		o.File, o.Line = at.File, at.Row
		all = append(all, o)
	}
	if all == nil {
		return []Objection{o}
	}
	return all
}
