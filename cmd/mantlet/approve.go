package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/state"
)

func approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Let a waiting call go on",
		Long: `Show a waiting call, and let it go on if you confirm. Mantlet then judges it
again, and refuses it if anything that you were shown has changed.

This needs a terminal, so that an agent does not approve its own call.`,
		Example:           "  mantlet approve 3f9a1c07b2e4\n  mantlet approve --conversation 3f9a1c07b2e4",
		Args:              arguments(1, 1),
		ValidArgsFunction: completePending,
	}
	conversation := cmd.Flags().Bool("conversation", false, "stop asking whether this tool could leak data (the Rule of Two) in this conversation")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := needTerminal(cmd); err != nil {
			return err
		}
		return answerPending(cmd, args[0], func(call *approval.Call) (decision string, _ error) {
			decision, question := approval.Allow, "Allow it, once?"
			if *conversation {
				decision, question = approval.AllowForConversation, "Allow it, and this "+call.Kind+" for the rest of the conversation?"
			}
			if err := call.Takes(decision); err != nil {
				return "", err
			}
			fmt.Fprintln(cmd.OutOrStdout(), call.Text())
			if call.Waivable && !*conversation {
				printLine(cmd, "To accept this %s for the rest of the conversation, add --conversation.", call.Kind)
			}
			if yes, err := confirm(cmd, question); yes || err != nil {
				return decision, err
			}
			printLine(cmd, "Not approved. It waits until it times out, or you run: mantlet reject %s", call.ID)
			return "", errFinding
		})
	}
	return cmd
}

func rejectCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "reject ID",
		Short:             "Refuse a waiting call",
		Example:           "  mantlet reject 3f9a1c07b2e4",
		Args:              arguments(1, 1),
		ValidArgsFunction: completePending,
		RunE: func(cmd *cobra.Command, args []string) error {
			return answerPending(cmd, args[0], func(*approval.Call) (string, error) { return approval.Deny, nil })
		},
	}
}

func answerPending(cmd *cobra.Command, id string, decide func(*approval.Call) (string, error)) error {
	return withPending(cmd, func(store state.Store, calls []approval.Call) error {
		call, err := findPending(calls, id)
		if err != nil {
			return err
		}
		decision, err := decide(call)
		if err != nil {
			return err
		}
		where := ", at a terminal"
		if needTerminal(cmd) != nil {
			where = ", with no terminal"
		}
		switch err := call.Answer(cmd.Context(), store, state.Answer{Decision: decision, Approver: audit.UserName() + where}); {
		case err != nil:
			return err
		case decision == approval.Deny:
			printLine(cmd, "Rejected %s.", call.ID)
		default:
			printLine(cmd, "Approved %[1]s. To see how it went, run: mantlet audit %[1]s", call.ID)
		}
		return nil
	})
}
