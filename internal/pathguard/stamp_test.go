package pathguard

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAStampReadsOnlyItsOwnFile(t *testing.T) {
	dir := t.TempDir()
	path, other := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	err := errors.Join(os.WriteFile(path, []byte("public"), 0o600), os.WriteFile(other, []byte("secret"), 0o600))
	stamp, statErr := Stat(path)
	text, readErr := stamp.Read(path)
	if err := errors.Join(err, statErr, readErr, os.Rename(other, path)); err != nil || string(text) != "public" {
		t.Fatalf("read %q: %v", text, err)
	}
	if text, err := stamp.Read(path); err == nil {
		t.Errorf("read %q of the file that took its place", text)
	}
}
