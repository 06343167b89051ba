package policy

import (
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
)

// A stage is a point at which Mantlet consults a package.
type stage struct {
	name    string
	rules   []string
	methods []string
}

var (
	callStage = stage{"call", []string{"deny", "ask"}, []string{"tools/call", "resources/read", "prompts/get"}}
	listStage = stage{"list", []string{"hide"}, []string{"tools/list", "prompts/list", "resources/list", "resources/templates/list"}}
	stages    = []stage{callStage, listStage, resultStage}

	mantletRoot = ast.DefaultRootRef.Append(ast.StringTerm("mantlet"))
	builtinRoot = child(mantletRoot, "builtin")
)

func child(ref ast.Ref, name string) ast.Ref { return ref.Append(ast.StringTerm(name)) }

func (s stage) userPackage() ast.Ref { return child(mantletRoot, s.name) }

// stageOf finds the stage that consults a user's module.
func stageOf(m *ast.Module) (stage, bool) {
	i := slices.IndexFunc(stages, func(s stage) bool { return m.Package.Path.Equal(s.userPackage()) })
	if i < 0 {
		return stage{}, false
	}
	return stages[i], true
}

// prepare builds the stage's query and returns every rule that it can reach.
func (s stage) prepare(c *ast.Compiler, withBuiltin bool) (query, []*ast.Rule) {
	var q query
	var roots []*ast.Rule
	packages := []ast.Ref{s.userPackage()}
	if withBuiltin {
		packages = slices.Insert(packages, 0, child(builtinRoot, s.name))
	}
	for _, pkg := range packages {
		for _, name := range s.rules {
			rules := c.GetRulesExact(child(pkg, name))
			if len(rules) == 0 {
				continue
			}
			roots = append(roots, rules...)
			v := ast.Var(fmt.Sprint("set", len(q.body)))
			set := ast.NewTerm(child(pkg, name))
			if name == replaceRule {
				set = asSet(child(pkg, name))
			}
			q.body.Append(ast.Equality.Expr(set, ast.NewTerm(v)))
			q.sets = append(q.sets, ruleSet{rule: name, path: child(pkg, name).String(), value: v, builtin: pkg.HasPrefix(builtinRoot)})
			q.indexes = append(q.indexes, c.RuleIndex(child(pkg, name)))
		}
	}
	reached := reachableRules(c, roots)
	q.reads = fieldsRead(reached)
	return q, reached
}

// reachableRules returns roots and the rules they depend on, in source order.
func reachableRules(c *ast.Compiler, roots []*ast.Rule) []*ast.Rule {
	var reached []*ast.Rule
	seen := map[*ast.Rule]bool{}
	var visit func([]*ast.Rule)
	visit = func(rules []*ast.Rule) {
		for _, rule := range rules {
			if seen[rule] {
				continue
			}
			seen[rule] = true
			reached = append(reached, rule)
			eachRef(rule, func(ref ast.Ref, _ *ast.Location) {
				if ref.HasPrefix(ast.DefaultRootRef) {
					visit(c.GetRulesDynamicWithOpts(ref, ast.RulesOptions{IncludeHiddenModules: true}))
				}
			})
		}
	}
	visit(roots)
	slices.SortFunc(reached, func(a, b *ast.Rule) int { return a.Location.Compare(b.Location) })
	return reached
}

func fieldsRead(rules []*ast.Rule) []field {
	names := map[string]bool{}
	whole := false
	for _, rule := range rules {
		eachRef(rule, func(ref ast.Ref, _ *ast.Location) {
			if !ref.HasPrefix(ast.InputRootRef) {
				return
			}
			if name, ok := keyAt(ref, 1); ok {
				names[name] = true
			} else {
				whole = true
			}
		})
	}
	return slices.DeleteFunc(slices.Clone(fields[:]), func(f field) bool { return !whole && !names[f.name] })
}

func eachRef(rule *ast.Rule, f func(ast.Ref, *ast.Location)) {
	ast.WalkTerms(rule, func(term *ast.Term) bool {
		if ref, ok := term.Value.(ast.Ref); ok {
			f(ref, located(term.Location, rule))
		}
		return false
	})
}

// located returns at, or the rule's location for a term that the compiler generated and that has none.
func located(at *ast.Location, rule *ast.Rule) *ast.Location {
	if at == nil {
		return rule.Location
	}
	return at
}

func keyAt(ref ast.Ref, i int) (string, bool) {
	if i >= len(ref) {
		return "", false
	}
	key, ok := ref[i].Value.(ast.String)
	return string(key), ok
}
