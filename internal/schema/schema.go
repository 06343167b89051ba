// Package schema makes sure that policy and server read a tool's arguments the
// same way. Arguments are decoded JSON with json.Number; nil means {}. Each
// error is one short line, and echoes no argument's value.
//
// Validation never asserts format and never loads a file or URL. It accepts
// what servers really emit: tuples and boolean exclusive bounds in any draft,
// null for a keyword, and OpenAPI's nullable. A pattern with no exact RE2
// equivalent, $dynamicRef and $recursiveRef are not judged and never cause a
// refusal; the rest of the schema still applies.
//
// A schema has a Problem if it passes 1 MiB, 64 levels, 10,000 objects and
// booleans, 200 $ids or 2,048 bytes in one location; if its size times its depth
// or its lists of objects would take many seconds to compile; or if it applies
// itself, a chain of over 64 subschemas or over 10,000 in all to one value.
//
// A call is refused if validating it takes over 2 seconds, 10,000 nested
// subschemas or about 64 MiB of mismatches, or if its case check takes over 20
// million steps.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Schema describes the arguments of a tool or prompt. It is safe for concurrent use.
type Schema struct {
	source  []byte
	relaxed bool // it is another's [Schema.Lenient]
	lenient atomic.Pointer[Schema]

	parseOnce sync.Once
	doc       *document // nil for Names, and if source is not JSON
	root      *node     // nil if nothing is declared

	compileOnce sync.Once
	problem     error // final after compileOnce

	// A validator serves one call at a time. Overlapping calls use spares, so
	// that a slow one holds up no other.
	idle   atomic.Pointer[validator]
	spares sync.Pool
}

// New returns the Schema for a tool's inputSchema, which must not change
// afterwards. All work is left to the first use.
func New(inputSchema []byte) *Schema {
	return &Schema{source: inputSchema}
}

// Names returns the Schema for a prompt's arguments. Only CheckCase applies.
func Names(properties []string) *Schema {
	s := &Schema{root: &node{}}
	for _, name := range properties {
		s.root.declare(name)
	}
	s.parseOnce.Do(func() {})
	s.compileOnce.Do(func() {})
	return s
}

func (s *Schema) parse() {
	s.parseOnce.Do(func() {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(s.source))
		if err != nil {
			s.problem = errors.New("it is not JSON")
			return
		}
		s.doc = newDocument(value)
		s.root = s.doc.root
	})
}

// Problem says why the schema cannot be used for validation, or returns nil.
// With a problem, Validate passes everything and CheckCase still works.
func (s *Schema) Problem() error {
	s.compileOnce.Do(func() {
		s.parse()
		if s.problem == nil {
			s.problem = measure(len(s.source), s.doc.value)
		}
		if s.problem == nil {
			s.doc.normalize()
			var v *validator
			v, s.problem = compile(s.doc, s.relaxed)
			s.idle.Store(v)
		}
		if s.problem != nil {
			s.problem = fmt.Errorf("the input schema cannot be used: %w", s.problem)
		}
	})
	return s.problem
}

// Validate refuses arguments that the schema does not allow.
func (s *Schema) Validate(args map[string]any) error { return s.validate(args) }

// ValidateResult is Validate for structuredContent, which may be any JSON value.
func (s *Schema) ValidateResult(raw []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err == nil {
		err = s.validate(value)
	}
	if err != nil {
		return errors.New(strings.NewReplacer("the arguments are", "it is", "arguments", "structuredContent", "input schema", "schema").Replace(err.Error()))
	}
	return nil
}

func (s *Schema) validate(args any) error {
	if usable := s.Problem() == nil && s.doc != nil; !usable {
		return nil
	}
	if err := oversized(args).err(); err != nil {
		return err
	}
	return s.withValidator(func(v *validator) error { return v.validate(args) })
}

// withValidator lends work a validator, and holds it to the limits of one call.
func (s *Schema) withValidator(work func(*validator) error) error {
	v := s.idle.Swap(nil)
	if v == nil {
		v, _ = s.spares.Get().(*validator)
	}
	if v == nil {
		var err error
		v, err = compile(s.doc, s.relaxed)
		if err != nil {
			return err
		}
	}
	err := v.limited(work)
	if !s.idle.CompareAndSwap(nil, v) {
		s.spares.Put(v)
	}
	return err
}
