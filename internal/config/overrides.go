package config

import (
	"errors"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/kelseyhightower/envconfig"
	"go.yaml.in/yaml/v3"
)

// Overrides holds the MANTLET_* variables that take the place of keys in the
// file. A variable's name is its key in capitals, with _ for each dot.
//
// A value is text, unless its tag says "list" (names between commas), "yaml",
// or "secret": that becomes a ${VAR} of the same name, and is masked like any.
type Overrides struct {
	AuthURL               string `split_words:"true" key:"auth.url"`
	AuthTokens            string `split_words:"true" key:"auth.tokens,yaml"`
	AuthSecrets           string `split_words:"true" key:"auth.secrets"`
	AuthOidcIssuer        string `split_words:"true" key:"auth.oidc.issuer"`
	AuthOidcAudience      string `split_words:"true" key:"auth.oidc.audience"`
	AuthOidcIDClaim       string `split_words:"true" key:"auth.oidc.id_claim"`
	AuthOidcGroupsClaim   string `split_words:"true" key:"auth.oidc.groups_claim"`
	AuthOidcScopes        string `split_words:"true" key:"auth.oidc.scopes"`
	AuthOidcClientID      string `split_words:"true" key:"auth.oidc.client_id"`
	AuthOidcClientSecret  string `split_words:"true" key:"auth.oidc.client_secret,secret"`
	AuthApproversGroups   string `split_words:"true" key:"auth.approvers.groups,list"`
	AuthApproversOwnCalls string `split_words:"true" key:"auth.approvers.own_calls"`
	AuthLimitsRate        string `split_words:"true" key:"auth.limits.rate"`
	AuthLimitsCalls       string `split_words:"true" key:"auth.limits.calls"`
	AuthLimitsSessions    string `split_words:"true" key:"auth.limits.sessions"`
	AuthLimitsProcesses   string `split_words:"true" key:"auth.limits.processes"`
	TLSCert               string `split_words:"true" key:"tls.cert"`
	TLSKey                string `split_words:"true" key:"tls.key"`
	Workspace             string `split_words:"true" key:"workspace,list"`
	Bundles               string `split_words:"true" key:"bundles,yaml"`
	ApprovalTimeout       string `split_words:"true" key:"approval.timeout"`
	ApprovalVia           string `split_words:"true" key:"approval.via"`
	ApprovalWebhookURL    string `split_words:"true" key:"approval.webhook.url,secret"`
	LimitsMessage         string `split_words:"true" key:"limits.message"`
	LimitsMemory          string `split_words:"true" key:"limits.memory"`
	LimitsStartup         string `split_words:"true" key:"limits.startup"`
	LimitsPolicy          string `split_words:"true" key:"limits.policy"`
	LimitsCalls           string `split_words:"true" key:"limits.calls"`
	LimitsSessions        string `split_words:"true" key:"limits.sessions"`
	LimitsIdle            string `split_words:"true" key:"limits.idle"`
	LimitsTaint           string `split_words:"true" key:"limits.taint"`
	AuditMaxSize          string `split_words:"true" key:"audit.max_size"`
	AuditRetention        string `split_words:"true" key:"audit.retention"`
	AuditFsync            string `split_words:"true" key:"audit.fsync"`
	AuditStdout           string `split_words:"true" key:"audit.stdout"`
	MetricsListen         string `split_words:"true" key:"metrics.listen"`
	MetricsGroups         string `split_words:"true" key:"metrics.groups,list"`
	TracesURL             string `split_words:"true" key:"traces.url"`
	TracesHeaders         string `split_words:"true" key:"traces.headers,yaml"`
	TracesSample          string `split_words:"true" key:"traces.sample"`
	TracesService         string `split_words:"true" key:"traces.service"`
}

// ReadOverrides reads the variables.
func ReadOverrides() (o Overrides) {
	// Any text fits a string, so this cannot fail.
	envconfig.MustProcess("mantlet", &o)
	return o
}

// Wrap is [Wrap] with the variables applied. Paths in them start at the current folder.
func (o Overrides) Wrap(command, allow []string, env map[string]string) (*Config, error) {
	wrapped := Wrap(command, allow, env)
	if o == (Overrides{}) {
		return wrapped, nil
	}
	c, err := o.Parse("-", []byte("version: 1"))
	if err != nil {
		return nil, err
	}
	c.Path, c.Servers = "", wrapped.Servers
	return c, nil
}

// An override is one variable that is set.
type override struct{ key, form, value string }

func (v override) name() string {
	return "MANTLET_" + strings.ToUpper(strings.ReplaceAll(v.key, ".", "_"))
}

func (o Overrides) set() iter.Seq[override] {
	return func(yield func(override) bool) {
		for field, value := range reflect.ValueOf(o).Fields() {
			if text := strings.TrimSpace(value.String()); text != "" {
				key, form, _ := strings.Cut(field.Tag.Get("key"), ",")
				if !yield(override{key, form, text}) {
					return
				}
			}
		}
	}
}

// overlay puts the variables into the tree before it is read, so that they meet
// every check that the file does. Their nodes have lines below zero, which
// count into d.variables.
func (d *decoder) overlay(root *yaml.Node, o Overrides) {
	if root.Kind != yaml.MappingNode || o == (Overrides{}) {
		return
	}
	for v := range o.set() {
		d.variables = append(d.variables, v.name())
		line := -len(d.variables)
		value, err := v.node()
		if err != nil {
			// YAML's own words may quote the value.
			d.fail(&yaml.Node{Line: line}, "it is not valid YAML", "write it as in the file, on one line, with [a, b] and {key: value}")
			continue
		}
		relocate(value, line)
		*root = *d.with(root, strings.Split(v.key, "."), value)
	}
}

func (v override) node() (*yaml.Node, error) {
	switch v.form {
	case "secret":
		return textNode("${"+v.name()+"}", 0), nil
	case "list":
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for item := range strings.SplitSeq(v.value, ",") {
			list.Content = append(list.Content, textNode(strings.TrimSpace(item), 0))
		}
		return list, nil
	case "yaml":
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(v.value), &document); err != nil || len(document.Content) == 0 {
			return nil, errors.New("no document")
		}
		return document.Content[0], nil
	}
	return textNode(v.value, 0), nil
}

func textNode(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text, Line: line}
}

func relocate(n *yaml.Node, line int) {
	n.Line = line
	for _, child := range n.Content {
		relocate(child, line)
	}
}

// with returns a copy of mapping that has value at path: an anchor may share the original with another key.
func (d *decoder) with(mapping *yaml.Node, path []string, value *yaml.Node) *yaml.Node {
	if len(path) == 0 {
		return value
	}
	out := &yaml.Node{Kind: yaml.MappingNode, Line: mapping.Line}
	entries := d.entries(entry{textNode(path[0], mapping.Line), mapping})
	i := slices.IndexFunc(entries, func(e entry) bool { return e.name() == path[0] })
	if i < 0 {
		i, entries = len(entries), append(entries, entry{textNode(path[0], value.Line), &yaml.Node{Kind: yaml.MappingNode, Line: value.Line}})
	}
	if old := entries[i]; len(path) == 1 || old.isNull() || old.value.Kind == yaml.MappingNode {
		entries[i].value = d.with(old.value, path[1:], value)
	}
	for _, e := range entries {
		out.Content = append(out.Content, e.key, e.value)
	}
	return out
}
