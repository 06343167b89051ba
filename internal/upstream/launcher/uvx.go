package launcher

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

var uvx = tool{
	kind:       PyPI,
	switches:   lazyregexp.New(`^(-[qv]+|--(quiet|verbose|isolated|offline|native-tls|system-certs|no-progress|no-env-file|(no-)?managed-python))$`),
	naming:     lazyregexp.New(`^--from$`),
	routes:     lazyregexp.New(`^(-[ifp]|--(python|(default-)?index|(extra-)?index-url|index-strategy|find-links|prerelease|exclude-newer|cache-dir|config-file|keyring-provider|allow-insecure-host))$`),
	valued:     lazyregexp.New(`^(-w|--(with|with-requirements|env-file|directory|color|link-mode))$`),
	unlockable: []string{"--with-editable", "-c", "--constraints", "--overrides"},
	from:       "--from",
	idle:       []string{"python", "-I", "-c", ""},
	spec:       lazyregexp.New(`^(\w[\w.-]*)(?:\[[\w,. -]*\])?(@[\w.!+-]+| *[=<>~!][\w.,*!+=<>~ -]+)?$`),
	exact:      lazyregexp.New(`^(@| *== *)\d[\w.!+-]*$`),
	resolve:    resolvePyPI,
	install: func(ctx context.Context, c *Command, run Run, l Lock, offline bool) (string, error) {
		line := slices.Concat(c.beside("uvx", "--from", requirement(c, "==", l)), c.options)
		if offline && !slices.Contains(line, "--offline") {
			line = append(line, "--offline")
		}
		// -I keeps the working folder's modules out.
		out, err := run(ctx, append(line, "python", "-I", "-c", "import sys; print(sys.prefix)"), "")
		return strings.TrimSpace(out), err
	},
	locked: func(c *Command, l Lock) (string, []string) {
		if c.flagged {
			return requirement(c, "==", l), []string{"--offline"}
		}
		return requirement(c, "@", l), []string{"--offline"}
	},
}

var (
	extras   = lazyregexp.New(`\[.*\]`)
	compiled = lazyregexp.New(`(?m)^[\w.-]+==(\S+)`)
	fileHash = lazyregexp.New(`sha256:[0-9a-f]{64}`)
)

func requirement(c *Command, sign string, l Lock) string {
	return c.Name + extras().FindString(c.Spec) + sign + l.Version
}

func resolvePyPI(ctx context.Context, c *Command, run Run, spec string, _ bool) (Lock, error) {
	if strings.HasPrefix(c.Name, "python") && strings.Trim(c.Name[len("python"):], "0123456789.") == "" {
		return Lock{}, errors.New("it runs Python itself")
	}
	// uvx reads no project's settings, and uv pip would.
	line := c.beside("uv", "pip", "compile", "-", "--project=/", "--no-deps", "--generate-hashes", "--no-header", "--refresh-package="+c.Name)
	out, err := run(ctx, append(line, c.routes...), strings.Replace(strings.TrimSuffix(spec, "@latest"), "@", "==", 1))
	version := compiled().FindStringSubmatch(out)
	if err != nil || version == nil {
		return Lock{}, err
	}
	// A release has a file for each platform, and one that is added later may be preferred.
	hashes := slices.Sorted(slices.Values(fileHash().FindAllString(out, -1)))
	l := Lock{Version: version[1], Integrity: strings.Join(hashes, " ")}
	if len(hashes) > 1 {
		l.Integrity = fmt.Sprintf("files-sha256:%x", sha256.Sum256([]byte(l.Integrity)))
	}
	return l, nil
}
