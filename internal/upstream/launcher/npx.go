package launcher

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

var npx = tool{
	kind:       NPM,
	switches:   lazyregexp.New(`^(-[yqs]|--(yes|quiet|silent|offline|prefer-o(ff|n)line|ignore-scripts|legacy-peer-deps|no-(audit|fund|progress|update-notifier)))$`),
	naming:     lazyregexp.New(`^(-p|--package)$`),
	routes:     lazyregexp.New(`^--((@[\w.-]+:)?registry|userconfig|cache)$`),
	valued:     lazyregexp.New(`^--(loglevel|node-options)$`),
	unlockable: []string{"--prefix"},
	from:       "--package",
	idle:       slices.Concat([]string{"--prefer-offline", "--call=:"}, npmAtOnce),
	spec:       lazyregexp.New(`^((?:@\w[\w.-]*/)?\w[\w.-]*)(@[^:/\\]*)?$`),
	exact:      lazyregexp.New(`^@[v=]?\d+\.\d+\.\d+([-+][\w.+-]+)?$`),
	resolve:    resolveNPM,
	install:    installNPM,
	locked: func(c *Command, l Lock) (string, []string) {
		return c.Label(l), []string{"--prefer-offline"}
	},
}

// npm's retries would keep a machine that is offline waiting for more than a minute.
var npmAtOnce = []string{"--fetch-retries=0", "--no-update-notifier", "--no-audit"}

func resolveNPM(ctx context.Context, c *Command, run Run, spec string, _ bool) (Lock, error) {
	out, err := run(ctx, slices.Concat(c.beside("npm", "view", "--json"), npmAtOnce, c.routes, []string{spec}), "")
	if err != nil {
		return Lock{}, err
	}
	// A range that several versions fit gives a list, from the lowest to the highest.
	if !strings.HasPrefix(strings.TrimSpace(out), "[") {
		out = "[" + out + "]"
	}
	var versions []struct {
		Version string
		Dist    struct{ Integrity string }
		Tags    struct{ Latest string } `json:"dist-tags"`
	}
	if json.Unmarshal([]byte(out), &versions) != nil {
		return Lock{}, errors.New("npm's answer is not a list of versions")
	}
	var l Lock
	for _, v := range versions {
		l = Lock{Version: v.Version, Integrity: v.Dist.Integrity}
		if v.Version == v.Tags.Latest {
			break // npx prefers it to a higher one.
		}
	}
	return l, nil
}

func installNPM(ctx context.Context, c *Command, run Run, l Lock, offline bool) (string, error) {
	line := slices.Concat(c.beside("npx", "--yes", "--package="+c.Label(l)), npmAtOnce, c.options)
	if offline {
		line = append(line, "--prefer-offline")
	}
	out, err := run(ctx, append(line, "--", "node", "-p", "process.env.PATH"), "")
	if err != nil {
		return "", err
	}
	// npx puts its install first. It makes none if the project has this very version.
	for _, bin := range filepath.SplitList(strings.TrimSpace(out)) {
		folder := filepath.Dir(filepath.Dir(bin))
		if filepath.Base(filepath.Dir(folder)) != "_npx" || !exists(filepath.Join(folder, "node_modules", c.Name)) {
			continue
		}
		if !c.IsIn(folder, l) {
			return "", fmt.Errorf("%w: the copy in %s does not have the hash %q", errRepublished, folder, l.Integrity)
		}
		return folder, nil
	}
	return "", nil
}

// IsIn reports whether a folder that [Command.Install] returned still has l. It starts nothing.
func (c *Command) IsIn(folder string, l Lock) bool {
	if c.Kind != NPM || folder == "" {
		return exists(folder)
	}
	var installed struct{ Packages map[string]Lock }
	err := json.Unmarshal(readFile(filepath.Join(folder, "node_modules", ".package-lock.json")), &installed)
	has := installed.Packages["node_modules/"+c.Name]
	return err == nil && has.Version == l.Version && (l.Integrity == "" || has.Integrity == l.Integrity)
}

// IsLocal reports whether the launcher, started in dir, would run what the user has installed. A registry's
// package of that name may be a stranger's. find returns the path of a program on the server's PATH, or "".
func (c *Command) IsLocal(dir string, find func(name string) string) bool {
	switch {
	case c.Kind == Image || c.Exact || strings.HasSuffix(c.Spec, "@latest"):
		return false
	case c.Spec == c.Name && !strings.Contains(c.Name, "/") && find(c.Name) != "":
		return true
	case c.Kind == PyPI:
		return false
	}
	global := filepath.Dir(find(c.line[c.program]))
	if c.Spec == c.Name && exists(filepath.Join(global, "../lib/node_modules", c.Name)) {
		return true
	}
	for below := ""; dir != below; dir, below = filepath.Dir(dir), dir {
		own := bytes.Contains(readFile(filepath.Join(dir, "package.json")), []byte(`"`+c.Name+`"`))
		if own || exists(filepath.Join(dir, "node_modules", c.Name)) || exists(filepath.Join(dir, "node_modules/.bin", c.Name)) {
			return true
		}
	}
	return false
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readFile returns nothing for a pipe or a huge file, which a server may have left in the file's place.
func readFile(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 64<<20 {
		return nil
	}
	text, _ := os.ReadFile(path)
	return text
}
