package sqlguard

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// The check for closed columns goes through every token, and not through the nodes that a dialect is known to have, so that
// a way to reach a column is refused unless it is known to be plain. The walk says which names are real tables.

const (
	// revealingNames show the values of any column: statistics, pages, logs, other sessions' statements, and lookups by a name in a string.
	revealingNames = "pg_stats pg_stats_ext* pg_statistic pg_statistic_ext_data pg_toast* pg_stat_activity pg_stat_get_activity pg_stat_get_backend_activity" +
		" pg_stat_statements column_stats column_statistics processlist innodb innodb_ft_index_* innodb_locks data_locks events_statements_* general_log slow_log" +
		" sqlite_stat3 sqlite_stat4 dm_db_stats_histogram dm_exec_sql_text storage_info pragma_storage_info duckdb_logs query_log dictget* joinget*"
	// rowFunctionNames take a whole row, which PostgreSQL lets u.name stand for.
	rowFunctionNames = "to_json to_jsonb row_to_json json_agg* jsonb_agg* json_build_* jsonb_build_* array_agg concat quote_literal quote_nullable record_out record_send" +
		" hash_record pg_column_* pg_typeof pg_collation_for num_nulls num_nonnulls hstore any_value any_out anyelement_out anynonarray_out anycompatible*_out min max"
	// afterStar can follow a * that stands for all columns.
	afterStar = reserved + "exclude replace rename apply like ilike glob similar not as returning qualify offset and or in is between "
	// beforeStar can come before one.
	beforeStar = " select distinct all returning output by "
	// wholeTables are the tokens that take columns which the text does not name.
	wholeTables = "natural,pivot,unpivot,match_recognize,summarize,| >,columns (,returning with,rename,inherit,system_time,identifier (,identitycol,identity|rowguid,rowguidcol,rowid|_rowid|_rowid_"
)

// foldName returns a name as the laxest collation compares it: without case, accents, width or spaces at its end.
func foldName(name string) string {
	return strings.TrimRight(strings.Map(func(c rune) rune {
		if c >= 0x80 && unicode.In(c, unicode.Mn, unicode.Cf) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(c))
	}, norm.NFKD.String(name)), " ")
}

// A closed is one of [Guard.DenyColumns]. Each part is a pattern.
type closed struct{ written, schema, table, column string }

func (j *job) closedColumns() (all []closed) {
	for _, written := range j.DenyColumns {
		parts := append([]string{"*", "*"}, splitPattern(SQLServer, foldName(written))...)
		parts = parts[len(parts)-3:]
		all = append(all, closed{written, parts[0], parts[1], parts[2]})
	}
	return all
}

// isIn reports whether a table's name, whose schema may be left out, can mean c's table. BigQuery's events_* means many.
func (c closed) isIn(name string) bool {
	parts := strings.Split(foldName(name), ".")
	table := parts[len(parts)-1]
	prefix, many := strings.CutSuffix(table, "*")
	fixed, _, _ := strings.Cut(c.table, "*")
	return (wildcard.Match(c.table, table) || many && (strings.HasPrefix(fixed, prefix) || strings.HasPrefix(prefix, fixed))) &&
		(len(parts) == 1 || parts[len(parts)-2] == "" || wildcard.Match(c.schema, parts[len(parts)-2]) || c.schema == "main")
}

func (c closed) isNamedBy(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "."), func(part string) bool { return wildcard.Match(c.column, part) })
}

// closedValue checks a name that a server pastes into a query of its own, whose table and columns are unknown.
func (j *job) closedValue() []Finding {
	r := reading{job: j}
	for _, c := range j.closedColumns() {
		switch name := foldName(j.Text); {
		case j.Role == Identifier && (c.isNamedBy(name) || name == c.table):
			r.add(Finding{Type: ClosedColumn, Name: c.written + " is closed"}, 0)
		case (j.Role == Table || j.Role == TableOrQuery) && (c.isIn(name) || matchAny(revealingNames, name[strings.LastIndexByte(name, '.')+1:])):
			r.add(Finding{Type: ClosedColumn, Name: c.written + " is closed, and the server may read every column of this table"}, 0)
		}
	}
	return r.Findings
}

// A closure checks one text for one closed column.
type closure struct {
	*reading
	*outline
	closed
	// folded has each token as a name, or "".
	folded []string
	// rows has, for each block that reads the table, the names that stand for its row. The nil block is around all.
	rows map[*block][]string
	// declared are the tokens that name the table in FROM, or give it an alias.
	declared map[int]bool
	// stray are the closed tables that the walk found. Outside a plain FROM, such a name is taken for the row.
	stray []string
}

func (r *reading) checkColumns(s *scan) {
	if r.DenyColumns == nil {
		return
	}
	o := newOutline(s)
	folded := make([]string, len(s.tokens))
	for i, t := range s.tokens {
		// SQLite takes a string for a name where only a name can stand.
		if o.isName(i) && (s.text[t.start] != '\'' || s.dialect == SQLite && o.wantsName(i)) {
			folded[i] = foldName(o.name(i))
		}
		// In U&"\0073sn", and to ClickHouse in any quoted name, an escape can spell a letter.
		if t.kind == quoted && (o.word(i-1) == "&" && s.text[t.start] == '"' && s.is(s.tokenOrEnd(max(i-2, 0)), "u") || s.dialect == ClickHouse && r.failure == nil && strings.Contains(folded[i], `\`)) {
			r.add(Finding{Type: ClosedColumn, Name: "a name with an escape could spell a closed column"}, t.start)
		}
		if folded[i] != "" && matchAny(revealingNames, folded[i][strings.LastIndexByte(folded[i], '.')+1:]) && o.word(i-1) != "=" {
			r.add(Finding{Type: ClosedColumn, Name: o.name(i) + " can show the values of a closed column"}, t.start)
		}
	}
	for _, c := range r.closedColumns() {
		(&closure{r, o, c, folded, map[*block][]string{}, map[int]bool{}, nil}).check()
	}
}

func (o *outline) wantsName(i int) bool {
	if o.word(i-1) == "." || o.word(i+1) == "." || o.word(i-1) == "set" {
		return true
	}
	// The list of a USING. A longer one than this is taken for one.
	for range 100 {
		if o.word(i-1) != "," {
			return o.word(i-1) == "(" && o.word(i-2) == "using"
		}
		i -= 2
	}
	return true
}

func (c *closure) refuse(i int, how string) {
	c.add(Finding{Type: ClosedColumn, Name: c.written + " is closed" + how}, c.tokens[i].start)
}

const nameThem = ": name the other columns one by one"

func (c *closure) check() {
	o := c.outline
	if len(o.tokens) == 0 {
		return
	}
	for _, tokens := range c.unchecked {
		text := foldName(c.Text[tokens[0].start:tokens[len(tokens)-1].end])
		if (wildcard.Match("*"+c.closed.table+"*", text) || wildcard.Match("*"+c.column+"*", text)) && !among(" analyze vacuum ", o.scan.word(tokens[0])) {
			c.add(Finding{Type: ClosedColumn, Name: c.written + " is closed, and this statement cannot be checked for it"}, tokens[0].start)
		}
	}
	if c.Role == Expression {
		c.rows[nil] = []string{c.closed.table}
	}
	found := map[string]bool{}
	for _, s := range o.sources {
		name := foldName(s.parts[len(s.parts)-1])
		name = name[strings.LastIndexByte(name, '.')+1:]
		isTable, walked := c.reading.sources[name]
		// Where every table is meant, a reading with no walk of its own takes another's word for what WITH defines.
		if !walked && c.closed.table == "*" && c.others != nil {
			isTable, walked = c.others[0].sources[name]
		}
		if s.unsure {
			continue
		}
		found[name] = true
		if (isTable || !walked && (!o.isCall(s) || c.closed.table != "*")) && c.isIn(strings.Join(s.parts, ".")) {
			c.addSource(s, name)
		} else if len(s.parts) > 1 && s.after == "from" && !c.isRow(s.first, c.folded[s.first]) {
			c.declared[s.last] = true // a table of the same name in another schema
		}
	}
	for name, isTable := range c.reading.sources {
		if isTable && c.isIn(name) && (!found[name] || slices.ContainsFunc(c.Tables, c.isIn)) {
			c.stray = append(c.stray, name)
		}
	}
	describes := false
	for i, name := range c.folded {
		if o.word(i-1) == ";" {
			describes = o.describes(i)
		}
		if describes {
			found[name] = true
		} else {
			c.checkToken(i)
		}
	}
	if slices.ContainsFunc(c.stray, func(name string) bool { return !found[name] }) {
		c.refuse(0, ", and its table is named in a way that cannot be followed"+nameThem)
	}
}

// describes reports whether the statement that starts at token i shows or changes a table's shape, and none of its rows.
func (o *outline) describes(i int) bool {
	if !among(" show describe desc pragma drop truncate analyze vacuum exists ", o.word(i)) && !among(showingProcedures, o.word(i)) && (o.word(i) != "exec" || !among(showingProcedures, o.word(i+1))) {
		return false
	}
	for ; o.word(i) != ";"; i++ {
		if among(" select where update delete insert merge ", o.words[i]) || o.words[i] == "analyze" && o.word(i-1) != ";" && o.word(i-1) != "vacuum" {
			return false
		}
	}
	return true
}

// addSource notes the names of a closed table's row, and refuses a place where it gives all its columns.
func (c *closure) addSource(s source, name string) {
	o, b := c.outline, c.blocks[s.first]
	first := s.statement
	c.declared[s.last] = true
	if o.describes(first) {
		return
	}
	c.rows[b] = append(c.rows[b], name)
	if b.changes {
		c.rows[b] = append(c.rows[b], "excluded", "inserted", "deleted", "old", "new")
	}
	defines := among(" create alter ", o.word(first)) && s.verb == "" && (s.after == "on" || s.after == "references" || s.after == "table" && s.first <= first+6 && o.word(s.first-2) != "as" && o.word(s.first-2) != "")
	inserts := s.verb == "insert" && (s.after == "into" || s.after == "insert")
	switch {
	case defines, inserts && o.isCall(s) && o.isName(s.last+2) && !among(" select with from values table ", o.word(s.last+2)):
		return
	case inserts || s.after == "from" && s.verb == "" || !among(" from update delete merge ", s.after) && (s.after != "into" || s.verb != "merge"):
		c.refuse(s.first, ", and this takes the whole table"+nameThem)
		return
	}
	if s.after != "update" || o.word(s.last+1) != "set" {
		c.addAlias(s.last+1, b)
	}
	// Brackets around joins can have an alias too.
	for open := o.around[s.first]; open >= 0 && o.blocks[open] == b && o.partners[open] > open; open = o.around[open] {
		c.addAlias(o.partners[open]+1, b)
	}
}

// addAlias reads what follows a table from token i on.
func (c *closure) addAlias(i int, b *block) {
	o := c.outline
	if o.word(i) == "with" && o.word(i+1) == "(" {
		i = max(i, o.partners[i+1]) + 1
	}
	if o.word(i) == "as" {
		i++
	}
	if o.isName(i) && !among(reserved, o.words[i]) {
		c.rows[b], c.declared[i] = append(c.rows[b], foldName(o.name(i))), true
		i++
	}
	if i < len(o.tokens) && o.tokens[i].kind == symbol && !among(" , ) ; ", o.words[i]) && o.word(i+1) != "nolock" {
		c.refuse(i, ", and what follows its table could give it another name: leave that out, and name the other columns")
	}
}

// isRow reports whether name stands for the closed table's row at token i. With no name, it reports whether any does.
func (c *closure) isRow(i int, name string) bool {
	for b := c.blocks[i]; ; b = b.parent {
		if rows := c.rows[b]; rows != nil && (name == "" || slices.Contains(rows, name)) {
			return true
		}
		if b == nil {
			return false
		}
	}
}

func (c *closure) checkToken(i int) {
	o, name := c.outline, c.folded[i]
	before, next := o.word(i-1), o.word(i+1)
	qualified := before == "." && o.isName(i-2)
	ofRow := qualified && (c.Role == Expression || c.isRow(i, foldName(o.name(i-2))))
	whole := name != "" && next != "." && !c.declared[i] && before != "as"
	switch {
	case whole && slices.Contains(c.stray, name) && !ofRow, whole && c.isRow(i, name) && !qualified && !among(" update delete of ", before):
		c.refuse(i, ", and "+o.name(i)+" stands for a whole row"+nameThem)
	case !c.isRow(i, ""):
	case name != "" && c.isNamedBy(name) && ofRow:
		c.refuse(i, "")
	case name != "" && c.isNamedBy(name) && !qualified && (before != "as" || next == "(") && !c.declared[i]:
		c.refuse(i, ": if another table's column is meant, put that table's name before it")
	case ofRow && (next == "(" || o.dialect == Postgres && matchAny(rowFunctionNames, name)):
		c.refuse(i, ", and "+o.name(i)+" may be a function of the whole row"+nameThem)
	case o.words[i] == "*" && (ofRow || !qualified && c.isStar(i)):
		c.checkStar(i)
	case o.dialect == ClickHouse && strings.Contains(name, `\`):
		c.refuse(i, ", and a name with an escape could spell it")
	case o.words[i] == "#" && o.dialect == DuckDB, o.words[i] == "$" && c.grammar.parse == nil, o.words[i] == "row" && before == "insert", c.takesWholeTable(i):
		c.refuse(i, ", and "+strings.ToUpper(o.source(o.tokens[i]))+" takes columns without naming them"+nameThem)
	}
}

func (c *closure) takesWholeTable(i int) bool {
	for pattern := range strings.SplitSeq(wholeTables, ",") {
		if c.words[i] != "" && c.spells(i, pattern) > 0 {
			return true
		}
	}
	return false
}

// isStar reports whether the * at token i stands for the columns of a block that reads the closed table, and multiplies nothing.
func (c *closure) isStar(i int) bool {
	o := c.outline
	left, right := o.word(i-1), o.word(i+1)
	isOperand := func(at int, signs, keywords string) bool {
		return at >= 0 && at < len(o.tokens) && (among(signs, o.words[at]) || o.tokens[at].kind != symbol && !among(keywords, o.words[at]))
	}
	if isOperand(i-1, " ) ] } ? ", beforeStar) && isOperand(i+1, " ( - + @ $ : ? ", afterStar) || left == "(" && right == ")" && among(" count count_big ", o.word(i-2)) {
		return false
	}
	b := c.blocks[i]
	for b != nil && c.rows[b] == nil && !b.hasFrom {
		b = b.parent
	}
	return c.rows[b] != nil
}

// checkStar lets pass EXISTS (SELECT * …) if nothing in it compares rows, and a * that leaves the column out.
func (c *closure) checkStar(i int) {
	o := c.outline
	within := func(open int) []string { return o.words[open:max(open, o.partners[open])] }
	compares := func(w string) bool { return among(" union intersect except group order having qualify window ", w) }
	if o.word(i-1) == "select" && o.word(i-2) == "(" && o.word(i-3) == "exists" && o.word(i+1) == "from" && !slices.ContainsFunc(within(i-2), compares) {
		return
	}
	leavesOut := o.dialect == BigQuery && o.word(i+1) == "except" || o.dialect == DuckDB && o.word(i+1) == "exclude"
	if leavesOut && c.job.Dialect != "" && o.word(i+2) == "(" && !slices.ContainsFunc(within(i+2), func(w string) bool { return w == "." }) && !strings.Contains(c.column, "*") {
		for at := i + 3; at < o.partners[i+2]; at++ {
			if c.folded[at] == c.column && lower(o.name(at)) == c.column {
				c.declared[at] = true
				return
			}
		}
	}
	c.refuse(i, ", and * takes it with the rest"+nameThem)
}
