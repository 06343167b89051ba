package sqlguard

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A reading gathers the facts of one text in one dialect.
type reading struct {
	*job
	Facts
	// whole is the scan of the text, and scan is the same with only the current statement's tokens.
	whole, scan *scan
	grammar     *grammar
	failure     *syntaxError
	script

	// The parser's text has shift more bytes in front (or fewer), and the insertions, made in order.
	shift    int
	inserted []insertion
	// respelt are the calls that the parser knows by another name.
	respelt []token
	// last is the parser's offset of the latest node that had one.
	last int

	// ctes are the names that WITH has defined around the current node, and
	// aliases those that FROM has.
	ctes, aliases []string
	// queries and named count the current statement's queries and tables.
	queries, named int
	// sources has the last part of each name in FROM, folded, and whether it was ever a real table.
	sources map[string]bool
	visited int
	// scalars are the values that ClickHouse's WITH has named.
	scalars []string
	// byteOffsets has the parser's offset of each UTF-16 unit, in which SQL Server's parser counts.
	byteOffsets []int
	// others are the readings that parsed the text, while it is screened.
	others []*reading
	// planned says that the statement is explained and not run.
	planned bool
	// columns, if set, makes the walk gather the columns of a condition and nothing else.
	columns *columns
}

type insertion struct{ at, length int }

const (
	maxFindings = 64
	maxNames    = 1000
	maxName     = 300
)

// place turns an offset in the parser's text into one in the caller's.
func (r *reading) place(offset int) int {
	for _, in := range slices.Backward(r.inserted) {
		if offset > in.at {
			offset = max(in.at, offset-in.length)
		}
	}
	return min(max(offset-r.shift, 0), len(r.Text))
}

// add keeps the first of equal findings. offset is in the caller's text.
func (r *reading) add(f Finding, offset int) {
	if len(r.Findings) >= maxFindings {
		f = Finding{Type: Problem, Class: "limit", Name: "there is too much in it to report"}
	}
	f.Name = excerpt(f.Name, maxName)
	if slices.ContainsFunc(r.Findings, func(g Finding) bool { g.Line, g.Column, g.Statement = 0, 0, 0; return f == g }) {
		return
	}
	before := r.Text[:offset]
	f.Line = 1 + strings.Count(before, "\n")
	f.Column = 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	f.Statement = r.current
	r.Findings = append(r.Findings, f)
}

func (r *reading) problem(class string, offset int, what string) {
	r.add(Finding{Type: Problem, Class: class, Name: what}, offset)
}

// keyword returns the offset of the first of these words to follow the latest
// node, or else of the last before it. Not every parser gives clauses a position.
func (r *reading) keyword(words ...string) int {
	from := r.place(r.last)
	found := from
	for _, t := range r.scan.tokens {
		if slices.ContainsFunc(words, func(w string) bool { return r.scan.is(t, w) }) {
			found = t.start
			if found >= from {
				break
			}
		}
	}
	return found
}

// statement notes a statement that only reads.
func (r *reading) statement(kind string) {
	if r.Kind == "" {
		r.Kind = kind
	}
	if kind == "select" {
		r.queries++
	}
}

func (r *reading) explain(runs bool) {
	r.planned = r.Kind == "" && !runs
	r.statement("explain")
}

// effect notes a construct that does more than read. It stands at one of
// keywords, or else at the first word of its name.
func (r *reading) effect(class, name string, keywords ...string) {
	if r.planned && among(" insert update delete merge ", class) {
		r.queries++
		return
	}
	r.statement(class)
	r.addAtKeyword(Finding{Type: Effect, Class: class, Name: name}, keywords...)
}

func (r *reading) addAtKeyword(f Finding, keywords ...string) {
	// Checked before the search, which would else be repeated for each of thousands of nodes.
	if len(r.Findings) > maxFindings || slices.ContainsFunc(r.Findings, func(g Finding) bool { return g.Type == f.Type && g.Name == f.Name }) {
		return
	}
	if keywords == nil {
		keywords = strings.Fields(f.Name)[:1]
	}
	r.add(f, r.keyword(keywords...))
}

// change notes an UPDATE, DELETE or MERGE with the condition that picks its rows.
func (r *reading) change(class string, condition any) {
	name := strings.ToUpper(class)
	r.effect(class, name)
	if !r.planned && !r.narrows(condition, false) {
		r.addAtKeyword(Finding{Type: Unbounded, Class: class, Name: name})
	}
}

const (
	// explained are the words that start what EXPLAIN takes besides queries and changes.
	explained = " create alter drop execute declare refresh pragma attach vacuum "
	// unfinished words name no statement without the next.
	unfinished = " create alter drop load export explain show pragma or replace temp temporary unique materialized virtual "
)

// define notes a statement such as DDL, whose parts are walked, and names it by its first words.
func (r *reading) define(class string) bool {
	s := r.scan
	tokens := s.tokens
	if r.Kind == "explain" {
		tokens = tokens[max(0, slices.IndexFunc(tokens, func(t token) bool { return among(explained, s.word(t)) })):]
	}
	var words []string
	for _, t := range tokens {
		if t.kind != word {
			break
		}
		words = append(words, strings.ToUpper(s.source(t)))
		if !among(unfinished, s.word(t)) {
			break
		}
	}
	r.statement(class)
	r.add(Finding{Type: Effect, Class: class, Name: cmp.Or(strings.Join(words, " "), "this statement")}, tokens[0].start)
	return true
}

// opaque notes a statement that is never looked into.
func (r *reading) opaque(class string) bool {
	r.unchecked = append(r.unchecked, r.scan.tokens)
	return !r.define(class)
}

func (r *reading) remember(names *[]string, name string) {
	name = excerpt(name, maxName)
	switch {
	case len(*names) >= maxNames:
		r.problem("limit", 0, "it names too many tables or functions")
	case !slices.Contains(*names, name):
		*names = append(*names, name)
	}
}
