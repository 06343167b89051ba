//go:build linux || darwin

package sandbox

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/atomicfile"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/upstream/child"
	"github.com/mantlet-mcp/mantlet/internal/upstream/launcher"
)

// npmRoutes are the settings that say where packages come from. Without them
// npx would take a private package's name to the public registry.
var npmRoutes = []string{"registry", "proxy", "https-proxy", "noproxy", "cafile", "strict-ssl", "offline", "prefer-offline", "audit", "fetch-retries", "fetch-timeout"}

// routeNPM gives the private home the routes of the user's .npmrc, and none of its credentials.
func (dirs serverDirs) routeNPM(l *layout, server *child.Resolved, network bool) error {
	var routes strings.Builder
	cache := filepath.Join("/", l.user, ".npm")
	text, _ := os.ReadFile(filepath.Join("/", l.user, ".npmrc"))
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.Trim(strings.TrimSpace(value), `"'`)
		if key == "cache" {
			cache = strings.NewReplacer("~/", l.user+"/", "${HOME}", l.user).Replace(value)
		}
		if !slices.Contains(npmRoutes, key) && (!strings.HasPrefix(key, "@") || !strings.HasSuffix(key, ":registry")) {
			continue
		}
		if scheme, address, ok := strings.Cut(value, "://"); ok {
			host, _, _ := strings.Cut(address, "/")
			value = scheme + "://" + address[strings.LastIndexByte(host, '@')+1:]
		}
		if key == "cafile" && filepath.IsAbs(value) {
			l.grantCode(realpath(value))
		}
		routes.WriteString(key + "=" + value + "\n")
	}
	if !network {
		// Or npx retries the registry for minutes before it looks in its cache.
		server.Env = append(server.Env, "npm_config_offline=true", "UV_OFFLINE=1")
	}
	if name := npxPackage(server.Argv); name != "" && variable(server.Env, "npm_config_cache") == nil {
		// If that fails, npx downloads the package or says what it misses.
		_ = dirs.copyNPXRuns(cache, name)
	}
	if routes.Len() == 0 || variable(server.Env, "npm_config_userconfig") != nil {
		return nil
	}
	server.Env = append(server.Env, "npm_config_userconfig="+dirs.path+"/npmrc")
	return atomicfile.Write(dirs.path+"/npmrc", []byte(routes.String()), 0o600)
}

// copyNPXRuns gives the private home what the user's own npx has installed of a package, so that it starts offline as theirs does.
func (dirs serverDirs) copyNPXRuns(cache, name string) error {
	// The server may have left links in its home.
	own, err := os.OpenRoot(dirs.path)
	if err != nil {
		return err
	}
	defer own.Close()
	runs, _ := os.ReadDir(cache + "/_npx")
	for _, run := range runs {
		from, to := cache+"/_npx/"+run.Name(), "home/.npm/_npx/"+run.Name()
		manifest, _ := os.ReadFile(from + "/package.json")
		// The lock file is written last.
		if !bytes.Contains(manifest, []byte(`"`+name+`"`)) || !exists(from+"/package-lock.json") || exists(dirs.path+"/"+to+"/package-lock.json") {
			continue
		}
		draft, err := os.MkdirTemp(dirs.path, "draft-")
		if err != nil {
			return err
		}
		err = errors.Join(os.CopyFS(draft, os.DirFS(from)), copyVersionList(own, cache, name))
		if err == nil {
			err = errors.Join(own.MkdirAll(filepath.Dir(to), 0o700), own.RemoveAll(to), own.Rename(filepath.Base(draft), to))
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(draft))
		}
	}
	return nil
}

var integrity = lazyregexp.New(`"integrity":"sha512-([^"]{88})"`)

// copyVersionList copies the registry's cached answer about a package, in which npx looks up the latest version.
func copyVersionList(own *os.Root, cache, name string) (err error) {
	users := os.DirFS(cache + "/_cacache")
	keep := func(file string, data []byte) {
		to := "home/.npm/_cacache/" + file
		err = errors.Join(err, own.MkdirAll(filepath.Dir(to), 0o700), own.WriteFile(to, data, 0o600))
	}
	endOfKey := []byte("/" + strings.Replace(name, "/", "%2f", 1) + `","integrity"`)
	buckets, _ := fs.Glob(users, "index-v5/*/*/*")
	for _, bucket := range buckets {
		entries, _ := fs.ReadFile(users, bucket)
		if !bytes.Contains(entries, endOfKey) {
			continue
		}
		keep(bucket, entries)
		for _, match := range integrity().FindAllSubmatch(entries, -1) {
			sum, _ := base64.StdEncoding.AppendDecode(nil, match[1])
			if len(sum) < 3 {
				continue
			}
			file := fmt.Sprintf("content-v2/sha512/%x/%x/%x", sum[:1], sum[1:2], sum[2:])
			if content, err := fs.ReadFile(users, file); err == nil {
				keep(file, content)
			}
		}
	}
	return err
}

// npxPackage returns the name of the package that argv has npx run, or "".
func npxPackage(argv []string) string {
	if filepath.Base(argv[0]) != "npx" {
		return ""
	}
	_, name := launcher.Idle(argv[0], argv[1:])
	if at := strings.LastIndexByte(name, '@'); at > 0 {
		name = name[:at]
	}
	return name
}
