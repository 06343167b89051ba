package scan

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// A locator finds the files at which to show findings. GitHub shows none that is located at a link.
type locator struct {
	top     string
	nearest map[string]string // by folder
}

// locate returns a plain file, from top, and a line for a finding in path. The file is "" if there is none.
func (l locator) locate(path string, line int) (file string, _ int) {
	// Only a manifest or a setting has a line, which is in the file that its path leads to.
	if resolved, err := filepath.EvalSymlinks(path); err == nil && line > 0 {
		if file, inside := relative(l.top, resolved); inside {
			return file, line
		}
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && isFreeOfLinks(path) {
		file, _ = relative(l.top, path)
		return file, 1
	}
	return l.near(filepath.Dir(path)), 1
}

func isFreeOfLinks(path string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && resolved == path
}

// near returns the README of folder, or else its first plain file, or else one from a folder above, or any.
func (l locator) near(folder string) (file string) {
	if file, known := l.nearest[folder]; known || !pathguard.IsBelow(l.top, folder) {
		return file
	}
	var members []fs.DirEntry
	if isFreeOfLinks(folder) {
		members, _ = os.ReadDir(folder) // One that cannot be read has no file to offer.
	}
	members = slices.DeleteFunc(members, func(m fs.DirEntry) bool { return !canBeShown(m) })
	switch {
	case len(members) > 0:
		readme := slices.IndexFunc(members, func(m fs.DirEntry) bool { return strings.HasPrefix(strings.ToLower(m.Name()), "readme") })
		file, _ = relative(l.top, filepath.Join(folder, members[max(readme, 0)].Name()))
	case folder != l.top:
		file = l.near(filepath.Dir(folder))
	default:
		_ = filepath.WalkDir(l.top, func(path string, m fs.DirEntry, err error) error {
			if err != nil || m.IsDir() && m.Name() == ".git" {
				return fs.SkipDir
			} else if canBeShown(m) {
				file, _ = relative(l.top, path)
				return fs.SkipAll
			}
			return nil
		})
	}
	l.nearest[folder] = file
	return file
}

// canBeShown leaves out a dotfile, which may be a secret or git's own, and a SARIF file, which may be this very report.
func canBeShown(m fs.DirEntry) bool {
	return m.Type().IsRegular() && m.Name()[0] != '.' && filepath.Ext(m.Name()) != ".sarif"
}
