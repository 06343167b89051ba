package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/plural"
	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/upstream/sandbox"
)

func (c *checker) checkState(ctx context.Context) {
	dir := c.options.StateDir
	if err := tryWriting(dir); err != nil {
		c.add(problem, "", fmt.Sprintf("%s cannot be written, so every call is refused: %v\n"+
			"hint: fix its owner and mode, free some space, or set MANTLET_STATE_DIR to another folder", dir, err))
		return
	}
	if info, err := os.Stat(dir); err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		c.add(warning, "", fmt.Sprintf("%s is open to other users\nhint: chmod 700 %[1]q", dir))
	}
	c.checkStore(ctx)
	switch report, err := audit.Verify(dir, ""); {
	case errors.Is(err, fs.ErrNotExist):
		c.add(fine, "", "there is no audit log yet")
	case err != nil:
		c.add(problem, "", err.Error()+"\nhint: fix the permissions in "+dir)
	case len(report.Problems) > 0:
		c.add(problem, "", fmt.Sprintf("the audit log's chain is broken: %v\nhint: `mantlet audit verify` lists each break; move %s and %[2]s-head away to start a new log",
			report.Problems[0], filepath.Join(dir, "audit")))
	default:
		c.add(fine, "", "the audit log has "+plural.Count(report.Records, "record")+" in an unbroken chain")
	}
}

func (c *checker) checkStore(ctx context.Context) {
	dir, address := c.options.StateDir, c.options.State
	if address == "" && c.config != nil {
		address = c.config.State
	}
	store := state.At(dir, address, nil)
	switch err := errors.Join(store.Check(ctx), store.Close()); {
	case err != nil && address != "":
		c.add(problem, "", err.Error())
	case err != nil:
		c.add(problem, "", err.Error()+"\nhint: fix the permissions in "+dir)
	case address != "":
		c.add(fine, "", dir+" can be written, and the store in PostgreSQL answers")
	default:
		c.add(fine, "", dir+" can be written, and its store is sound")
	}
}

func tryWriting(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "doctor-")
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n")
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

func (c *checker) checkKernel(_ context.Context) {
	c.Kernel = sandbox.Probe()
	for _, means := range c.Kernel.Means() {
		c.add(fine, "", means)
	}
	for _, gap := range c.Kernel.Gaps(false) {
		c.add(warning, "", gap.Error())
	}
}
