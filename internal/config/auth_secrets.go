package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// principalPrefix marks a variable that comes from the caller's own secret file, as in ${principal:TOKEN}.
const principalPrefix = "principal:"

// WithID returns a principal's secrets with ${principal:id}, unless their file has that name.
// An id with a space at its end is left out, since HTTP would trim it to another's.
func WithID(own map[string]string, principal string) map[string]string {
	all := map[string]string{}
	if principal == strings.TrimSpace(principal) {
		all["id"] = principal
	}
	maps.Copy(all, own)
	return all
}

// withOwn never looks for a principal's variable in lookup, where it would be everybody's.
func withOwn(lookup, own func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (string, bool) {
		if name, ok := strings.CutPrefix(name, principalPrefix); ok {
			return own(name)
		}
		return lookup(name)
	}
}

func lookupIn(values map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) { return values[name], values[name] != "" }
}

// ExpandFor is [Server.Expand] with each ${principal:VAR} taken from own.
func (s *Server) ExpandFor(lookup func(string) (string, bool), own map[string]string) (*Server, error) {
	return s.ExpandAll(leaving(keyringPrefix, lookup), own)
}

// SecretsFor is [Server.Secrets] with each ${principal:VAR} taken from own.
func (s *Server) SecretsFor(lookup func(string) (string, bool), own map[string]string) []string {
	return s.Secrets(withOwn(lookup, lookupIn(own)))
}

// Personal reports whether s is reached with each principal's own secrets or id.
func (s *Server) Personal() bool { return s.takesOfPrincipal() }

func (s *Server) takesOfPrincipal(except ...string) bool {
	return !s.literal && namesPrincipal(slices.Concat(slices.Collect(maps.Values(s.Env)), slices.Collect(maps.Values(s.Headers))), except...)
}

func namesPrincipal(texts []string, except ...string) (found bool) {
	for _, text := range texts {
		if !strings.Contains(text, principalPrefix) {
			continue
		}
		substitute(text, func(name string) (string, bool) {
			found = found || strings.HasPrefix(name, principalPrefix) && !slices.Contains(except, name)
			return "", true
		}, func(string, string) {})
	}
	return found
}

// checkPrincipals refuses what speaks of principals where there are none.
func (d *decoder) checkPrincipals(c *Config) {
	for _, s := range c.AllServers() {
		at := &yaml.Node{Line: s.Line}
		if s.Groups != nil && c.Auth == nil {
			d.fail(at, fmt.Sprintf("server %q has groups, and without auth nobody is in one", s.Name), "add auth, or remove groups")
		}
		if s.takesOfPrincipal(principalPrefix+"id") && (c.Auth == nil || c.Auth.Secrets == "") {
			d.fail(at, fmt.Sprintf("server %q uses ${principal:…}, and auth.secrets is not set", s.Name), "set it to the folder of the principals' secret files")
		}
		if namesPrincipal(append([]string{s.Command, s.Cwd, s.URL}, s.Args...)) {
			d.fail(at, fmt.Sprintf("server %q uses ${principal:…} outside env and headers", s.Name), "hand the secret over in one of those; every user of the machine can read a command line")
		}
		for _, i := range s.Inspectors() {
			d.checkImpersonal(i.asServer(i.Name), "an inspector")
		}
	}
	if w := c.Approval.Webhook; w != nil {
		d.checkImpersonal(w.asServer(), "the webhook")
	}
}

func (d *decoder) checkImpersonal(s *Server, what string) {
	if s.Personal() || namesPrincipal(append([]string{s.Command, s.Cwd, s.URL}, s.Args...)) {
		d.fail(&yaml.Node{Line: s.Line}, what+" uses ${principal:…}, and serves all principals", "use a ${VAR} of Mantlet's own environment")
	}
}

// ParseSecrets reads a principal's secret file, a YAML mapping of names to values.
// The error quotes nothing of it.
func ParseSecrets(name string, data []byte) (map[string]string, error) {
	// Every line may have been commented out.
	if documents, err := parseYAML(data); err == nil && documents == nil {
		return map[string]string{}, nil
	}
	root, err := document(name, data)
	var values map[string]string
	if err == nil {
		d := newDecoder(name, data)
		values, err = d.env(entry{root, root}, d.text), d.err()
	}
	if err != nil {
		first, _ := errors.AsType[problem](err)
		return nil, problem{name, max(first.line, 1), "this is not a list of names and values", "write one NAME: 'value' a line, each name once"}
	}
	return values, nil
}
