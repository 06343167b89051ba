package secretfiles

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

const (
	maxFileSize  = 4 << 20
	maxIndexSize = 256 << 20
)

// valuesOf returns the secrets of a file, less those that an example beside it gives to everyone.
func (pl *Places) valuesOf(path string) []string {
	values := Parse(path, pathguard.ReadRegular(path, maxFileSize)).Values
	if len(values) == 0 || !pl.rules.Inside(path) || !strings.Contains(filepath.Base(path), ".env") {
		return values
	}
	folder := filepath.Dir(path)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		example := filepath.Join(folder, entry.Name())
		if !entry.Type().IsRegular() || !slices.ContainsFunc(pl.examples, func(pattern string) bool { return matches(pattern, entry.Name()) }) || pl.isSecret(example) {
			continue
		}
		data := pathguard.ReadRegular(example, maxFileSize)
		public := Parse(example, data).Values
		isPublic := func(value string) bool {
			_, found := slices.BinarySearch(public, value)
			return found
		}
		if slices.ContainsFunc(values, isPublic) && !unknownToGit(folder, data) {
			values = slices.DeleteFunc(values, isPublic)
		}
	}
	return values
}

// unknownToGit reports whether folder is in a checkout whose index has no file with this content.
// Otherwise `cp .env .env.example` would make every secret public. Running git would obey a cloned
// repository's settings, and every version of the index holds each file's hash as plain bytes.
func unknownToGit(folder string, content []byte) bool {
	if _, err := os.Stat(filepath.Join(folder, ".git")); err != nil {
		return filepath.Dir(folder) != folder && unknownToGit(filepath.Dir(folder), content)
	}
	index := pathguard.ReadRegular(filepath.Join(project.GitDir(folder), "index"), maxIndexSize)
	// Git may have changed the line ends when it checked the file out.
	for _, stored := range [][]byte{content, bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))} {
		blob := fmt.Appendf(nil, "blob %d\x00%s", len(stored), stored)
		short, long := sha1.Sum(blob), sha256.Sum256(blob)
		if bytes.Contains(index, short[:]) || bytes.Contains(index, long[:]) {
			return false
		}
	}
	return index != nil
}

// Text returns what a file holds, or "" if it is too large, or no regular file.
func Text(path string) string { return string(pathguard.ReadRegular(path, maxFileSize)) }
