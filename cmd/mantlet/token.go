package main

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/clients"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token ID",
		Short: "Make a bearer token for mantlet serve",
		Long: `Print a new random token, and the entry for auth.tokens that lets it in.
It changes no file, and the token is kept nowhere.`,
		Example:           "  mantlet token alice --groups dev,leads",
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	groups := cmd.Flags().StringSlice("groups", nil, "the `groups` of whoever holds the token")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := config.CheckTokenID(args[0]); err != nil {
			return err
		}
		token := clients.TokenPrefix + rand.Text()
		hash, names := fmt.Sprintf("%x", sha256.Sum256([]byte(token))), append([]string{}, splitNames(*groups)...)
		if *asJSON {
			return printJSON(cmd, map[string]any{"token": token, "id": args[0], "groups": names, "sha256": hash})
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "Give this token to %s. It is not shown again:\n\n  %s\n\nAdd this under auth.tokens in the config:\n\n  - {id: %[1]q, groups: %[3]s, sha256: %[4]q}\n",
			args[0], token, wire.Marshal(names), hash)
		return err
	}
	return cmd
}
