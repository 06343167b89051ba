package sqlguard

import (
	"errors"
	"slices"
	"strings"

	"github.com/sqlc-dev/zetajones/ast"
	"github.com/sqlc-dev/zetajones/parser"
)

var bigQuery = grammar{
	title:    "BigQuery",
	lexicons: []lexicon{{quotes: "'\"`", escapes: "'\"`", lineComments: []string{"#"}, endsAtReturn: true}},
	parse:    parseBigQuery,
	visit:    visitBigQuery,
	logic:    bigQueryLogic,
	extent:   func(_ *reading, n any) (int, int) { return n.(ast.Node).Pos(), n.(ast.Node).End() },
	risks:    func() *risks { return bigQueryRisks() },
	nodes: `QueryStatement ExplainStatement ShowStatement DescribeStatement Query Select SelectAs SelectList SelectColumn Alias Star StarWithModifiers DotStar
		DotStarWithModifiers StarModifiers StarExceptList StarReplaceItem WithModifier AliasedQueryExpression
		FromClause FromQuery TablePathExpression TableSubquery TVF TVFArgument TableClause ModelClause Descriptor DescriptorColumn*
		UnnestExpression ExpressionWithOptAlias WithOffset ForSystemTime Sample* WithWeight RepeatableClause PathExpressionList
		Pivot* Unpivot* Join OnClause UsingClause OnOrUsingClauseList ParenthesizedJoin Location
		WhereClause GroupBy GroupByAll Grouping* Rollup Cube Having Qualify OrderBy OrderingExpression Collate NullOrder
		LimitOffset Limit LimitAll SetOperation* ColumnList Window* PartitionBy
		Identifier PathExpression *Literal *LiteralComponent IntervalExpr UnaryExpression BinaryExpression BitwiseShiftExpression
		AndExpr OrExpr BetweenExpression InList InExpression AnySomeAllOp LikeExpression QuantifiedComparisonExpression
		ArrayConstructor StructConstructor* WithExpression ExpressionSubquery CaseValueExpression CaseNoValueExpression DotIdentifier
		ArrayElement FunctionCall AnalyticFunctionCall NamedArgument ExpressionWithAlias Lambda HavingModifier ClampedBetweenModifier
		ParameterExpr SystemVariableExpr CastExpression ExtractExpression FormatClause SimpleType ArrayType StructType StructField
		RangeType TypeParameterList OptionsList OptionsEntry
		MatchRecognizeClause AfterMatchSkipClause RowPattern* EmptyRowPattern *Quantifier QuantifierBound
		PipeSelect PipeExtend PipeWindow PipeLimitOffset PipeDistinct PipeAggregate PipeWhere PipeTablesample PipeOrderBy PipeSet
		PipeSetItem PipeAs PipeRename PipeRenameItem PipeDrop IdentifierList PipeJoin PipeJoinLhsPlaceholder PipeSetOperation PipeMatchRecognize
		PipePivot PipeUnpivot PipeCall InputTableArgument
		InsertStatement InsertValuesRow* UpdateStatement UpdateItem* UpdateSetValue DeleteStatement MergeStatement MergeWhenClause*
		MergeAction TruncateStatement CallStatement
		CreateTableStatement CreateViewStatement CreateSchemaStatement TableElementList ColumnDefinition *ColumnSchema StructColumnField
		ColumnAttributeList *ColumnAttribute PrimaryKey* ClusterBy ColumnWithOptions* CloneDataSource
		AlterStatement AlterActionList RenameToClause SetOptionsAction AddColumnAction DropColumnAction RenameColumnAction AlterColumn*
		DropStatement SqlFunctionBody`,
}

// qualifyFiller goes in front of a QUALIFY that follows FROM, which BigQuery
// accepts and the parser does not.
const (
	qualifyFiller = " WHERE TRUE "
	maxFillers    = 32
)

func parseBigQuery(r *reading, sql string) ([]any, *syntaxError) {
	for blanked := false; ; {
		script, err := parser.ParseScript(sql)
		e, ok := errors.AsType[*parser.Error](err)
		switch {
		case err == nil:
			r.checkEscapedNames()
			return operands(script.Statements.Statements...), nil
		case !ok:
			return nil, &syntaxError{message: err.Error()}
		case strings.HasPrefix(e.Message, "QUALIFY clause must be used in conjunction") && len(r.inserted) < maxFillers:
			sql, r.inserted = sql[:e.Offset]+qualifyFiller+sql[e.Offset:], append(r.inserted, insertion{e.Offset, len(qualifyFiller)})
		default:
			n := r.mergeAlias(e.Offset)
			if n == 0 || blanked {
				return nil, &syntaxError{e.Offset, e.Message}
			}
			sql, blanked = sql[:e.Offset]+strings.Repeat(" ", n)+sql[e.Offset+n:], true
		}
	}
}

// checkEscapedNames finds `\x45XTERNAL_QUERY`, since the parser decodes fewer escapes than BigQuery does.
func (r *reading) checkEscapedNames() {
	for _, t := range r.scan.tokens {
		if name := r.scan.source(t); name[0] == '`' && strings.Contains(name, `\`) {
			r.problem("unknown", t.start, escapedName)
			return
		}
	}
}

// mergeAlias returns the length of the alias in MERGE t USING s AS alias ON,
// which BigQuery accepts and the parser does not, or 0 if none is at offset.
func (r *reading) mergeAlias(offset int) int {
	s, start := r.scan, r.place(offset)
	i := slices.IndexFunc(s.tokens, func(t token) bool { return t.start == start })
	if i < 0 || !s.is(s.tokens[0], "merge") {
		return 0
	}
	if s.is(s.tokens[i], "as") {
		i++
	}
	if i+1 >= len(s.tokens) || s.tokens[i].kind == symbol || !s.is(s.tokens[i+1], "on") {
		return 0
	}
	return s.tokens[i].end - start
}

func visitBigQuery(r *reading, node any) bool {
	switch n := node.(type) {
	case *ast.Identifier:
		r.last = n.Start
	case *ast.Query:
		r.statement("select")
	case *ast.PipeWith:
		// Its names last to the end of the query that it is in.
		r.walk(n.With)
		return false
	case *ast.WithClause:
		var ctes []cte
		for _, entry := range n.Entries {
			if q := entry.AliasedQuery; q != nil {
				ctes = append(ctes, cte{q.Identifier.Name, []any{q.Query, q.Modifiers}})
			} else {
				r.walk(entry)
			}
		}
		r.apart(func() { r.with(ctes, n.Recursive, n.Recursive) })
		return false
	case *ast.TablePathExpression:
		bigQuerySource(r, n)
	case *ast.TableSubquery:
		r.apart(func() { r.walk(n.Query, n.PostfixOperators) })
		if n.PostfixOperators == nil {
			r.alias(n.Alias)
		}
		return false
	case *ast.ParenthesizedJoin:
		r.aliases = nil
	case *ast.TableClause:
		if path, ok := n.Table.(*ast.PathExpression); ok {
			r.source(path.Start, bigQueryName(path)...)
		}
	case *ast.ModelClause:
		r.table(n.Path.Start, bigQueryName(n.Path)...)
	case *ast.TVF:
		r.call(n.Start, bigQueryName(n.Name)...)
		r.apart(func() { r.walk(n.Args, n.Hint, n.PostfixOperators) })
		return false
	case *ast.FunctionCall:
		r.call(n.Start, bigQueryName(n.Function)...)
	case *ast.LockMode:
		r.effect("lock", "FOR UPDATE")
		return false
	case *ast.ExplainStatement:
		r.explain(false)
	case *ast.ShowStatement:
		r.statement("show")
	case *ast.DescribeStatement:
		r.statement("show")
		r.table(n.Name.Start, bigQueryName(n.Name)...)
		if n.OptionalFrom != nil {
			r.table(n.Name.Start, append(bigQueryName(n.OptionalFrom), bigQueryName(n.Name)...)...)
		}
	case *ast.PipeSelect, *ast.PipeAggregate, *ast.PipeAs, *ast.PipeSet, *ast.PipeDrop, *ast.PipeRename, *ast.PipeDistinct,
		*ast.PipeSetOperation, *ast.PipeCall, *ast.PipePivot, *ast.PipeUnpivot, *ast.PipeMatchRecognize:
		// After these, a name that was an alias may be a dataset again.
		r.aliases = nil
	default:
		return visitBigQueryScript(r, node)
	}
	return true
}

// visitBigQueryScript lets pass what ends with the script.
func visitBigQueryScript(r *reading, node any) bool {
	switch n := node.(type) {
	case *ast.VariableDeclaration:
		return r.declare(n.DefaultValue)
	case *ast.SingleAssignment:
		if r.owns(n.Variable.Name) {
			return r.declare(n.Value)
		}
		return r.opaque("set")
	case *ast.ParameterAssignment:
		if n.Parameter.Name != nil && r.owns(n.Parameter.Name.Name) {
			return r.declare(n.Value)
		}
	case *ast.SetTransactionStatement:
		return r.setting()
	case *ast.AssignmentFromStruct:
		if !slices.ContainsFunc(n.Variables.Identifiers, func(v *ast.Identifier) bool { return !r.owns(v.Name) }) {
			return r.declare(n.Value)
		}
		return r.opaque("set")
	case *ast.CreateFunctionStatement:
		// JavaScript has no network or files there, but for a library in its options.
		inline := n.Language == nil || among(" js sql ", lower(n.Language.Name))
		if name := bigQueryName(n.Declaration.Name); strings.HasPrefix(n.Scope, "TEMP") && inline && !n.IsRemote && n.WithConnection == nil && onlyDescribes(n.Options) && len(name) == 1 && r.several {
			return r.declare(n.Body, n.Options)
		}
	case *ast.CreateTableStatement:
		if name := bigQueryName(n.Name); strings.HasPrefix(n.Scope, "TEMP") && n.Query != nil && len(name) == 1 && r.owns(name[0]) {
			r.declare(n.Query)
			r.ctes = append(r.ctes, name[0])
			return false
		}
	case *ast.BeginEndBlock:
		if n.Handlers == nil {
			// Its temporary tables and variables are taken to end with it.
			ctes := r.ctes
			r.runNested(operands(n.Statements.Statements...), false)
			r.ctes = ctes
			return false
		}
	}
	return visitBigQueryWrite(r, node)
}

func onlyDescribes(options *ast.OptionsList) bool {
	return options == nil || !slices.ContainsFunc(options.Entries, func(e *ast.OptionsEntry) bool { return lower(e.Name.Name) != "description" })
}

// apart walks what cannot see the aliases around it.
func (r *reading) apart(walk func()) {
	aliases := r.aliases
	r.aliases = nil
	walk()
	r.aliases = aliases
}

func (r *reading) alias(a *ast.Alias) {
	if a != nil && len(r.aliases) < maxNames {
		r.aliases = append(r.aliases, lower(a.Identifier.Name))
	}
}

// bigQuerySource tells a table from an array in an earlier one: FROM orders o, o.items.
func bigQuerySource(r *reading, n *ast.TablePathExpression) {
	if n.Path != nil && (len(n.Path.Names) < 2 || !slices.Contains(r.aliases, lower(n.Path.Names[0].Name))) {
		r.source(n.Path.Start, bigQueryName(n.Path)...)
	}
	switch {
	case n.PostfixOperators != nil: // PIVOT and its kin end the alias
	case n.Alias == nil && n.Path != nil:
		r.alias(&ast.Alias{Identifier: n.Path.Names[len(n.Path.Names)-1]})
	default:
		r.alias(n.Alias)
	}
}

// bigQueryName splits at every dot, as `a.b`.c is a.b.c.
func bigQueryName(path *ast.PathExpression) (parts []string) {
	for _, name := range path.Names {
		parts = append(parts, strings.Split(name.Name, ".")...)
	}
	return parts
}

func visitBigQueryWrite(r *reading, node any) bool {
	target := func(node ast.Node) {
		if path, ok := node.(*ast.PathExpression); !ok {
			r.problem("unknown", r.place(r.last), "what it changes is not a table's name")
		} else if path != nil {
			r.table(path.Start, bigQueryName(path)...)
		}
	}
	switch n := node.(type) {
	case *ast.InsertStatement:
		r.effect("insert", "INSERT")
		if n.InsertMode == "REPLACE" || n.InsertMode == "UPDATE" {
			r.effect("update", "INSERT OR "+n.InsertMode)
		}
		target(n.Target)
	case *ast.UpdateStatement:
		r.change("update", n.Where)
		target(n.Target)
	case *ast.DeleteStatement:
		r.change("delete", n.Where)
		target(n.Target)
	case *ast.MergeStatement:
		condition := n.MergeCondition
		for _, when := range n.WhenClauseList.Clauses {
			if strings.Contains(when.MatchType, "SOURCE") && !r.narrows(when.SearchCondition, false) {
				condition = nil
			}
		}
		r.change("merge", condition)
		target(n.Target)
	case *ast.TruncateStatement:
		r.define("truncate")
		target(n.Target)
	case *ast.CreateTableStatement:
		r.define("create")
		target(n.Name)
		target(n.LikeName)
	case *ast.CloneDataSource:
		target(n.Path)
	case *ast.CreateViewStatement:
		r.define("create")
		target(n.Name)
		target(n.ReplicaSource)
	case *ast.CreateSchemaStatement:
		r.define("create")
	case *ast.AlterStatement:
		r.define("alter")
		if strings.Contains(n.NodeName, "Table") || strings.Contains(n.NodeName, "View") {
			target(n.Path)
		}
	case *ast.DropStatement:
		r.define("drop")
		if strings.Contains(n.ObjectKind, "TABLE") || strings.Contains(n.ObjectKind, "VIEW") {
			target(n.Path)
		}
	case *ast.CallStatement:
		r.define("call")
	case *ast.ParameterAssignment, *ast.SystemVariableAssignment:
		return r.opaque("set")
	case *ast.BeginStatement, *ast.CommitStatement, *ast.RollbackStatement:
		return r.transaction()
	case *ast.ExportDataStatement, *ast.ExportModelStatement:
		return r.opaque("file")
	}
	return true
}

func bigQueryLogic(node any) (connective, []any) {
	switch n := node.(type) {
	case *ast.AndExpr:
		return and, operands(n.Conjuncts...)
	case *ast.OrExpr:
		return or, operands(n.Disjuncts...)
	case *ast.UnaryExpression:
		if n.Op == "NOT" {
			return not, operands(n.Operand)
		}
	case *ast.FunctionCall:
		return wrapper, operands(n.Args...)
	case *ast.SimpleType, *ast.TablePathExpression:
		return wrapper, nil
	case *ast.PathExpression:
		return columnNode, operands(bigQueryName(n)...)
	case *ast.Query:
		return queryNode, nil
	}
	return otherNode, nil
}
