package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/internal/config/environment"
)

// environmentFlags are those of a command that a client starts, with variables that a repository may have set.
type environmentFlags struct {
	stateDir     string
	set, trusted []string
}

func (f *environmentFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.stateDir, "state-dir", "", "`folder` for the audit log, logins and other state (default ~/.local/state/mantlet)")
	cmd.Flags().StringArrayVar(&f.set, "set-env", nil, "set a variable to `NAME=VALUE`, whatever the environment says")
	cmd.Flags().StringSliceVar(&f.trusted, "trust-env", nil, "obey all variables, or with =`NAMES` only those")
	cmd.Flags().Lookup("trust-env").NoOptDefVal = environment.All
}

// restrict must run before anything reads a variable.
func (f *environmentFlags) restrict(cmd *cobra.Command) ([]environment.Ignored, error) {
	rules := environment.Rules{Trusted: f.trusted, Set: map[string]string{}, TemporaryIsOpen: cmd.Name() == "hook"}
	for _, setting := range f.set {
		name, value, ok := strings.Cut(setting, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("--set-env %s has no name or no value\nhint: write --set-env NAME=VALUE", name)
		}
		rules.Set[name] = value
	}
	if file := cmd.Flag("config").Value.String(); file != "" {
		rules.Set["MANTLET_CONFIG"] = file
	}
	if f.stateDir != "" {
		rules.Set["MANTLET_STATE_DIR"] = f.stateDir
	}
	return environment.Restrict(rules), nil
}

func logIgnored(out io.Writer, ignored []environment.Ignored) {
	log := zerolog.New(out)
	for _, v := range ignored {
		log.Warn().Str("variable", v.Name).Str("reason", v.Why).
			Str("hint", "if it is yours, run `mantlet init` again, or give this command --set-env "+v.Name+"=VALUE").
			Timestamp().Msg("this variable is ignored")
	}
}

// warnOfUnknownVariables runs before each command. The hook's stderr is for the model,
// completion has no place for it, and run and serve write theirs as a log.
func warnOfUnknownVariables(cmd *cobra.Command, _ []string) {
	if slices.Contains([]string{"hook", "run", "serve", cobra.ShellCompRequestCmd}, cmd.Name()) {
		return
	}
	options, _ := proxyOptions(cmd, "") // the command itself reports the error
	for _, name := range load.UnknownVariables(options.ConfigFile, nil) {
		warn(cmd, name+" is set, and is none of Mantlet's variables\nhint: "+load.VariableHint(name))
	}
}

// logUnknownVariables is the same for run and serve. handedOn are the names after --env.
func logUnknownVariables(cmd *cobra.Command, handedOn []string) {
	options, _ := proxyOptions(cmd, "") // the command itself reports the error
	for _, name := range load.UnknownVariables(options.ConfigFile, handedOn) {
		log := zerolog.New(cmd.ErrOrStderr())
		log.Warn().Str("variable", name).Str("hint", load.VariableHint(name)).Timestamp().Msg("this is none of Mantlet's variables")
	}
}
