package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/proxy"
)

func serveCommand() *cobra.Command {
	var flags serveFlags
	cmd := &cobra.Command{
		Use:   "serve [--listen ADDR] [--allow TOOLS -- COMMAND...]",
		Short: "Serve clients on streamable HTTP",
		Long: `Serve clients on streamable HTTP at /mcp, with /healthz, /readyz and /metrics.

With auth in the config it asks for a bearer token, and approvers find the
console at /console/. Without auth, it listens only on loopback.

On SIGTERM or Ctrl-C it takes no new calls, and gives the open ones 25 seconds.
A second Ctrl-C stops it at once.`,
		Example: `  mantlet serve --listen 127.0.0.1:8484
  claude mcp add --transport http mantlet http://127.0.0.1:8484/mcp`,
	}
	address := cmd.Flags().String("listen", "", "`address` to listen on (default $MANTLET_LISTEN, else the config's listen)")
	flags.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		env, err := config.ReadEnv()
		if err != nil {
			return err
		}
		surviveClosedPipes()
		options, err := flags.options(cmd, args)
		if err != nil {
			return err
		}
		options.Stdout = cmd.OutOrStdout()
		p, err := proxy.New(cmd.Context(), options)
		if err != nil {
			return err
		}
		listener, err := p.Listen(cmp.Or(*address, env.Listen))
		if err != nil {
			return errors.Join(err, p.Close())
		}
		c, out, scheme := config.FromPublic((*config.Public)(p.Config())), cmd.OutOrStdout(), "http"
		if c.TLS.Cert != "" {
			scheme = "https"
		}
		if c.Audit.Stdout {
			out = cmd.ErrOrStderr()
		}
		fmt.Fprintf(out, "listening on %s://%s/mcp\n", scheme, listener.Addr())
		served := make(chan error, 1)
		go func() { served <- errors.Join(p.Serve(cmd.Context(), listener), p.Close()) }()
		// Not SIGTERM, which a supervisor may send to both the process and its group.
		impatient := make(chan os.Signal, 1)
		defer context.AfterFunc(cmd.Context(), func() { signal.Notify(impatient, os.Interrupt) })()
		select {
		case err := <-served:
			return err
		case <-impatient:
			return errors.New("interrupted before the open calls had finished")
		}
	}
	return cmd
}
