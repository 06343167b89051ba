// Package sql parses a call's SQL, and the values that its server pastes into SQL. rego/builtin/sql.rego judges what it finds.
package sql

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/attach"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/policy"
	"github.com/mantlet-mcp/mantlet/sqlguard"
)

// The most that one call may hold.
const (
	maxValues = 1000
	maxBytes  = 512 << 10
)

// Guard gives Rego input.sql.
type Guard struct{}

// Name implements [guard.Guard].
func (Guard) Name() string { return "sql" }

type facts struct {
	dialect string
	// sources has the argument of each entry of input.sql.
	sources []guard.Argument
}

var tellingNames = []string{"sql", "sql_query", "sqlquery", "sql_statement", "sqlstatement", "sql_text", "sqltext"}

func isTelling(name string) bool {
	return slices.ContainsFunc(tellingNames, func(telling string) bool { return strings.EqualFold(name, telling) })
}

// find returns the arguments that the config, their names or their descriptions say are SQL.
func find(ctx context.Context, c *guard.Call) ([]guard.Argument, error) {
	described := attach.Get[descriptions](&c.Target.Server.State).of(c.Target.Item)
	if described != nil {
		// A recording that has not read descriptions let such arguments through.
		read, err := world.Ask(ctx, c.World, world.Question{Kind: "sql_described", Rare: true}, func() (bool, error) { return true, nil })
		if err != nil {
			return nil, err
		} else if !read {
			described = nil
		}
	}
	guess := func(name string) config.Role {
		if isTelling(name) || slices.ContainsFunc(described, func(d string) bool { return strings.EqualFold(name, d) }) {
			return config.SQLStatement
		}
		return ""
	}
	found := guard.RoleSearch{Roles: c.Settings().Roles, Firm: c.Target.Server.FirmRoles(c.Target.Name), Wanted: config.Role.IsSQL, Guess: guess, Limit: maxValues}.Find(c.Input.Args)
	if len(found) > maxValues {
		return nil, guard.BadArguments(fmt.Errorf("the call has more than %d SQL values", maxValues))
	}
	return found, nil
}

// Gather implements [guard.Gatherer].
func (Guard) Gather(ctx context.Context, c *guard.Call) error {
	if c.Target.Kind != catalog.Tools || len(c.Input.Args) == 0 {
		return nil
	}
	found, err := find(ctx, c)
	if len(found) == 0 {
		return err
	}
	s := c.Settings().SQL
	if s.Dialect == "" {
		q := world.Question{Kind: "sql_dialect", Key: c.Target.Server.Name, Rare: true}
		s.Dialect, err = world.Ask(ctx, c.World, q, func() (string, error) { return c.Target.Server.DSNDialect(os.LookupEnv), nil })
		if err != nil {
			return err
		}
	}
	guard.Facts[facts](c).dialect = s.Dialect
	analyzer := sqlguard.Guard{
		Dialect: sqlguard.Dialect(s.Dialect), Tables: s.Tables, AllowFunctions: s.AllowFunctions, DenyFunctions: s.DenyFunctions, DenyColumns: s.DenyColumns,
	}
	size := 0
	for _, a := range found {
		text, err := textOf(a)
		if err != nil {
			return guard.BadArguments(err)
		}
		// One value that is too long by itself is told its own limit.
		size += len(text)
		if size > maxBytes && size > len(text) {
			return guard.BadArguments(fmt.Errorf("the call has more than %d KiB of SQL", maxBytes>>10))
		}
		// A problem settles the call, and each further value could take as long.
		if !addFacts(c, a, s.Statements, analyzer.Analyze(ctx, sqlguard.Role(a.Role), text)) {
			break
		}
	}
	return nil
}

func textOf(a guard.Argument) (string, error) {
	switch value := a.Value.(type) {
	case string:
		return value, nil
	case json.Number:
		return value.String(), nil
	case bool:
		if a.Role == config.SQLLiteral || a.Role == config.SQLExpression {
			return strconv.FormatBool(value), nil
		}
	}
	return "", fmt.Errorf("%s is declared %s, so it must be a string or a number", a.At, a.Role)
}

// addFacts reports whether the value could be checked.
func addFacts(c *guard.Call, a guard.Argument, statements []string, all []sqlguard.Facts) (checked bool) {
	checked = true
	known := guard.Facts[facts](c)
	for _, found := range all {
		entry := policy.SQL{
			Arg: a.At.String(), Role: string(a.Role), Declared: a.Declared, Dialect: string(found.Dialect),
			Tables: found.Tables, Functions: found.Functions, Statements: statements,
		}
		for _, f := range found.Findings {
			entry.Findings = append(entry.Findings, policy.SQLFinding{
				Type: string(f.Type), Class: f.Class, Name: f.Name, Listed: f.Listed, Line: f.Line, Column: f.Column, Statement: f.Statement,
			})
			checked = checked && (f.Type != sqlguard.Problem || f.Class == "unsupported")
		}
		// A rule about one kind must also see a script in which that kind is not the first.
		kinds := found.Kinds
		if kinds == nil {
			kinds = []string{found.Kind}
		}
		for _, kind := range kinds {
			entry.Kind = kind
			c.Input.SQL, known.sources = append(c.Input.SQL, entry), append(known.sources, a)
		}
	}
	return checked
}
