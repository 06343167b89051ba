package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/state"
)

func pendingCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pending [ID]",
		Short: "List the calls that wait for approval",
		Long: `List the calls that wait for "mantlet approve" or "mantlet reject", in every
Mantlet that shares this state. With an ID, show that call in full, even if
your client is the one asking you about it.`,
		Example:           "  mantlet pending\n  mantlet pending 3f9a1c07b2e4",
		Args:              arguments(0, 1),
		ValidArgsFunction: completePending,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withPending(cmd, func(_ state.Store, calls []approval.Call) error {
			if len(args) == 0 {
				return printPending(cmd, slices.DeleteFunc(calls, func(c approval.Call) bool { return c.InForm() }), *asJSON)
			}
			call, err := findPending(calls, args[0])
			if err != nil {
				return err
			} else if *asJSON {
				return printJSON(cmd, call)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), call.WholeText())
			return err
		})
	}
	return cmd
}

func printPending(cmd *cobra.Command, calls []approval.Call, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, calls)
	}
	if len(calls) == 0 {
		printLine(cmd, "No call is waiting for approval.")
	}
	for i, call := range calls {
		if i > 0 {
			printLine(cmd, "")
		}
		fmt.Fprintln(cmd.OutOrStdout(), call.Text())
		printLine(cmd, "Within %v, run: mantlet approve %[2]s   or: mantlet reject %[2]s", time.Until(call.Expires).Round(time.Second), call.ID)
	}
	return nil
}

func withPending(cmd *cobra.Command, use func(state.Store, []approval.Call) error) error {
	store, err := openStore(cmd)
	if err != nil {
		return err
	}
	defer store.Close()
	calls, err := approval.Pending(cmd.Context(), store)
	if err != nil {
		return err
	}
	return use(store, calls)
}

func findPending(calls []approval.Call, id string) (*approval.Call, error) {
	if i := slices.IndexFunc(calls, func(c approval.Call) bool { return strings.EqualFold(c.ID, id) }); i >= 0 {
		return &calls[i], nil
	}
	return nil, fmt.Errorf("no call %q is waiting\nhint: it may have been answered, cancelled or timed out; `mantlet pending` lists those that wait", id)
}

func completePending(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
	_ = withPending(cmd, func(_ state.Store, calls []approval.Call) error {
		for _, call := range calls {
			if len(args) == 0 && !call.InForm() {
				ids = append(ids, call.ID)
			}
		}
		return nil
	})
	return ids, cobra.ShellCompDirectiveNoFileComp
}
