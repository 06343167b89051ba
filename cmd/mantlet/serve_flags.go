package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/proxy"
)

// serveFlags are those of a command that serves clients.
type serveFlags struct {
	allow, env []string
	record     string
	pin        bool
}

func (f *serveFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.allow, "allow", nil, "`tools` of the wrapped server to allow; * matches any characters")
	cmd.Flags().StringArrayVar(&f.env, "env", nil, "pass the variable `NAME`, or NAME=VALUE, to the wrapped server")
	cmd.Flags().StringVar(&f.record, "record", "", "record the calls in this `file`, for mantlet replay")
	cmd.Flags().BoolVar(&f.pin, "pin", true, "refuse the wrapped server's tools if their definitions change; --pin=false turns this off")
	cmd.Flags().SetInterspersed(false)
}

// surviveClosedPipes keeps a client that closes stderr from ending Mantlet. Ignoring the signal would pass on to the servers.
func surviveClosedPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

func (f *serveFlags) options(cmd *cobra.Command, command []string) (proxy.Options, error) {
	logUnknownVariables(cmd, f.env)
	options, err := proxyOptions(cmd, "")
	if err != nil {
		return options, err
	}
	options.Record = f.record
	if len(command) > 0 || f.allow != nil || f.env != nil || !f.pin {
		wrapped, err := f.wrap(cmd, command)
		if err != nil {
			return options, err
		}
		options.ConfigFile, options.Config = "", load.Public(wrapped)
	}
	return options, nil
}

func (f *serveFlags) wrap(cmd *cobra.Command, command []string) (*config.Config, error) {
	switch {
	case len(command) == 1 && f.allow == nil && isYAML(command[0]):
		return nil, misplacedConfig(command[0])
	case len(command) == 0 || len(f.allow) == 0:
		return nil, fmt.Errorf("wrapping one server needs both --allow and its command\nhint: %s --allow TOOL,TOOL -- COMMAND", cmd.CommandPath())
	case cmd.Flag("config").Changed:
		return nil, errors.New("--config and a command to wrap exclude each other\nhint: add the server to the config, or leave out --config")
	}
	env := map[string]string{}
	for _, setting := range f.env {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			value, ok = os.LookupEnv(name)
			if !ok {
				return nil, fmt.Errorf("--env %s: the variable is not set\nhint: export it, or write --env %[1]s=VALUE", name)
			}
		}
		env[name] = value
	}
	c, err := config.ReadOverrides().Wrap(command, splitNames(f.allow), env)
	if err != nil {
		return nil, err
	}
	c.Servers[0].Pin = f.pin
	return c, nil
}
