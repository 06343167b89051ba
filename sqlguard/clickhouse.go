package sqlguard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sqlc-dev/doubleclick/ast"
	"github.com/sqlc-dev/doubleclick/parser"
)

var clickHouse = grammar{
	title: "ClickHouse",
	lexicons: []lexicon{
		{quotes: "'\"`", escapes: "'\"`", lineComments: []string{"# ", "#!", "//"}, nests: true, dollars: true},
		{quotes: "'\"`", escapes: "'\"`", lineComments: []string{"# ", "#!", "//"}}, // older versions
	},
	loops:  true,
	parse:  parseClickHouse,
	visit:  visitClickHouse,
	logic:  clickHouseLogic,
	risks:  func() *risks { return clickHouseRisks() },
	screen: screenClickHouse,
	nodes: `SelectWithUnionQuery SelectIntersectExceptQuery SelectQuery ExplainQuery DescribeQuery ShowQuery ExistsQuery
		TablesInSelectQuery* TableExpression TableJoin ArrayJoinClause SampleClause OrderByElement InterpolateElement Window* FrameBound
		Identifier Literal Asterisk ColumnsMatcher ColumnTransformer FunctionCall Subquery WhenClause Lambda Parameter *Expr
		ArrayAccess TupleAccess DataType NameTypePair ObjectTypeArgument
		InsertQuery UpdateQuery DeleteQuery Assignment CreateQuery CreateIndexQuery ColumnDeclaration IndexDefinition Constraint
		Projection* EngineClause TTL* AlterQuery AlterCommand DropQuery TruncateQuery RenameQuery RenamePair`,
}

const (
	// rowGenerators stand in FROM and read only their arguments.
	rowGenerators = " numbers numbers_mt zeros zeros_mt generaterandom generate_series generateseries values null view viewifpermitted format "
	// querySettings tune one query. Others name files, hold SQL or lift a restriction.
	querySettings = "max_* min_* *_use_nulls use_* optimize_* enable_* join_* prefer_* force_* group_by_* output_format_* date_time_* *_overflow_mode" +
		" allow_experimental_* final limit offset session_timezone log_comment distributed_product_mode transform_null_in count_distinct_implementation"
	// localEngines keep a table's rows in the server's own store.
	localEngines = "*mergetree memory log tinylog stripelog null set join atomic ordinary"
)

func parseClickHouse(r *reading, sql string) ([]any, *syntaxError) {
	// The parser knows fewer kinds of comment than the server does.
	blanked := []byte(sql)
	for i, t := range r.scan.tokens[1:] {
		for gap := r.scan.tokens[i].end; gap < t.start; gap++ {
			if blanked[gap+r.shift] != '\n' {
				blanked[gap+r.shift] = ' '
			}
		}
	}
	statements, err := parser.Parse(context.Background(), strings.NewReader(string(blanked)))
	if err == nil {
		return operands(statements...), nil
	}
	// The error has no fields. Its text is a list, whose first item ends with a line and a column.
	message, place, _ := strings.Cut(strings.TrimPrefix(err.Error(), "parse errors: ["), " at line ")
	line, column, offset := 1, 1, 0
	_, _ = fmt.Sscanf(place, "%d, column %d", &line, &column)
	for range line - 1 {
		offset += strings.IndexByte(sql[offset:], '\n') + 1
	}
	return nil, &syntaxError{offset + max(column-1, 0), message}
}

func visitClickHouse(r *reading, node any) bool {
	switch n := node.(type) {
	case *ast.SelectWithUnionQuery:
		return clickHouseUnion(r, n.Selects, n.Settings)
	case *ast.SelectIntersectExceptQuery:
		return clickHouseUnion(r, n.Selects, nil)
	case *ast.SelectQuery:
		r.statement("select")
	case *ast.WithElement:
		clickHouseWith(r, n)
		return false
	case *ast.TableIdentifier:
		r.source(n.Position.Offset-1, n.Database, n.Table)
		return false
	case *ast.TableExpression:
		switch t := n.Table.(type) {
		case *ast.FunctionCall:
			// A view's parameters have names. Anything else is a table function, of which each release adds some.
			name := lower(t.Name)
			if len(t.Arguments) > 0 && !slices.ContainsFunc(t.Arguments, func(e ast.Expression) bool { b, ok := e.(*ast.BinaryExpr); return !ok || b.Op != "=" }) {
				r.table(t.Position.Offset-1, strings.Split(t.Name, ".")...)
			} else if !among(rowGenerators, name) && r.grammar.risks().class(name) == "" {
				r.judge(t.Position.Offset-1, name, "admin")
			}
		case *ast.TableIdentifier, *ast.Subquery:
		default:
			r.problem("unknown", r.keyword("from"), "what it reads from is not a table's name")
		}
	case *ast.FunctionCall:
		r.call(n.Position.Offset-1, n.Name)
		if matchAny("in notin globalin globalnotin *nullin *inignoreset", lower(n.Name)) && len(n.Arguments) == 2 {
			clickHouseIn(r, n.Arguments[1:])
		}
	case *ast.InExpr:
		clickHouseIn(r, n.List)
	case *ast.SettingExpr:
		if !matchAny(querySettings, lower(n.Name)) && r.Kind != "create" {
			r.effect("set", "the setting "+n.Name, "settings")
		}
		r.walk(n.Value)
		return false
	case *ast.IntoOutfileClause:
		return false // screenTokens finds it in any statement
	case *ast.ExplainQuery:
		r.explain(true)
	case *ast.DescribeQuery:
		r.statement("show")
		if n.Table != "" {
			r.table(-1, n.Database, n.Table)
		}
	case *ast.ExistsQuery:
		r.statement("show")
	case *ast.ShowQuery:
		r.statement("show")
		switch n.ShowType {
		case ast.ShowProcesses:
			r.table(0, "system", "processes")
		case ast.ShowCreate, ast.ShowCreateView, ast.ShowCreateDictionary, ast.ShowColumns:
			r.table(-1, n.Database, n.From)
		case ast.ShowTables, ast.ShowDatabases, ast.ShowCreateDB, ast.ShowDictionaries, ast.ShowFunctions, ast.ShowSettings, ast.ShowSetting:
		default:
			r.table(0, "system", "users")
		}
	default:
		return visitClickHouseWrite(r, node)
	}
	return true
}

// clickHouseUnion lets each query see what the first one's WITH defines.
func clickHouseUnion(r *reading, queries []ast.Statement, settings []*ast.SettingExpr) bool {
	ctes := r.ctes
	for i, query := range queries {
		r.walk(query)
		if first, ok := query.(*ast.SelectQuery); ok && i == 0 {
			for _, item := range first.With {
				if c, ok := item.(*ast.WithElement); ok && isNamedQuery(c) {
					r.ctes = append(r.ctes, c.Name)
				}
			}
		}
	}
	r.ctes = ctes
	r.walk(settings)
	return false
}

func isNamedQuery(c *ast.WithElement) bool {
	_, ok := c.Query.(*ast.Subquery)
	return ok && !c.ScalarWith
}

func clickHouseWith(r *reading, c *ast.WithElement) {
	if !isNamedQuery(c) {
		r.scalars = append(r.scalars, c.Name)
		r.walk(c.Query)
		return
	}
	// In the first query of a recursive one, its name is still that of a real table.
	if union, ok := c.Query.(*ast.Subquery).Query.(*ast.SelectWithUnionQuery); ok && len(union.Selects) > 1 && r.isRecursive(c.Position.Offset-1) {
		r.walk(union.Selects[0], union.Settings)
		r.with([]cte{{c.Name, union.Selects[1:]}}, true, false)
		return
	}
	r.with([]cte{{c.Name, c.Query}}, false, false)
}

// isRecursive reports whether RECURSIVE, which the parser drops, stands before the parser's offset.
func (r *reading) isRecursive(offset int) bool {
	before := r.whole.between(0, r.place(offset))
	return len(before) > 0 && r.whole.is(before[len(before)-1], "recursive")
}

// clickHouseIn minds that a lone name after IN is a table's.
func clickHouseIn(r *reading, list []ast.Expression) {
	if len(list) != 1 {
		return
	}
	item := list[0]
	if aliased, ok := item.(*ast.AliasedExpr); ok {
		item = aliased.Expr
	}
	if name, ok := item.(*ast.Identifier); ok && !slices.Contains(r.scalars, name.Name()) {
		r.source(name.Position.Offset-1, slices.Clone(name.Parts)...)
	}
}

func visitClickHouseWrite(r *reading, node any) bool {
	target := func(database string, names ...string) {
		for _, name := range names {
			if name != "" {
				r.table(-1, database, name)
			}
		}
	}
	switch n := node.(type) {
	case *ast.InsertQuery:
		r.effect("insert", "INSERT")
		target(n.Database, n.Table)
		if n.Infile != "" || n.Function != nil {
			r.effect("file", "INSERT from a file or into a function", "insert")
		}
	case *ast.UpdateQuery:
		r.change("update", n.Where)
		target(n.Database, n.Table)
	case *ast.DeleteQuery:
		r.change("delete", n.Where)
		target(n.Database, n.Table)
	case *ast.AlterQuery:
		target(n.Database, n.Table)
		if len(n.Commands) == 0 {
			return r.opaque("other")
		}
	case *ast.AlterCommand:
		switch n.Type {
		case ast.AlterUpdate:
			r.change("update", n.Where)
		case ast.AlterDeleteWhere:
			r.change("delete", n.Where)
		case ast.AlterFetchPartition, ast.AlterFreezePartition, ast.AlterFreeze, ast.AlterAttachPartition, ast.AlterMovePartition, ast.AlterReplacePartition:
			return r.opaque("file")
		default:
			r.define("alter")
		}
	case *ast.CreateQuery:
		if n.CreateFunction || n.CreateUser || n.AlterUser || n.CreateDictionary {
			return r.opaque("other")
		}
		r.define("create")
		target(n.Database, n.Table, n.View, n.CloneAs)
		target(n.ToDatabase, n.To)
	case *ast.EngineClause:
		if !matchAny(localEngines, lower(n.Name)) {
			r.effect("file", "the engine "+n.Name, "engine")
		}
	case *ast.CreateIndexQuery:
		r.define("create")
		target("", n.Table)
	case *ast.DropQuery:
		if n.User+n.Role+n.Quota+n.Policy+n.RowPolicy+n.SettingsProfile != "" {
			return r.opaque("other")
		}
		r.define("drop")
		target(n.Database, n.Table, n.View, n.Dictionary)
	case *ast.TruncateQuery:
		r.define("truncate")
		target(n.Database, n.Table)
	case *ast.RenameQuery:
		r.define("alter")
	case *ast.RenamePair:
		target(n.FromDatabase, n.FromTable)
		target(n.ToDatabase, n.ToTable)
	case *ast.SetQuery, *ast.UseQuery:
		return r.opaque("set")
	case *ast.TransactionControlQuery:
		return r.transaction()
	case *ast.BackupQuery, *ast.RestoreQuery, *ast.AttachQuery:
		return r.opaque("file")
	}
	return true
}

// screenClickHouse finds the tables that are named in a string or with an escape, and functions that are passed by name.
func screenClickHouse(r *reading, o *outline) {
	for i, t := range o.tokens {
		if !o.isName(i) || o.text[t.start] == '\'' {
			continue
		}
		switch name := lower(o.name(i)); {
		case o.word(i+1) == "(" && (strings.HasPrefix(name, "dict") && matchAny("dictget* dicthas dictisin", name) || strings.HasPrefix(name, "joinget")):
			table := "whatever " + o.name(i) + " reads"
			if o.isName(i+2) && o.word(i+3) == "," {
				table = o.name(i + 2)
			}
			r.table(t.start, strings.Split(table, ".")...)
		case o.word(i-1) == "apply" || o.word(i-1) == "(" && (o.word(i-2) == "apply" || o.word(i+1) == "," && matchAny("array*", o.word(i-2)) && name == "file"):
			r.mayCall(t.start, name)
		}
	}
	for _, s := range o.sources {
		if at := o.tokens[s.first].start; strings.Contains(strings.Join(s.parts, ""), `\`) && s.after == "from" {
			r.problem("unknown", at, escapedName)
		}
	}
}

func clickHouseLogic(node any) (connective, []any) {
	switch n := node.(type) {
	case *ast.BinaryExpr:
		switch lower(n.Op) {
		case "and":
			return and, operands(n.Left, n.Right)
		case "or":
			return or, operands(n.Left, n.Right)
		}
	case *ast.UnaryExpr:
		if lower(n.Op) == "not" {
			return not, operands(n.Operand)
		}
	case *ast.Identifier:
		return columnNode, operands(n.Parts...)
	case *ast.SelectQuery:
		return queryNode, nil
	}
	return otherNode, nil
}
