package secretfiles

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/atomicfile"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// maxNamesAge is how long [Find] goes by the stored names before it searches for itself.
const maxNamesAge = time.Hour

// Find returns the secret files of places, for a process too short-lived to follow them.
// In a large workspace it lists only the nearest folders, and beyond them names the files
// that the last whole search found, if that was within the hour.
func Find(pl *Places) (paths []string) {
	visit := func(folder string) []string {
		files, folders := pl.list(folder)
		paths = append(paths, files...)
		return folders
	}
	if rest := pl.walkNear(visit); len(rest) > 0 {
		names, fresh := pl.storedNames()
		if !fresh {
			walk(rest, maxFolders, visit)
			pl.storeNames(paths)
		}
		paths = append(paths, names...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Scan returns the secret values of the files that [Find] finds.
func Scan(pl *Places) []string {
	var s store
	for _, path := range Find(pl) {
		s.read(pl, path)
	}
	return s.values()
}

// namesFile holds the paths of the secret files that the last whole search of these places found.
func (pl *Places) namesFile() string {
	s := pl.settings
	key := sha256.Sum256(fmt.Appendf(nil, "%q", [][]string{pl.outside, s.Workspace, s.Protect, s.Except}))
	return filepath.Join(pl.stateDir, "secret-files-v1", fmt.Sprintf("%x", key[:16]))
}

func (pl *Places) storedNames() (paths []string, fresh bool) {
	info, err := os.Stat(pl.namesFile())
	if pl.stateDir == "" || err != nil {
		return nil, false
	}
	paths = strings.Split(string(pathguard.ReadRegular(pl.namesFile(), maxFileSize)), "\x00")
	return slices.DeleteFunc(paths, func(path string) bool { return !pl.isSecret(path) }), time.Since(info.ModTime()).Abs() < maxNamesAge
}

// storeNames ignores a failure, which costs only a search.
func (pl *Places) storeNames(paths []string) {
	if pl.stateDir != "" && os.MkdirAll(filepath.Dir(pl.namesFile()), 0o700) == nil {
		_ = atomicfile.Write(pl.namesFile(), []byte(strings.Join(paths, "\x00")), 0o600)
	}
}
