package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// needTerminal keeps an agent, whose commands have none, from helpfully approving itself.
func needTerminal(cmd *cobra.Command) error {
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
		return nil
	}
	return fmt.Errorf("%s needs a terminal\nhint: this is a person's decision; run it yourself, with no pipe or redirection", cmd.CommandPath())
}

// confirm asks the person at the terminal.
func confirm(cmd *cobra.Command, question string) (bool, error) {
	if err := needTerminal(cmd); err != nil {
		return false, err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s [y/N] ", question)
	answer, err := typedAnswer(cmd)
	return isYes(answer), err
}

func isYes(answer string) bool { return answer == "y" || answer == "yes" }

// typedAnswer returns a line in lower case. It ends the command on Ctrl-C.
func typedAnswer(cmd *cobra.Command) (string, error) {
	line, err := untilInterrupt(cmd, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	switch {
	case errors.Is(err, errInterrupted):
		fmt.Fprintln(cmd.OutOrStdout())
		return "", errFinding
	case errors.Is(err, io.EOF):
		err = nil
	}
	return strings.ToLower(strings.TrimSpace(line)), err
}

var errInterrupted = errors.New("interrupted")

// untilInterrupt gives up on read at Ctrl-C, which only cancels the command's context and would leave it waiting.
func untilInterrupt[T any](cmd *cobra.Command, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-cmd.Context().Done():
		return none, errInterrupted
	}
}
