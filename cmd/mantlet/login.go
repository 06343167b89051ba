package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/upstream"
	"github.com/mantlet-mcp/mantlet/internal/upstream/login"
)

// probeTimeout bounds each of the two connections that a login makes to its server.
const probeTimeout = 30 * time.Second

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login SERVER",
		Short: "Log in to a remote server with OAuth",
		Long: `Log in to a remote server in your browser. Mantlet keeps the tokens and refreshes
them. A running Mantlet needs no restart.

Exits 1 if the login fails, or the server does not accept it.`,
		Example:           "  mantlet login linear\n  mantlet login linear --scope issues:write\n  mantlet login linear --no-browser --no-keyring",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeServer,
	}
	var req login.Request
	cmd.Flags().StringSliceVar(&req.Added, "scope", nil, "`scopes` to ask for besides the usual ones")
	cmd.Flags().BoolVar(&req.NoKeyring, "no-keyring", false, "keep the tokens in a file that only you can read, without the system's keyring")
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the address to open")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		env, err := config.ReadEnv()
		if err != nil {
			return err
		}
		snap, err := loadSnapshot(cmd)
		if err != nil {
			return err
		}
		launch, oauth, err := load.RemoteServer(snap.Config, args[0])
		if err != nil {
			return err
		}
		req.ClientID, req.ClientSecret, req.Scopes, req.Redirect = oauth.ClientID, oauth.ClientSecret, oauth.Scopes, oauth.RedirectURI
		req.Added, req.Pasted = strings.Fields(strings.Join(req.Added, " ")), cmd.InOrStdin()
		req.Visit = func(address string, scopes []string) { visit(cmd, address, scopes, !*noBrowser) }
		if err := logIn(cmd, args[0], launch, login.Open(env.StateDir, args[0], launch.URL), req); err != nil {
			cmd.PrintErrf("server %s: %s\n", args[0], printableLines(err.Error()))
			return errFinding
		}
		return nil
	}
	return cmd
}

func logIn(cmd *cobra.Command, name string, launch upstream.Launch, session *login.Session, req login.Request) error {
	probe := func(session *login.Session) error {
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), probeTimeout, fmt.Errorf("it did not answer within %v", probeTimeout))
		defer cancel()
		return upstream.Probe(ctx, launch, session)
	}
	// A server may ask for a login only at a call, so one that lets a stranger list is tried all the same.
	if needed, ok := errors.AsType[*login.NeededError](probe(session.Stranger())); ok {
		req.Challenge = needed.Challenge
	}
	outcome, err := session.Login(cmd.Context(), req)
	switch {
	case err != nil:
		return err
	case outcome.Sealed:
		printLine(cmd, "The tokens are stored encrypted, with their key in the system keyring.")
	case outcome.Unsealed != nil:
		printLine(cmd, "There is no system keyring to use: %v", outcome.Unsealed)
		fallthrough
	default:
		printLine(cmd, "The tokens are stored in %s, which only you can read.", outcome.File)
	}
	if err := probe(session); err != nil {
		return fmt.Errorf("the login is stored, and yet %w", err)
	}
	printLine(cmd, "Logged in to %s. `mantlet tools %[1]s` lists its tools.", name)
	return nil
}

func visit(cmd *cobra.Command, address string, scopes []string, open bool) {
	if len(scopes) > 0 {
		printLine(cmd, "Asking for the scopes: %.2000s", strings.Join(scopes, " "))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Log in at this address:\n\n  %s\n\nIf your browser is on another machine, paste here the address that it ends up at.\n", address)
	if open {
		browser.Stdout, browser.Stderr = nil, nil
		// It may return only when the browser exits. If it fails, the address is on the screen.
		go func() { _ = browser.OpenURL(address) }()
	}
}

func logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "logout SERVER",
		Short:             "Delete a server's login, and revoke its tokens",
		Example:           "  mantlet logout linear",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			env, err := config.ReadEnv()
			if err != nil {
				return err
			}
			logins, err := login.Logout(cmd.Context(), env.StateDir, args[0])
			if err != nil {
				return err
			}
			for _, unrevoked := range logins {
				if unrevoked == nil {
					printLine(cmd, "Logged out of %s. Its tokens are deleted and revoked.", args[0])
				} else {
					printLine(cmd, "Logged out of %s. Its tokens are deleted, but not revoked: %v", args[0], unrevoked)
				}
			}
			if logins == nil {
				printLine(cmd, "There is no login for %q.", args[0])
			}
			return finding(logins == nil)
		},
	}
}
