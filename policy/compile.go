package policy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"github.com/mantlet-mcp/mantlet/rego"
)

// Compile builds an engine from the built-in rules and files. Files whose names
// end in _test.rego are passed over. An error gives file, line and a hint.
// The files of each [File.Bundle] are compiled apart from all others.
func Compile(files []File) (*Engine, error) { return compile(files) }

// CompilePaths is a quicker [Compile] for a process that judges one call to a client's own
// tool. It may lack the built-in rules for the config's lists of tools, for single servers and for SQL, and so allow what they would stop.
func CompilePaths(files []File) (*Engine, error) {
	if slices.ContainsFunc(files, func(f File) bool { return bytes.Contains(f.Source, []byte("builtin")) }) {
		return Compile(files)
	}
	return compile(files, "call.rego", "command.rego", "sql.rego")
}

// compile leaves out the built-in modules that without names.
func compile(files []File, without ...string) (*Engine, error) {
	e := &Engine{}
	groups := byBundle(files)
	for _, g := range groups {
		src, err := g.parse(without...)
		if err != nil {
			return nil, err
		}
		p, err := src.compile()
		if err != nil {
			return nil, withIsolationHint(err, groups)
		}
		e.programs = append(e.programs, p)
		e.uses = Uses{
			List: e.uses.List || p.uses.List, Result: e.uses.Result || p.uses.Result,
			Taint: e.uses.Taint || p.uses.Taint, Observed: e.uses.Observed || p.uses.Observed,
		}
	}
	return e, nil
}

// withIsolationHint adds to err's hint that what seems to be missing may be in another group, if there is one.
func withIsolationHint(err error, groups []fileGroup) error {
	if len(groups) == 1 {
		return err
	}
	return fmt.Errorf("%w. Each bundle is compiled apart: it shares no rule or data with `policy:` or another bundle", err)
}

func (src *source) compile() (*program, error) {
	for _, m := range src.user {
		if err := checkPlacement(m); err != nil {
			return nil, err
		}
	}

	ctx := context.Background()
	p := &program{bundle: src.bundle, managed: src.managed, store: inmem.NewFromObjectWithOpts(src.data, inmem.OptReturnASTValuesOnRead(true))}
	var err error
	p.txn, err = p.store.NewTransaction(ctx)
	if err != nil {
		return nil, err
	}
	// The built-in rules alone skip the input's schema: loading it is a quarter of their
	// compile time, and tests check them against it.
	p.compiler, err = newCompiler(len(src.user) > 0)
	if err != nil {
		return nil, err
	}
	p.compiler.WithPathConflictsCheck(storage.NonEmpty(ctx, p.store, p.txn))
	p.compiler.Compile(byFile(src.builtin, src.user))
	if p.compiler.Failed() {
		return nil, compileError(p.compiler.Errors)
	}

	// The built-in rules are evaluated once, with the user's own.
	withBuiltin := src.bundle == ""
	var callRules, listRules, resultRules []*ast.Rule
	p.call, callRules = callStage.prepare(p.compiler, withBuiltin)
	p.list, listRules = listStage.prepare(p.compiler, withBuiltin)
	p.result, resultRules = resultStage.prepare(p.compiler, withBuiltin)
	live := slices.Concat(callRules, listRules, resultRules)
	p.uses = Uses{
		List: len(p.list.body) > 0, Result: len(p.result.body) > 0,
		Observed: slices.ContainsFunc(p.call.reads, func(f field) bool { return f.name == "observed" }),
	}
	if len(src.user) == 0 {
		return p, nil
	}

	compiled := make([]*ast.Module, len(src.user))
	for i, m := range src.user {
		compiled[i] = p.compiler.Modules[m.Package.Location.File]
	}
	own := slices.DeleteFunc(slices.Clone(live), func(rule *ast.Rule) bool { return !slices.Contains(compiled, rule.Module) })
	p.uses.Taint = slices.ContainsFunc(fieldsRead(own), func(f field) bool { return f.name == "taint" })
	if err := checkUnread(compiled, live); err != nil {
		return nil, err
	}
	if err := checkDataRefs(compiled, p.compiler.RuleTree, src.data); err != nil {
		return nil, err
	}
	if err := checkInputUse(p.compiler, callStage, callRules); err != nil {
		return nil, err
	}
	if err := checkInputUse(p.compiler, listStage, listRules); err != nil {
		return nil, err
	}
	if err := checkInputUse(p.compiler, resultStage, resultRules); err != nil {
		return nil, err
	}
	noteOrigins(p.compiler)
	return p, nil
}

func byFile(groups ...[]*ast.Module) map[string]*ast.Module {
	modules := map[string]*ast.Module{}
	for _, m := range slices.Concat(groups...) {
		modules[m.Package.Location.File] = m
	}
	return modules
}

func newCompiler(checkInput bool) (*ast.Compiler, error) {
	schemas := ast.NewSchemaSet()
	if checkInput {
		var schema any
		if err := json.Unmarshal(rego.InputSchema(), &schema); err != nil {
			return nil, err
		}
		schemas.Put(ast.SchemaRootRef, schema)
	}
	input, err := inputShape()
	if err != nil {
		return nil, err
	}
	c := ast.NewCompiler().WithCapabilities(capabilities()).WithSchemas(schemas)
	return c.WithStageAfterID(ast.StageCheckDeprecatedBuiltins, ast.CompilerStageDefinition{
		Name: "KeepTypeErrors",
		Stage: func(c *ast.Compiler) *ast.Error {
			// This also runs after type errors, when a call may lack operands.
			if !c.Failed() {
				keepTypeErrors(c, input)
			}
			return nil
		},
	}), nil
}

var capabilities = sync.OnceValue(func() *ast.Capabilities {
	c := ast.CapabilitiesForThisVersion()
	c.Builtins = slices.DeleteFunc(c.Builtins, switchedOff)
	c.AllowNet = []string{}
	return c
})

// switchedOff reports whether a built-in function can answer differently for
// the same input and time. OPA marks those that reach the network this way too.
func switchedOff(b *ast.Builtin) bool {
	switch b.Name {
	case ast.NowNanos.Name:
		return false
	case ast.CryptoX509ParseAndVerifyCertificates.Name, ast.CryptoX509ParseAndVerifyCertificatesWithOptions.Name:
		// OPA does not mark these as nondeterministic, yet they read the system clock.
		return true
	}
	return b.Nondeterministic
}
