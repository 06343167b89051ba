package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

const packagesHint = "Mantlet reads `deny` and `ask` in mantlet.call, `hide` in mantlet.list, and `deny` and `replace` in mantlet.result"

var decisionRules = slices.Concat(callStage.rules, listStage.rules, resultStage.rules)

func packageName(m *ast.Module) string { return strings.TrimPrefix(m.Package.Path.String(), "data.") }

func ruleName(rule *ast.Rule) string { return rule.Head.Ref()[0].String() }

// checkPlacement refuses a user's module in a reserved package, and decision
// rules of the wrong shape or in another stage's package.
func checkPlacement(m *ast.Module) error {
	if err := checkPackage(m); err != nil {
		return err
	}
	s, ok := stageOf(m)
	if !ok {
		return nil
	}
	for _, rule := range m.Rules {
		name, head := ruleName(rule), rule.Head
		switch {
		// Outside mantlet.result, a rule named replace may be a helper. checkUnread refuses it if nothing uses it.
		case !slices.Contains(decisionRules, name) || name == replaceRule && s.name != resultStage.name:
		case name == replaceRule:
			if err := checkReplace(rule); err != nil {
				return err
			}
		case !slices.Contains(s.rules, name):
			return problem(rule.Location, packagesHint, "%s has no effect in %s", name, packageName(m))
		case len(head.Ref()) > 1 || len(head.Args) > 0 || head.RuleKind() != ast.MultiValue:
			return problem(rule.Location, fmt.Sprintf("write `%s contains \"the reason\" if { ... }`", name), "%s must be a set of reasons", name)
		}
	}
	return nil
}

func checkPackage(m *ast.Module) error {
	path, at := m.Package.Path, m.Package.Location
	switch {
	case path.HasPrefix(builtinRoot):
		return problem(at, "built-in rules cannot be changed; add your own in mantlet.call", "package %s is reserved", packageName(m))
	case path.Equal(mantletRoot):
		return problem(at, packagesHint, "package mantlet is never consulted")
	}
	for _, s := range stages {
		for _, name := range s.rules {
			if path.HasPrefix(child(s.userPackage(), name)) {
				return problem(at, packagesHint, "package %s takes the place of the rule %s", packageName(m), name)
			}
		}
	}
	return nil
}

// checkUnread refuses what looks meant to decide but that no decision reaches.
// Whatever a decision does reach is a helper, under any name.
func checkUnread(modules []*ast.Module, live []*ast.Rule) error {
	liveRules, livePackages := map[*ast.Rule]bool{}, map[string]bool{}
	for _, rule := range live {
		liveRules[rule] = true
		livePackages[packageName(rule.Module)] = true
	}
	for _, m := range modules {
		pkg := packageName(m)
		s, consulted := stageOf(m)
		if !consulted && !livePackages[pkg] && pkg != "mantlet.lib" {
			if near := nearest(pkg, []string{"mantlet.call", "mantlet.list", "mantlet.result"}); near != "" {
				return problem(m.Package.Location, suggest(pkg, []string{near})+packagesHint, "package %s is never consulted", pkg)
			}
		}
		for _, rule := range m.Rules {
			if liveRules[rule] || len(rule.Head.Args) > 0 {
				continue
			}
			if consulted {
				if err := checkUnreadRule(s, rule); err != nil {
					return err
				}
			} else if name := ruleName(rule); slices.Contains(decisionRules, name) {
				return problem(rule.Location, packagesHint+"; move the rule, or use it from there", "nothing reads %s in package %s", name, pkg)
			}
		}
	}
	return nil
}

func checkUnreadRule(s stage, rule *ast.Rule) error {
	name := ruleName(rule)
	lower := strings.ToLower(name)
	if lower == "allow" || lower == "allowed" {
		hint := fmt.Sprintf("the config's lists grant, and Rego can only tighten them; write `%s contains \"the reason\" if not %s`", s.rules[0], name)
		return problem(rule.Location, hint, "%s has no effect", name)
	}
	// An unused constant is harmless, whatever it is called.
	isSet := rule.Head.RuleKind() == ast.MultiValue
	isCondition := !isSet && rule.Head.Value.Equal(ast.BooleanTerm(true))
	word, _, _ := strings.Cut(lower, "_")
	looksDecisive := nearest(lower, decisionRules) != "" || slices.Contains(decisionRules, word) || word == "denied"
	looksReplacing := name == replaceRule || s.name == resultStage.name && (nearest(lower, []string{replaceRule}) != "" || lower == "replacement")
	if isSet || isCondition && looksDecisive || looksReplacing {
		return problem(rule.Location, suggest(name, s.rules)+packagesHint+"; other rules count only when those use them", "nothing reads the rule %s", name)
	}
	return nil
}
