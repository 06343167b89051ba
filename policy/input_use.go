package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/mantlet-mcp/mantlet/rego"
)

// shape is the part of JSON Schema that the input's schema uses.
type shape struct {
	Type       string            `json:"type"`
	Properties map[string]*shape `json:"properties"`
	Items      *shape            `json:"items"`
	Enum       []string          `json:"enum"`
}

var inputShape = sync.OnceValues(func() (s *shape, err error) {
	err = json.Unmarshal(rego.InputSchema(), &s)
	return s, err
})

// follow returns the shape at ref, nil within an open object. If a key does not
// exist, it returns that key's index and the shape that lacks it.
func (s *shape) follow(ref ast.Ref) (_ *shape, missing int) {
	for i := 1; i < len(ref) && s != nil; i++ {
		key, constant := keyAt(ref, i)
		switch {
		case s.Properties == nil || !constant:
			s = s.Items
		case s.Properties[key] == nil:
			return s, i
		default:
			s = s.Properties[key]
		}
	}
	return s, 0
}

// inputUse finds the uses of the input that can never match and that OPA's type
// checker lets pass: it does not follow a value into a function or object.get,
// knows no enums, and has one input type for all stages.
type inputUse struct {
	stage   stage
	schema  *shape
	aliases *aliases
	// err is the first problem found.
	err error
}

func checkInputUse(c *ast.Compiler, s stage, rules []*ast.Rule) error {
	schema, err := inputShape()
	if err != nil {
		return err
	}
	u := inputUse{stage: s, schema: schema, aliases: findAliases(c, rules)}
	for _, rule := range rules {
		eachRef(rule, u.checkRef)
		ast.WalkExprs(rule, func(expr *ast.Expr) bool {
			at := located(expr.Location, rule)
			switch {
			case !expr.IsCall():
			case expr.Operator().Equal(ast.ObjectGet.Ref()):
				u.checkGet(expr.Operand(0), expr.Operand(1), at)
			case expr.IsEquality() || expr.Operator().Equal(ast.Equal.Ref()):
				u.checkValue(rule, expr.Operand(0), expr.Operand(1), at)
				u.checkValue(rule, expr.Operand(1), expr.Operand(0), at)
			}
			return false
		})
	}
	return u.err
}

func (u *inputUse) report(err error) {
	if u.err == nil {
		u.err = err
	}
}

func (u *inputUse) checkRef(ref ast.Ref, at *ast.Location) {
	var err error
	for _, origin := range u.aliases.origins(ref) {
		// A function may serve several kinds of value; one that fits is enough.
		err = u.refError(origin, at)
		if err == nil {
			return
		}
	}
	u.report(err)
}

func (u *inputUse) refError(ref ast.Ref, at *ast.Location) error {
	if name, _ := keyAt(ref, 1); name == "args" && u.stage.name == listStage.name {
		return problem(at, "a listed item has no arguments; judge them with `deny` in mantlet.call", "mantlet.list reads input.args, which is always empty there")
	}
	if name, _ := keyAt(ref, 1); name == "result" && u.stage.name != resultStage.name {
		return problem(at, "judge it with `deny` or `replace` in mantlet.result", "mantlet.%s reads input.result, which is always empty there", u.stage.name)
	}
	if parent, i := u.schema.follow(ref); i > 0 {
		key, _ := keyAt(ref, i)
		return problem(at, fieldHint(key, slices.Sorted(maps.Keys(parent.Properties))), "%v does not exist", ref[:i+1])
	}
	return nil
}

func (u *inputUse) checkGet(object, key *ast.Term, at *ast.Location) {
	ref := asRef(object)
	if ref == nil {
		return
	}
	if path, ok := key.Value.(*ast.Array); ok {
		path.Foreach(func(key *ast.Term) { ref = ref.Append(key) })
	} else {
		ref = ref.Append(key)
	}
	u.checkRef(ref, at)
}

func (u *inputUse) checkValue(rule *ast.Rule, subject, literal *ast.Term, at *ast.Location) {
	text, isString := literal.Value.(ast.String)
	origins := u.aliases.origins(asRef(subject))
	if !isString || len(origins) != 1 {
		return
	}
	ref := origins[0]
	s, missing := u.schema.follow(ref)
	if s == nil || missing > 0 || s.Enum == nil {
		return
	}
	values := s.Enum
	// A helper may serve several stages, so only the stage's own rules are held to
	// its methods.
	if name, _ := keyAt(ref, 1); name == "method" && rule.Module.Package.Path.Equal(u.stage.userPackage()) {
		values = u.stage.methods
	}
	if !slices.Contains(values, string(text)) {
		u.report(problem(at, "it is one of "+strings.Join(values, ", "), "%v is never %v here", ref, text))
	}
}
