package policy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/mantlet-mcp/mantlet/internal/config/typo"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// problem is a load error. It never quotes the source line as OPA's own errors
// do, since a refusal that carries it is shown to the model.
func problem(at *ast.Location, hint, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if at != nil {
		message = fmt.Sprintf("%s:%d: %s", at.File, max(at.Row, 1), message)
	}
	return errors.New(compilerVariable().ReplaceAllString(message+"\nhint: "+hint, "_"))
}

// compilerVariable matches the names that OPA gives to variables, which are in nobody's file.
var compilerVariable = lazyregexp.New(`__local\w*?\d+__`)

func parseError(f File, err error, hint string) error {
	first, ok := errors.AsType[*ast.Error](err)
	if list, isList := errors.AsType[ast.Errors](err); isList && len(list) > 0 {
		first, ok = list[0], true
	}
	if !ok {
		return problem(f.at(1), hint, "%v", err)
	}
	at := f.at(1)
	if first.Location != nil {
		at.Row = first.Location.Row
	}
	return problem(at, hint, "%s", first.Message)
}

// compileError reports the first error, of which later ones are often echoes.
func compileError(list ast.Errors) error {
	list.Sort()
	e := list[0]
	for _, candidate := range list {
		// The note that there were too many errors has no place and sorts first.
		if candidate.Location != nil && candidate.Location.Row > 0 {
			e = candidate
			break
		}
	}
	if name, ok := strings.CutPrefix(e.Message, "undefined function "); ok {
		if b := ast.BuiltinMap[name]; b != nil && switchedOff(b) {
			return problem(e.Location, "a decision depends only on the input, data files and time.now_ns(); put the facts in a data.json",
				"%s is switched off", name)
		}
		return problem(e.Location, "check its spelling, and that its file is under `policy:` in the config", "%s", e.Message)
	}
	hint := "fix the rule, then run `mantlet check`"
	switch detail := e.Details.(type) {
	case *ast.RefErrInvalidDetail:
		if known := stringValues(detail.OneOf); len(known) > 0 {
			key, _ := keyAt(detail.Ref, detail.Pos)
			return problem(e.Location, fieldHint(key, known), "%v does not exist", detail.Ref[:detail.Pos+1])
		}
	case *ast.ArgErrDetail, *ast.UnificationErrDetail:
		hint = "the types differ: " + strings.Join(strings.Fields(strings.Join(detail.Lines(), "; ")), " ")
	}
	return problem(e.Location, hint, "%s", e.Message)
}

func evaluationError(err error) error {
	e, ok := errors.AsType[*topdown.Error](err)
	if !ok {
		return err
	}
	if e.Code == topdown.ConflictErr {
		// The further lines quote the values, which may come from data files.
		summary, _, _ := strings.Cut(e.Message, ":\n")
		return problem(e.Location, "two definitions matched; use `else`, or make their conditions exclusive", "%s", summary)
	}
	return problem(e.Location, "a value does not have the type or form that this rule expects; check the call's arguments", "%s", e.Message)
}

func fieldHint(key string, known []string) string {
	return suggest(key, known) + "the fields there are " + strings.Join(known, ", ")
}

// suggest returns the opening of a hint, or "" if nothing is near.
func suggest(name string, known []string) string {
	if near := nearest(name, known); near != "" {
		return fmt.Sprintf("did you mean %q? ", near)
	}
	return ""
}

func nearest(name string, known []string) string { return typo.Nearest(name, known, 2) }

func stringValues(values []ast.Value) []string {
	var list []string
	for _, value := range values {
		if s, ok := value.(ast.String); ok {
			list = append(list, string(s))
		}
	}
	return list
}
