package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/internal/atomicfile"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/proxy"
)

func upgradeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "upgrade [SERVER | -- COMMAND...]",
		Short: "Review a server's newest version, and move to it",
		Long: `Mantlet keeps a server that npx, uvx or docker run starts at the version it first saw.
This starts the newest version and shows how its tools differ. If you agree, Mantlet
uses that version and trusts its tools. A running Mantlet needs no restart.

With no name it goes through all servers. For a server of "mantlet run -- COMMAND",
give the same command. It needs a terminal. Exits 1 if a server keeps an older version.`,
		Example:           "  mantlet upgrade\n  mantlet upgrade playwright --diff",
		ValidArgsFunction: completeServer,
	}
	diff := cmd.Flags().Bool("diff", false, "show the full diff at once")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		wrapped := cmd.ArgsLenAtDash() == 0 && len(args) > 0
		if err := arguments(0, 1)(cmd, args); err != nil && !wrapped {
			return err
		}
		options, err := proxyOptions(cmd, "disabled")
		if err := cmp.Or(needTerminal(cmd), err); err != nil {
			return err
		}
		var pinsFile string
		var names []string
		if wrapped {
			alone := config.Wrap(args, []string{"*"}, nil)
			options.Config, names = load.Public(alone), []string{alone.Servers[0].Name}
		} else {
			pinsFile, names, err = upgradable(cmd, args)
		}
		if err != nil {
			return err
		}
		var left bool
		for _, name := range names {
			err := upgrade(cmd, options, name, pinsFile, *diff)
			if cmd.Context().Err() != nil {
				return errFinding
			} else if err != nil && !errors.Is(err, errFinding) {
				if len(args) > 0 {
					return err
				}
				warn(cmd, err.Error())
			}
			left = left || err != nil
		}
		return finding(left)
	}
	return cmd
}

// upgradable returns the config's pins file, and the named server or else all of this folder's.
func upgradable(cmd *cobra.Command, names []string) (pinsFile string, _ []string, _ error) {
	snap, err := loadSnapshot(cmd)
	if err != nil {
		return "", nil, err
	}
	if snap.Pins != nil {
		pinsFile = snap.Config.Pins
	}
	if len(names) > 0 {
		return pinsFile, names, nil
	}
	servers, err := load.Servers(snap.Config)
	for _, s := range servers {
		names = append(names, s.Name)
	}
	return pinsFile, names, err
}

func upgrade(cmd *cobra.Command, options proxy.Options, name, pinsFile string, diff bool) error {
	p, err := proxy.New(cmd.Context(), options)
	if err != nil {
		return err
	}
	defer p.Close()
	v, err := p.Versions(cmd.Context(), name)
	switch {
	case err != nil:
		return err
	case v.Name == "":
		printLine(cmd, "%s: not locked, since %s", name, cmp.Or(v.Unlocked, "it is not started with npx, uvx or docker run"))
		return nil
	case v.Unasked != "":
		return fmt.Errorf("%s: its registry gave no version: %s\nhint: try again when it can be reached", name, v.Unasked)
	case v.Locked == v.Newest && !v.Republished:
		printLine(cmd, "%s: %s@%s is the newest", name, v.Name, v.Locked)
		return nil
	case v.Written && !v.Republished:
		printLine(cmd, "%s: the config names its version; the newest is %s, which you can write there", name, v.Newest)
		return nil
	}
	printLine(cmd, "%s: %s %s -> %s", name, v.Name, cmp.Or(v.Locked, "(not locked)"), v.Newest)
	if v.Republished {
		if yes, err := confirm(cmd, "That is the same version with other content, which may be an attack. Start it?"); !yes {
			return cmp.Or(err, errFinding)
		}
	}
	up, err := p.TryUpgrade(cmd.Context(), v)
	if err != nil {
		return fmt.Errorf("%w\nnothing is changed", err)
	}
	if yes, err := reviewUpgrade(cmd, up.Changes, diff); !yes {
		printLine(cmd, "not upgraded; the version and the pins are as they were")
		return cmp.Or(err, errFinding)
	}
	if pinsFile == "" {
		err = up.Save(cmd.Context(), audit.UserName())
	} else if err = atomicfile.Write(pinsFile, up.PinsFile, 0o644); err == nil {
		printLine(cmd, "wrote %s; put it up for your team's review", pinsFile)
	}
	if err == nil {
		printLine(cmd, "upgraded %s to %s", name, v.Newest)
	}
	return err
}

// reviewUpgrade shows a line for each sort of change, and the diffs on request.
func reviewUpgrade(cmd *cobra.Command, changes []proxy.Change, diff bool) (yes bool, _ error) {
	for _, what := range []string{"changed", "new", "gone"} {
		var names []string
		for _, c := range changes {
			if c.What == what {
				names = append(names, strings.TrimPrefix(strings.TrimSpace(c.Kind+" "+c.Name), "tool "))
			}
		}
		if names != nil {
			printLine(cmd, "  %d %s: %s", len(names), what, strings.Join(names, ", "))
		}
	}
	if len(changes) == 0 {
		printLine(cmd, "  nothing changes in its listed tools")
		return confirm(cmd, "Upgrade?")
	}
	if !diff {
		fmt.Fprint(cmd.OutOrStdout(), "Upgrade? d shows the full diff. [y/N/d] ")
		answer, err := typedAnswer(cmd)
		if answer != "d" {
			return isYes(answer), err
		}
	}
	for _, c := range changes {
		printLine(cmd, "")
		printLine(cmd, "%s: %s", strings.TrimSpace(c.Kind+" "+c.Name), c.What)
		fmt.Fprint(cmd.OutOrStdout(), c.Diff)
	}
	return confirm(cmd, "Upgrade?")
}
