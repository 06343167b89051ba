package clients

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/machine"
	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// A matcher is an item of deniedMcpServers or allowedMcpServers.
type matcher struct {
	Name    string   `json:"serverName"`
	Command []string `json:"serverCommand"`
	URL     string   `json:"serverUrl"`
}

// matchers returns one list from all the files. A bad item hides none of the others.
func matchers(files []*file, key string) (all []matcher) {
	for _, f := range files {
		for _, item := range read[[]jsontext.Value](f, key) {
			var m matcher
			if json.Unmarshal(item, &m, lenient) == nil {
				all = append(all, m)
			}
		}
	}
	return all
}

// claudeForbids returns the file that keeps Claude Code from starting s, or nil. more are a project's settings.
func (r *reader) claudeForbids(s *server, more ...*file) *file {
	if lock := cmp.Or(r.managedServers(), r.pluginsOnly("mcp")); lock != nil {
		return lock
	}
	files := append(r.userSettings(), more...)
	launches := func(m matcher) bool {
		if s.URL != "" {
			return m.URL != "" && matchesURL(r.expand(m.URL), r.expand(s.URL))
		}
		same := func(a, b string) bool { return r.expand(a) == r.expand(b) }
		return slices.EqualFunc(m.Command, append([]string{s.Command}, s.Args...), same)
	}
	named := func(m matcher) bool { return m.Name == s.name }
	for _, f := range files {
		denied := matchers([]*file{f}, "deniedMcpServers")
		if slices.ContainsFunc(denied, named) || slices.ContainsFunc(denied, launches) {
			return f
		}
	}
	if r.claudeLock("allowManagedMcpServersOnly") != nil {
		files = r.managedSettings()
	}
	// A name admits a server only where the list has no launch of its kind.
	allowed := matchers(files, "allowedMcpServers")
	byLaunch := slices.ContainsFunc(allowed, func(m matcher) bool { return s.URL != "" && m.URL != "" || s.URL == "" && m.Command != nil })
	if slices.ContainsFunc(allowed, launches) || !byLaunch && slices.ContainsFunc(allowed, named) {
		return nil
	}
	return decider(files, "allowedMcpServers")
}

// barred says why Mantlet's own managed file would keep it from starting s, or "". A file that does not load is for `mantlet check` to report.
func (m Machine) barred(s *server) string {
	path := machine.ManagedFile()
	text, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	managed, err := config.ParseManaged(path, text, machine.AccountHome())
	if err != nil {
		return ""
	}
	launch := &config.Server{Name: s.name, Command: m.expand(s.Command), URL: m.expand(s.URL), Env: s.Env, Headers: s.Headers}
	for _, arg := range s.Args {
		launch.Args = append(launch.Args, m.expand(arg))
	}
	if why := managed.Bars(launch); why != "" {
		return "Mantlet would not start it, as the managed file " + path + " " + why + "; remove it, or ask your administrator to list it"
	}
	return ""
}

// expand fills in the references in text, as Claude Code does before it compares.
func (m Machine) expand(text string) string {
	return reference().ReplaceAllStringFunc(text, func(found string) string {
		parts := reference().FindStringSubmatch(found)
		if parts[2] == "" {
			return found
		}
		return cmp.Or(m.Getenv(parts[2]), strings.TrimPrefix(parts[3], ":-"), found)
	})
}

// matchesURL reads a serverUrl. A host has no letter case, and a pattern with no path is for every path.
func matchesURL(pattern, address string) bool {
	u, err := url.Parse(address)
	scheme, rest, hasScheme := strings.Cut(pattern, "://")
	if err != nil || !hasScheme {
		return wildcard.Match(pattern, address)
	}
	host, path, hasPath := strings.Cut(rest, "/")
	usualPort := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	port := cmp.Or(u.Port(), usualPort)
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), ":"+port), ".")
	host = strings.ToLower(host)
	sameHost := wildcard.Match(host, name+":"+port) || port == usualPort && wildcard.Match(host, name)
	samePath := !hasPath || wildcard.Match("/"+path, cmp.Or(u.Path, "/")) || wildcard.Match("/"+path, u.RequestURI())
	return wildcard.Match(strings.ToLower(scheme), u.Scheme) && sameHost && samePath
}

// forbid reports whether Codex's requirements have a list of servers that lacks s, by name or by launch.
func (l codexLayers) forbid(s *server) bool {
	f := l.requirements
	if f == nil || f.get(codexKey) == nil {
		return false
	}
	written := func(text string) string { return strings.ReplaceAll(text, "$${", "${") }
	if s.URL != "" {
		return !read[valueMatcher](f, codexKey, s.name, "identity", "url").matches(written(s.URL))
	}
	path := []string{codexKey, s.name, "identity", "command"}
	if command := read[string](f, path...); command != "" {
		return command != written(s.Command)
	}
	want := read[struct {
		Executable string         `json:"executable"`
		Args       []valueMatcher `json:"args"`
	}](f, path...)
	return want.Executable != written(s.Command) ||
		!slices.EqualFunc(want.Args, s.Args, func(m valueMatcher, arg string) bool { return m.matches(written(arg)) })
}

// A valueMatcher is how Codex's requirements describe a URL or an argument. A plain string is an exact one.
type valueMatcher struct {
	Match      string `json:"match"`
	Value      string `json:"value"`
	Expression string `json:"expression"`
}

func (m *valueMatcher) UnmarshalJSON(text []byte) error {
	if jsontext.Value(text).Kind() == '"' {
		m.Match = "exact"
		return json.Unmarshal(text, &m.Value)
	}
	type fields valueMatcher
	return json.Unmarshal(text, (*fields)(m))
}

func (m valueMatcher) matches(text string) bool {
	switch m.Match {
	case "exact":
		return text == m.Value
	case "prefix":
		return strings.HasPrefix(text, m.Value)
	case "regex":
		matched, _ := regexp.MatchString(`\A(?:`+m.Expression+`)\z`, text)
		return matched
	}
	return false
}
