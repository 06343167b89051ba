package config

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// The values of [ToolSettings.Errors].
const (
	ErrorsScrub  = "scrub"
	ErrorsOpaque = "opaque"
	ErrorsKeep   = "keep"
)

// An Inspector is a command or an HTTP endpoint that passes, replaces or withholds results.
type Inspector struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string
	Cwd     string // as written; the config file's folder when not set

	URL     string
	Headers map[string]string

	Timeout time.Duration // one result, with the command's start

	file string
	line int
}

const defaultInspectorTimeout = 5 * time.Second

// inspectors returns an empty list, and not nil, for a key that switches them off.
func (d *decoder) inspectors(e entry) []*Inspector {
	switch {
	case e.isOff():
		return []*Inspector{}
	case e.value.Kind == yaml.SequenceNode:
		all := []*Inspector{}
		for _, item := range d.items(e) {
			all = append(all, d.inspector(item))
		}
		return all
	}
	return []*Inspector{d.inspector(e)}
}

func (d *decoder) inspector(e entry) *Inspector {
	const hint = "write it like [{command: python3, args: [check.py]}] or [{url: https://dlp.example.com/inspect}], or [] for none"
	i := &Inspector{Timeout: defaultInspectorTimeout, file: d.file, line: e.value.Line}
	if e.value.Kind != yaml.MappingNode {
		d.mistyped(e, "a list of mappings", hint)
		return i
	}
	present := d.fields(e, fields{
		"name":    func(e entry) { i.Name, _ = d.filled(e) },
		"command": func(e entry) { i.Command, _ = d.command(e) },
		"args":    func(e entry) { i.Args = d.list(e, d.text) },
		"env":     func(e entry) { i.Env = d.env(e, d.text) },
		"cwd":     func(e entry) { i.Cwd, _ = d.filled(e) },
		"url":     func(e entry) { i.URL, _ = d.url(e) },
		"headers": func(e entry) { i.Headers = d.headers(e, d.text) },
		"timeout": func(e entry) { i.Timeout = d.duration(e) },
	})
	_, local := present["command"]
	if _, remote := present["url"]; local == remote {
		d.fail(e.value, "an inspector needs either command or url", hint)
		return i
	}
	// A URL may hold a key, and the name is shown to the model.
	has, foreign := "url", []string{"args", "env", "cwd"}
	if local {
		has, foreign = "command", []string{"headers"}
		i.Name = cmp.Or(i.Name, path.Base(strings.ReplaceAll(i.Command, `\`, "/")))
	}
	i.Name = cmp.Or(i.Name, "http")
	for _, key := range foreign {
		if e, ok := present[key]; ok {
			d.fail(e.key, fmt.Sprintf("%q has no effect on an inspector with %s", key, has), "remove it; a command takes args, env and cwd, and a url takes headers")
		}
	}
	return i
}

// asServer lends i what is written for a server's launch settings.
func (i *Inspector) asServer(name string) *Server {
	return &Server{Name: name, Command: i.Command, Args: i.Args, Env: i.Env, Cwd: i.Cwd, URL: i.URL, Headers: i.Headers, file: i.file, Line: i.line}
}

// Expand returns a copy of i, which inspects for the named server, with its variables expanded as by [Server.Expand].
func (i *Inspector) Expand(server string, lookup func(string) (string, bool)) (*Inspector, error) {
	s, err := i.asServer(server).expand(lookup)
	if err != nil {
		return nil, err
	}
	out := *i
	out.Command, out.Args, out.Env, out.Cwd, out.URL, out.Headers = s.Command, s.Args, s.Env, s.Cwd, s.URL, s.Headers
	return &out, nil
}

// Secrets is [Server.Secrets] for an inspector.
func (i *Inspector) Secrets(lookup func(string) (string, bool)) []string {
	return i.asServer(i.Name).Secrets(lookup)
}

// Inspectors returns those that the file gives to s or to any of its tools.
func (s *Server) Inspectors() []*Inspector {
	all := slices.Clone(s.own.inspect)
	for _, rule := range s.tools {
		all = append(all, rule.inspect...)
	}
	return all
}
