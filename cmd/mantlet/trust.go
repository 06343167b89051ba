package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/plural"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/trust"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/config/pinfile"
	"github.com/mantlet-mcp/mantlet/internal/guard/pin"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/proxy"
)

func trustCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "trust SERVER [TOOL]",
		Short: "Review and accept a server's changed or new definitions",
		Long: `Show how a server's tools, prompts and instructions differ from those you trusted,
and ask whether to accept the new ones. A running Mantlet needs no restart.

It shows the changes that Mantlet last saw. If there are none, it starts the server to look.
The server of "mantlet run -- COMMAND" is named "server".

It needs a terminal. Exits 1 if a change is left untrusted.`,
		Example:           "  mantlet trust fs\n  mantlet trust fs read_file",
		Args:              arguments(1, 2),
		ValidArgsFunction: completeServer,
		RunE:              runTrust,
	}
}

func runTrust(cmd *cobra.Command, args []string) error {
	if err := needTerminal(cmd); err != nil {
		return err
	}
	server := args[0]
	if server == "" {
		return fmt.Errorf("the server's name is empty\nhint: %s", cmd.UseLine())
	}
	options, err := proxyOptions(cmd, "disabled")
	if err != nil {
		return err
	}
	store, err := load.Store(options)
	if err != nil {
		return err
	}
	defer store.Close()
	offers, pinsFile, err := trust.Changes(cmd.Context(), options, store, server, args[1:])
	switch {
	case err != nil:
		return err
	case pinsFile != "" && len(offers) > 0:
		printOffers(cmd, offers)
		printLine(cmd, "not trusted: the pins come from %s, which is read-only", pinsFile)
		printLine(cmd, "hint: put the change up for review with `mantlet pins %s --offered --output FILE`", server)
		return errFinding
	case pinsFile != "":
		printLine(cmd, "nothing to trust: %s is as %s has it", server, pinsFile)
	case len(offers) == 0:
		printLine(cmd, "nothing to trust: %s is as it was pinned", strings.Join(args, " "))
	}
	return review(cmd, options, store, offers)
}

// review asks once for each of the servers that have the name.
func review(cmd *cobra.Command, options proxy.Options, store state.Store, offers []state.Offer) error {
	var left bool
	for len(offers) > 0 {
		set := offers[0].Set
		n := slices.IndexFunc(offers, func(o state.Offer) bool { return o.Set.Scope != set.Scope })
		if n < 0 {
			n = len(offers)
		}
		printLine(cmd, "server %s (%s)", set.Server, set.Origin)
		printOffers(cmd, offers[:n])
		yes, err := confirm(cmd, "Trust "+plural.Count(n, "definition")+"?")
		if err == nil && yes {
			err = trustAndRecord(cmd, options, store, offers[:n])
		}
		if err != nil {
			return err
		}
		if yes {
			printLine(cmd, "trusted %s", plural.Count(n, "definition"))
		} else {
			printLine(cmd, "not trusted; the pins are as they were")
		}
		offers, left = offers[n:], left || !yes
	}
	return finding(left)
}

func trustAndRecord(cmd *cobra.Command, options proxy.Options, store state.Store, offers []state.Offer) error {
	who := audit.UserName()
	if err := store.Trust(cmd.Context(), who, offers); err != nil {
		return err
	}
	var entries []audit.Entry
	for _, o := range offers {
		entries = append(entries, pin.Trusted(who, o))
	}
	return trust.Record(cmd.Context(), options, entries...)
}

func printOffers(cmd *cobra.Command, offers []state.Offer) {
	for _, o := range offers {
		what, diff := pinfile.Change(o.Pinned.Text, o.Offered.Text)
		printLine(cmd, "")
		printLine(cmd, "%s: %s", strings.TrimSpace(o.Set.Kind+" "+o.Name), what)
		fmt.Fprint(cmd.OutOrStdout(), diff)
	}
	printLine(cmd, "")
}
