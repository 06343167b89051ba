package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/trust"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/internal/serve/console"
	"github.com/mantlet-mcp/mantlet/proxy"
)

func consoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Approve calls, read the log and review tools in a browser",
		Long: `Serve one page on 127.0.0.1 with the waiting calls, the live audit log, every
tool's access, and changed definitions to trust. It covers every Mantlet that
uses this state folder, and can make the same changes as fix and allow.

The link that it prints works once. It needs a terminal, so that an agent does
not get a link and approve its own call.`,
		Example:           "  mantlet console\n  mantlet console --port 8485",
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	port := cmd.Flags().Uint16("port", 0, "listen on this `port` (default any free one)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := needTerminal(cmd); err != nil {
			return err
		}
		options, err := proxyOptions(cmd, "disabled")
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", *port))
		if err != nil {
			return fmt.Errorf("%w\nhint: choose another --port, or leave it out for any free one", err)
		}
		return serveConsole(cmd, listener, options)
	}
	return cmd
}

func serveConsole(cmd *cobra.Command, listener net.Listener, options proxy.Options) error {
	store, err := load.Store(options)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	defer store.Close()
	source := load.Source(options)
	door := &console.Door{Person: audit.UserName(), Opened: func() {
		printLine(cmd, "The link was opened at %s. If that was not you, press Ctrl-C.", time.Now().Format(time.TimeOnly))
	}}
	server := &http.Server{
		Handler: door.Before(console.New(console.Options{
			Identify: door.Identify, Store: store, StateDir: options.StateDir, Editor: consoleEditor{options},
			Record: func(e audit.Entry) {
				e.Rule = "console"
				if err := trust.Record(cmd.Context(), options, e); err != nil {
					cmd.PrintErrln("mantlet:", printableLines(err.Error()))
				}
			},
			Config: func(ctx context.Context) (*snapshot.Snapshot, error) {
				if _, err := os.Lstat(options.ConfigFile); errors.Is(err, fs.ErrNotExist) {
					return nil, nil
				}
				return source.Take(ctx)
			},
			Tools: func(ctx context.Context, _ console.Approver) ([]console.ServerTools, error) {
				return surveyTools(ctx, options)
			},
		})),
		BaseContext:       func(net.Listener) context.Context { return cmd.Context() },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute,
	}
	go offerLinks(cmd, door, listener.Addr().String())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-cmd.Context().Done():
	}
	// Long enough for a tool listing to stop its servers, without waiting on a browser's idle connection.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), 2*time.Second)
	defer cancel()
	_ = server.Shutdown(ctx)
	return nil
}

func offerLinks(cmd *cobra.Command, door *console.Door, address string) {
	for keys := bufio.NewScanner(os.Stdin); ; {
		fmt.Fprintf(cmd.OutOrStdout(), "Open the console:\n\n  %s\n\nThe link works once, within %.0f minutes. Enter prints another, and Ctrl-C stops.\n",
			door.Link(address), console.LinkLife.Minutes())
		if !keys.Scan() {
			return
		}
	}
}

// surveyTools keeps no server running: the client's Mantlet has its own, and a second may hold a port or a lock.
func surveyTools(ctx context.Context, options proxy.Options) (shown []console.ServerTools, _ error) {
	servers, err := load.Tools(ctx, options)
	for _, s := range servers {
		tools := make([]console.Tool, len(s.Tools))
		for i, t := range s.Tools {
			tools[i] = console.Tool(t)
		}
		shown = append(shown, console.ServerTools{Server: s.Server, Error: s.Error, Tools: tools})
	}
	return shown, err
}
