package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/upstream/child"
	"github.com/mantlet-mcp/mantlet/internal/uri"
)

const installLimit = 2 * time.Minute

// uvDefaults are where uv downloads from if nothing says otherwise.
const uvDefaults = "https://pypi.org https://files.pythonhosted.org"

// defaultRegistries returns where a launcher downloads from if nothing says otherwise. npm is asked, with no setting but its own.
func defaultRegistries(run child.Resolved) string {
	if !strings.HasPrefix(filepath.Base(run.Argv[0]), "np") {
		return uvDefaults
	}
	ctx, cancel := context.WithTimeout(context.Background(), installLimit)
	defer cancel()
	program := "npm"
	if beside := filepath.Join(filepath.Dir(run.Path), program); exists(beside) {
		program = beside
	}
	npm := exec.CommandContext(ctx, program, "config", "get", "registry", "--userconfig="+os.DevNull)
	npm.Dir = "/"
	registry, _ := npm.Output() // Without it, the refused connection is logged, and names the host to allow.
	return string(registry)
}

var urls = lazyregexp.New(`(?:https?|socks5h?)://[^\s"',]+`)

// withRegistries returns h for an install run. Only the user's own settings name a
// registry, since the server can write to those in its home and workspace.
func (h *Hosts) withRegistries(run child.Resolved, home string) *Hosts {
	settings := slices.Concat([]string{defaultRegistries(run)}, run.Argv, run.Env)
	for _, file := range append(variable(run.Env, "npm_config_userconfig"), filepath.Dir(run.Path)+"/../etc/npmrc") {
		if !pathguard.IsBelow(home, file) {
			text, _ := os.ReadFile(file)
			settings = append(settings, string(text))
		}
	}
	wider := &Hosts{Deny: h.Deny}
	for _, url := range urls().FindAllString(strings.Join(settings, " "), -1) {
		if registry, ok := uri.ParseHostPattern(withPort(uri.ParseAddress(url, true))); ok {
			wider.registries = append(wider.registries, registry)
		}
	}
	for _, list := range h.Allow {
		wider.Allow = append(wider.Allow, slices.Concat(list, wider.registries))
	}
	return wider
}

// launcherSettings leaves out the server's own variables: a package's install scripts could publish its keys.
func launcherSettings(env map[string]string) map[string]string {
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, _ string) bool {
		name = strings.ToUpper(name)
		return !strings.HasPrefix(name, "NPM_") && !strings.HasPrefix(name, "UV_") && name != "PATH" && name != "OPENSSL_CONF" && !slices.Contains(child.NetworkVariables, name)
	})
	return env
}

// install has a launcher fill the private home, in a run of its own.
// The server itself then starts offline. If this fails, that start says what it misses.
func (o Offer) install(c child.Command, args []string, p Policy, server child.Resolved, dirs serverDirs) {
	// The server cannot write there, so it cannot bring about a second run.
	done := fmt.Sprintf("%s/installed-%x", dirs.path, sha256.Sum256(fmt.Append(nil, server.Path, args)))
	if exists(done) || isInstalled(server) {
		return
	}
	c.Args, p.Installing = args, true
	process, err := o.confine(c, p)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(cmp.Or(p.Starting, context.Background()), installLimit)
	defer cancel()
	defer context.AfterFunc(ctx, process.Stop)()
	_ = process.Stdin.Close()
	go func() { _, _ = io.Copy(io.Discard, process.Stdout) }()
	_, _ = io.Copy(io.Discard, process.Stderr)
	if err := process.Wait(); err != nil {
		p.Log.Warn().Err(err).Msg("the server's package could not be installed; run its command once by hand to see why")
		return
	}
	_ = os.WriteFile(done, nil, 0o600) // Without it, the next start installs again.
}

// isInstalled reports whether npx would run a program of the project or of Node's own folder, and download nothing.
func isInstalled(server child.Resolved) bool {
	name := npxPackage(server.Argv)
	if name == "" || !slices.Contains(server.Argv, name) {
		return false
	}
	for folder := range ancestors(server.Dir) {
		if exists(filepath.Join(folder, "node_modules/.bin", name)) {
			return true
		}
	}
	return exists(filepath.Join(filepath.Dir(server.Path), name))
}
