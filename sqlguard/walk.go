package sqlguard

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// maxVisits bounds a walk, since a parser may hang one subtree in many places.
const maxVisits = 1 << 20

// A plan is how one type of node is walked. It is made by reflection, so that
// no field can be overlooked, not even one that a newer parser adds.
type plan struct {
	known  bool
	fields [][]int
	// scopes says that names which the node defines end with it.
	scopes bool
}

var plans sync.Map // by reflect.Type

func (g *grammar) plan(t reflect.Type) *plan {
	if p, ok := plans.Load(t); ok {
		return p.(*plan)
	}
	p := &plan{known: slices.ContainsFunc(strings.Fields(g.nodes), func(pattern string) bool { return wildcard.Match(pattern, t.Name()) })}
	var with, from, rest [][]int
	for _, f := range reflect.VisibleFields(t) {
		// DuckDB's nodes keep their WITH and ORDER BY in an embedded struct that is not exported.
		outer := t.Field(f.Index[0])
		switch {
		case !f.IsExported() || !holdsNodes(f.Type) || len(f.Index) > 1 && (outer.IsExported() || !strings.HasSuffix(outer.Name, "Base")):
		case among(" With WithClause CTEs WithCtesAndXmlNamespaces ", f.Name):
			with = append(with, f.Index)
		case f.Name == "From" || f.Name == "FromClause":
			from = append(from, f.Index)
		default:
			rest = append(rest, f.Index)
		}
	}
	// The aliases of a FromQuery last into the pipes that follow it.
	p.fields, p.scopes = slices.Concat(with, from, rest), with != nil || from != nil && t.Name() != "FromQuery"
	plans.Store(t, p)
	return p
}

func holdsNodes(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return holdsNodes(t.Elem())
	case reflect.Struct:
		return !among(" Span CIStr Fragment Position ", t.Name())
	case reflect.Interface, reflect.Map:
		return true
	default:
		return false
	}
}

func (r *reading) walk(nodes ...any) {
	for _, node := range nodes {
		r.walkValue(reflect.ValueOf(node))
	}
}

func (r *reading) walkValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		r.walkValue(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			r.walkValue(v.Index(i))
		}
	case reflect.Struct:
		r.walkNode(v)
	case reflect.Map:
		r.unknown(v.Type())
	default:
	}
}

func (r *reading) walkNode(v reflect.Value) {
	r.visited++
	if r.visited > maxVisits {
		r.problem("limit", 0, "it has too many parts")
		return
	}
	p := r.grammar.plan(v.Type())
	if !v.CanAddr() {
		r.unknown(v.Type())
		return
	}
	if r.columns != nil {
		r.columns.walk(r, v, p)
		return
	}
	if !r.grammar.visit(r, v.Addr().Interface()) {
		return
	}
	if !p.known {
		r.unknown(v.Type())
		return
	}
	r.walkFields(v, p)
}

func (r *reading) walkFields(v reflect.Value, p *plan) {
	ctes, aliases := r.ctes, r.aliases
	for _, i := range p.fields {
		r.walkValue(v.FieldByIndex(i))
	}
	if p.scopes {
		r.ctes, r.aliases = ctes, aliases
	}
}

// unknown refuses a node. An unknown statement is at least named by its words.
func (r *reading) unknown(t reflect.Type) {
	if r.Kind == "" || r.Kind == "explain" && r.queries == 0 {
		r.opaque("other")
		return
	}
	r.problem("unknown", r.place(r.last), "it holds a construct that is not known to be safe ("+t.Name()+")")
}

// A cte is one query of a WITH clause.
type cte struct {
	name  string
	query any
}

// with walks a WITH clause, and leaves its names defined. Unless mutual, a query
// sees only those before it, and itself if recursive: any other name is a real table.
func (r *reading) with(ctes []cte, recursive, mutual bool) {
	if len(r.ctes)+len(ctes) > maxNames {
		r.problem("limit", r.place(r.last), "it has too many WITH queries")
		return
	}
	if mutual {
		for _, c := range ctes {
			r.ctes = append(r.ctes, c.name)
		}
	}
	for _, c := range ctes {
		if recursive && !mutual {
			r.ctes = append(r.ctes, c.name)
		}
		r.walk(c.query)
		if !recursive && !mutual {
			r.ctes = append(r.ctes, c.name)
		}
	}
}
