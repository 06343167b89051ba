package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
	"github.com/mantlet-mcp/mantlet/policy"
)

// ErrPolicyTimeout marks an evaluation that took too long.
var ErrPolicyTimeout = errors.New("it ran past limits.policy")

// A Judge puts questions to one view's policy, for one caller at one moment.
type Judge struct {
	View      *catalog.View
	principal policy.Principal
	now       time.Time
}

// NewJudge returns a Judge of view even with an error.
func NewJudge(ctx context.Context, w world.World, view *catalog.View, caller wire.Caller) (Judge, error) {
	now, err := world.Now(ctx, w)
	j := Judge{View: view, principal: policy.Principal{ID: caller.Principal, Groups: caller.Groups}, now: now}
	if err == nil && caller.Claims.Present() {
		j.principal.Claims, err = wire.Decode(caller.Claims.Raw())
	}
	return j, err
}

// InputFor returns what policy is told about a request for e before any guard has added to it.
func (j Judge) InputFor(ctx context.Context, method mcp.MCPMethod, e catalog.Entry) (policy.Input, error) {
	s := e.Server
	program, err := j.View.Program(ctx, s, j.principal.ID)
	in := policy.Input{
		Method: string(method), Server: s.Name, ManagedServer: s.ManagedName, Program: program, Annotations: e.Annotations, Labels: e.Settings().Labels, Principal: j.principal, Time: j.now,
		Settings: policy.Settings{Standing: string(s.Access(e.Kind, e.Name)), Workspace: s.Workspace, RuleOfTwo: j.View.Config.RuleOfTwo},
	}
	switch e.Kind {
	case catalog.Tools:
		in.Tool = e.Name
	case catalog.Prompts:
		in.Prompt = e.Name
	default:
		in.URI = e.Name
	}
	return in, err
}

// evaluate calls ask, within limits.policy, with in for each way in which a server may read its
// URI, until ask is done or fails. A rule about secret.txt must also hold for %73ecret.txt.
func (j Judge) evaluate(ctx context.Context, in policy.Input, ask func(context.Context, *policy.Engine, *policy.Input) (done bool, err error)) error {
	// This waits for rules that are still being compiled, which is no part of an evaluation.
	engine := j.View.Policy()
	ctx, cancel := context.WithTimeout(ctx, j.View.Config.Limits.Policy)
	defer cancel()
	done, err := ask(ctx, engine, &in)
	if in.URI != "" && !done && err == nil {
		if normal := catalog.Resources.Fold(in.URI); normal != in.URI {
			in.URI = normal
			_, err = ask(ctx, engine, &in)
		}
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%w (%v)", ErrPolicyTimeout, j.View.Config.Limits.Policy)
	}
	// Files are named from the config's folder, so that a failure reads the same on any machine.
	return errors.New(strings.Replace(err.Error(), filepath.Dir(j.View.Config.Path)+string(filepath.Separator), "", 1))
}

// Hide returns why mantlet.list hides e, and why it would but for `mode: observe`.
// It is asked the same question when e is listed and when it is called.
func (j Judge) Hide(ctx context.Context, e catalog.Entry) (hidden policy.Decision, wouldHide []string, _ error) {
	if !j.View.Hides() {
		return hidden, nil, nil
	}
	input, err := j.InputFor(ctx, e.Kind.ListMethod, e)
	if err != nil {
		return hidden, nil, err
	}
	return j.hide(ctx, input)
}

func (j Judge) hide(ctx context.Context, input policy.Input) (hidden policy.Decision, wouldHide []string, _ error) {
	err := j.evaluate(ctx, input, func(ctx context.Context, engine *policy.Engine, in *policy.Input) (done bool, err error) {
		var more []string
		hidden, more, err = engine.DecideListing(ctx, in, j.View.Config.Observe)
		wouldHide = append(wouldHide, more...)
		return hidden.Reasons != nil, err
	})
	return hidden, wouldHide, err
}

// Decide returns mantlet.call's strictest decision, and why it would deny but for `mode: observe`.
func (j Judge) Decide(ctx context.Context, in policy.Input) (strictest policy.Decision, wouldDeny []string, _ error) {
	err := j.evaluate(ctx, in, func(ctx context.Context, engine *policy.Engine, in *policy.Input) (done bool, err error) {
		var decision policy.Decision
		var more []string
		if j.View.Config.Observe {
			decision, more, err = engine.DecideExcusing(ctx, in)
		} else {
			decision, err = engine.Decide(ctx, in)
		}
		if strictest.Verdict != policy.Ask || decision.Verdict == policy.Deny {
			strictest = decision
		}
		wouldDeny = append(wouldDeny, more...)
		return decision.Verdict == policy.Deny, err
	})
	return strictest, wouldDeny, err
}

// Refuses reports whether policy would deny a call of a tool, or hide that tool. It does so too if policy fails.
func (j Judge) Refuses(ctx context.Context, call policy.Input) bool {
	if decision, _, err := j.Decide(ctx, call); err != nil || decision.Verdict == policy.Deny {
		return true
	}
	call.Method, call.Args, call.Paths = string(mcp.MethodToolsList), nil, nil
	hidden, _, err := j.hide(ctx, call)
	return err != nil || len(hidden.Reasons) > 0
}

// JudgeResult returns mantlet.result's strictest ruling.
func (j Judge) JudgeResult(ctx context.Context, in policy.Input) (strictest policy.Ruling, _ error) {
	err := j.evaluate(ctx, in, func(ctx context.Context, engine *policy.Engine, in *policy.Input) (bool, error) {
		ruling, err := engine.JudgeResult(ctx, in)
		switch {
		case err != nil || ruling.Deny != nil || strictest.Replace == nil:
			strictest = ruling
		case ruling.Replace != nil && ruling.Bundle != strictest.Bundle && !bytes.Equal(ruling.Replace, strictest.Replace):
			// Or a rule on one spelling of a URI would take the place of a bundle's on the other.
			err = policy.ErrReplaceConflict
		}
		return ruling.Deny != nil, err
	})
	return strictest, err
}
