package upstream

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/internal/upstream/sandbox"
)

// maxOutput is more than a launcher says of any package.
const maxOutput = 64 << 20

// Run runs a launcher's command line in the place of l's own, with its variables, folder and sandbox, and returns the output.
func (l Launch) Run(ctx context.Context, line []string, stdin string) (string, error) {
	l.Command, l.Args = line[0], line[1:]
	if l.Sandbox != nil {
		policy := *l.Sandbox
		policy.Installing = true
		l.Sandbox = &policy
	}
	process, err := startProcess(ctx, l, Owner{Log: zerolog.Nop(), Confined: func(*sandbox.Process) {}})
	if err != nil {
		return "", err
	}
	defer process.Stop()
	defer context.AfterFunc(ctx, process.Stop)()
	read := func(stream io.ReadCloser) string {
		defer stream.Close()
		text, _ := io.ReadAll(io.LimitReader(stream, maxOutput))
		return string(text)
	}
	complaint := make(chan string, 1)
	go func() { complaint <- read(process.Stderr) }()
	_, _ = io.WriteString(process.Stdin, stdin) // Its exit status says if it missed any.
	process.Stdin.Close()
	out := read(process.Stdout)
	if err := cmp.Or(process.Wait(), ctx.Err()); err != nil {
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("%s failed (%w): %.300s", filepath.Base(l.Command), err, strings.Join(strings.Fields(<-complaint), " ")))
	}
	return out, nil
}
