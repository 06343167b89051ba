package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/proxy"
)

const maxPayload = 32 << 20

// errRefused ends the hook, which has already said why. Only status 2 stops a client.
var errRefused = errors.New("refused")

func hookCommand() *cobra.Command {
	var env environmentFlags
	var script, project string
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Guard a client's built-in tools; the client runs this",
		Long: `Judge one call to a built-in tool of Claude Code or Codex, given as JSON on stdin,
or mask its output. "mantlet init --hooks" has the client run this before and after each such call.

Exits 0 to let the call go on, and 2 to stop it, as it does on any failure.
A shell can get around it: it is a guard rail, not a sandbox.

A repository can set variables for this command. So those that could widen
access, such as MANTLET_CONFIG, are ignored unless you give --trust-env.`,
		Example: `  echo '{"cwd": "'$PWD'", "tool_name": "Read", "tool_input": {"file_path": ".env"}}' | mantlet hook`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if script != "" {
				return runMasked(cmd, &env, project, script)
			}
			if term.IsTerminal(int(os.Stdin.Fd())) {
				return errors.New("hook reads a client's call on stdin\nhint: `mantlet init --hooks` installs it")
			}
			// The process is over before a collection would pay.
			debug.SetMemoryLimit(256 << 20)
			debug.SetGCPercent(-1)
			debug.SetMaxStack(64 << 20)
			ignored, err := env.restrict(cmd)
			if err != nil {
				return err
			}
			// The reason for a refusal comes first.
			defer logIgnored(cmd.ErrOrStderr(), ignored)
			var received atomic.Pointer[[]byte]
			err = within(cmd.Context(), hook.Patience, func(ctx context.Context) error { return runHook(ctx, cmd, &received) })
			if err == nil {
				return nil
			}
			if payload := received.Load(); payload != nil {
				// After a call, status 2 would not keep Claude Code from showing its output.
				if answer := hook.Withhold(*payload, printableLines(hook.Withheld(err))); answer != nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", answer)
					return err
				}
			}
			if _, judged := errors.AsType[proxy.Denied](err); !judged {
				err = fmt.Errorf("%s: %w", "Mantlet denied this call: it could not be checked", err)
			}
			cmd.PrintErrln(printableLines(err.Error()))
			return errRefused
		},
	}
	env.register(cmd)
	cmd.Flags().StringVar(&script, "run", "", "run this `script` and mask secrets in its output; used under Codex")
	cmd.Flags().StringVar(&project, "project", "", "with --run: the project `folder` whose secrets to mask")
	return cmd
}

func runMasked(cmd *cobra.Command, env *environmentFlags, project, script string) error {
	if _, err := env.restrict(cmd); err != nil {
		return err
	}
	options, err := proxyOptions(cmd, "disabled")
	if err != nil {
		return err
	}
	payload := wire.Empty.With("hook_event_name", wire.Quote(hook.CommandRuns)).With("cwd", wire.Quote(project))
	_, err = proxy.Hook(cmd.Context(), options, payload.WithObject("tool_input", wire.Empty.With("command", wire.Quote(script))).Raw())
	return err
}

// within returns even if f is stuck in a read, or panics.
func within(ctx context.Context, limit time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("that took more than %v", limit))
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("a fault in Mantlet: %v", cause)
			}
		}()
		done <- f(ctx)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func runHook(ctx context.Context, cmd *cobra.Command, received *atomic.Pointer[[]byte]) error {
	payload, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxPayload+1))
	if err != nil {
		return err
	} else if len(payload) > maxPayload {
		return fmt.Errorf("the hook's input is longer than %d MiB", maxPayload>>20)
	}
	received.Store(&payload)
	options, err := proxyOptions(cmd, "disabled")
	if err != nil {
		return err
	}
	answer, err := proxy.Hook(ctx, options, payload)
	if err == nil && answer != nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", answer)
	}
	return err
}
