package config

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/uri"
)

// These become part of tool names, for which MCP allows no other characters.
var nameChars = lazyregexp.New(`^[A-Za-z0-9_.-]+$`)

const nameHint = "use only letters, digits, _, - and ."

func (d *decoder) servers(e entry) []*Server {
	var servers []*Server
	for _, e := range d.entries(e) {
		servers = append(servers, d.server(e))
	}
	return servers
}

func (d *decoder) server(e entry) *Server {
	s := newServer(e.name())
	s.Line, s.file, s.lines = e.key.Line, d.file, map[string]int{}
	if !nameChars().MatchString(s.Name) {
		d.fail(e.key, fmt.Sprintf("%q cannot be a server's name", s.Name), nameHint)
	}
	expandable := func(read func(entry) (string, bool)) func(entry) (string, bool) {
		return func(e entry) (string, bool) {
			text, ok := read(e)
			if strings.Contains(text, "${") && s.lines[text] == 0 {
				s.lines[text] = e.value.Line
			}
			return text, ok
		}
	}
	var sandbox sandboxKeys
	var base preset
	known := fields{
		"command":   func(e entry) { s.Command, _ = expandable(d.command)(e) },
		"args":      func(e entry) { s.Args = d.list(e, expandable(d.text)) },
		"env":       func(e entry) { s.Env = d.env(e, expandable(d.text)) },
		"cwd":       func(e entry) { s.Cwd, _ = expandable(d.filled)(e) },
		"url":       func(e entry) { s.URL, _ = expandable(d.url)(e) },
		"headers":   func(e entry) { s.Headers = d.headers(e, expandable(d.text)) },
		"oauth":     func(e entry) { s.OAuth = d.oauth(e) },
		"transport": func(e entry) { s.Transport, _ = d.choice(e, "stdio", "http", "sse", transportEmbedded) },
		"protocol":  func(e entry) { s.Protocol, _ = d.choice(e, "auto", "legacy", "modern") },
		"prefix":    func(e entry) { s.Prefix = d.prefix(e) },
		"allow":     func(e entry) { s.Allow = d.list(e, d.toolPattern) },
		"ask":       func(e entry) { s.Ask = d.list(e, d.toolPattern) },
		"deny":      func(e entry) { s.Deny = d.list(e, d.toolPattern) },
		"resources": func(e entry) { s.Resources = d.list(e, d.resourcePattern) },
		"prompts":   func(e entry) { s.Prompts = d.list(e, d.filled) },
		"groups":    func(e entry) { s.Groups = d.groups(e) },
		"sampling":  func(e entry) { s.Sampling = d.boolean(e) },
		"pin":       func(e entry) { s.Pin = d.boolean(e) },
		"timeout":   func(e entry) { s.Timeout = d.duration(e) },
		"workspace": func(e entry) { s.Workspace = d.paths(e, d.path) },
		"tools":     func(e entry) { s.tools = d.tools(e, d.overrides) },
		"preset":    func(e entry) { s.Preset, base = d.presetNamed(e) },
		"hosts":     func(e entry) { s.Hosts = d.hosts(e) },
		"remote":    func(e entry) { s.Remote = d.remote(e) },
		"sandbox":   func(e entry) { sandbox = d.sandbox(e) },
	}
	maps.Copy(known, d.overrides(&s.own))
	present := d.fields(e, known)
	if e.value.Kind == yaml.MappingNode || e.isNull() {
		d.transport(s, e, present)
		d.checkOAuth(s, present)
	}
	s.preset, s.Browser = base.layer, base.browser
	s.Sandbox = sandbox.settle(s, base.sandbox)
	s.indexTools()
	s.indexVerifies()
	return s
}

// transport fills in s.Transport, and refuses keys that it would leave without effect.
func (d *decoder) transport(s *Server, e entry, present map[string]entry) {
	_, local := present["command"]
	address, remote := present["url"]
	has, needs, foreign := "command", "url", []string{"headers", "oauth"}
	switch {
	case s.Embedded():
		for _, key := range []string{"command", "args", "env", "cwd", "sandbox", "url", "oauth"} {
			if e, ok := present[key]; ok {
				d.fail(e.key, fmt.Sprintf("%q has no effect on an embedded server", key), "remove it, or remove transport")
			}
		}
		return
	case local && remote:
		d.fail(address.key, fmt.Sprintf("server %q has both command and url", s.Name), "keep command to start it, or url to dial it")
		return
	case local:
		s.Transport = cmp.Or(s.Transport, "stdio")
	case remote:
		s.Transport = cmp.Or(s.Transport, "http")
		has, needs, foreign = "url", "command", []string{"args", "env", "cwd", "sandbox"}
	default:
		d.fail(e.key, fmt.Sprintf("server %q has neither command nor url", s.Name), "add one of them, indented below the server's name")
		return
	}
	if local != (s.Transport == "stdio") {
		d.fail(present["transport"].key, fmt.Sprintf("transport %s needs %s, and this server has %s", s.Transport, needs, has), "remove transport")
	}
	for _, key := range foreign {
		if e, ok := present[key]; ok && (len(e.value.Content) > 0 || e.value.Value != "") {
			d.fail(e.key, fmt.Sprintf("%q has no effect on a server with %s", key, has), "remove it; a command takes args, env, cwd and sandbox, and a url takes headers")
		}
	}
}

// overrides returns the keys that a server shares with the entries under its "tools".
func (d *decoder) overrides(o *overrides) fields {
	known := d.labels(o)
	known["sql"] = func(e entry) { o.sql = d.sql(e) }
	known["errors"] = func(e entry) { o.errors, _ = d.choice(e, ErrorsScrub, ErrorsOpaque, ErrorsKeep) }
	known["inspect"] = func(e entry) { o.inspect = d.inspectors(e) }
	known["redact"] = func(e entry) { o.redact = new(d.boolean(e)) }
	known["mask"] = func(e entry) { o.mask = d.mask(e) }
	known["validate"] = func(e entry) { o.validate = new(d.boolean(e)) }
	return known
}

func (d *decoder) labels(o *overrides) fields {
	return fields{"labels": func(e entry) {
		o.labels = d.list(e, func(e entry) (string, bool) { return d.choice(e, "untrusted", "private", "egress") })
	}}
}

func (d *decoder) tools(e entry, keys func(*overrides) fields) []toolRule {
	var rules []toolRule
	for _, e := range d.entries(e) {
		var rule toolRule
		rule.pattern, _ = d.toolPattern(entry{e.key, e.key})
		known := keys(&rule.overrides)
		known["roles"] = func(e entry) { rule.roles = d.roles(e) }
		known["lock"] = func(e entry) { rule.lock = d.lock(e) }
		known["verify"] = func(e entry) {
			rule.verify = d.verify(e)
			if rule.verify.Tool != "" && rule.verify.runsItself(rule.pattern) {
				d.fail(e.key, fmt.Sprintf("%q would be verified by running it", rule.pattern), "name the tool that only looks at what this one acts on; if it does both, give `args` the constant that makes it look, and add `when`")
			}
		}
		d.fields(e, known)
		rules = append(rules, rule)
	}
	return rules
}

// toolPattern refuses "deny: a, b", which YAML reads as one name that denies nothing.
func (d *decoder) toolPattern(e entry) (string, bool) {
	s, ok := d.filled(e)
	if !e.isQuoted() && strings.ContainsFunc(s, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		d.fail(e.value, fmt.Sprintf("%q is read as one tool's name", s), "write several as [a, b], or put it in quotes if it is one")
		return "", false
	}
	// Word processors and chat windows curl quotes, and YAML then keeps them as part of the name.
	if !e.isQuoted() && strings.ContainsAny(s, "“”‘’") {
		d.fail(e.value, fmt.Sprintf("%q has curly quotes", s), `use straight ones: "`)
		return "", false
	}
	return s, ok
}

func (d *decoder) resourcePattern(e entry) (string, bool) {
	s, ok := d.filled(e)
	if _, readable := uri.Read(s); ok && !readable {
		d.fail(e.value, fmt.Sprintf("resource pattern %q can never match", s), "remove its .. segments, control characters and surrounding spaces")
		return "", false
	}
	return s, ok
}

func (d *decoder) command(e entry) (string, bool) {
	if e.value.Kind == yaml.SequenceNode {
		d.mistyped(e, "text", "give the program alone, and the rest as args: [a, b]")
		return "", false
	}
	return d.filled(e)
}

// url does not show the address in its error, since it may hold a password.
func (d *decoder) url(e entry) (string, bool) {
	s, ok := d.filled(e)
	if ok && !strings.Contains(s, "${") && !isHTTP(s) {
		d.fail(e.value, "url is not an http or https address", "write it like https://mcp.example.com/mcp")
		return "", false
	}
	return s, ok
}

func (d *decoder) prefix(e entry) string {
	s, _ := d.text(e)
	if e.isNull() {
		d.fail(e.key, `"prefix" has no value`, `write prefix: "" for none, or remove the key for the default`)
	} else if s != "" && !nameChars().MatchString(s) {
		d.fail(e.value, fmt.Sprintf("%q cannot be a prefix", s), nameHint)
	}
	return s
}

func (d *decoder) env(e entry, read func(entry) (string, bool)) map[string]string {
	env := map[string]string{}
	for _, e := range d.entries(e) {
		// {A=1} and {A:1} are names with no value to YAML. What follows the sign may be a secret.
		if strings.ContainsAny(e.name(), "=\x00") || e.name() == "" || e.isNull() && strings.Contains(e.name(), ":") {
			d.fail(e.key, "a variable's name is empty or runs into its value", "write NAME: value, with a space after the colon")
			continue
		}
		env[e.name()], _ = read(e)
	}
	return env
}

func (d *decoder) headers(e entry, read func(entry) (string, bool)) map[string]string {
	headers, seen := map[string]string{}, map[string]int{}
	for _, e := range d.entries(e) {
		if !httpguts.ValidHeaderFieldName(e.name()) {
			d.fail(e.key, "a header's name holds a character that HTTP does not allow", "write Name: value, with letters, digits and - in the name and a space after the colon")
			continue
		}
		if line, repeated := seen[strings.ToLower(e.name())]; repeated {
			d.fail(e.key, fmt.Sprintf("header %q is already set on line %d", e.name(), line), "keep one; HTTP ignores letter case in names")
		}
		seen[strings.ToLower(e.name())] = e.key.Line
		value, _ := read(e)
		if !httpguts.ValidHeaderFieldValue(value) {
			d.fail(e.value, fmt.Sprintf("header %q holds a line break or control character", e.name()), "write its value on one line")
		}
		headers[e.name()] = value
	}
	return headers
}
