package command

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/secretfiles"
	"github.com/mantlet-mcp/mantlet/internal/shell"
	"github.com/mantlet-mcp/mantlet/internal/uri"
	"github.com/mantlet-mcp/mantlet/policy"
)

// A variable holds a secret.
type variable struct {
	name string
	// beside are all the values that came with it, from one file or the environment. It is nil for one that stands for the whole environment.
	beside *[]string
}

// A tracer gives a command its variables, with a mark for each secret.
type tracer struct {
	call    *guard.Call
	secrets []variable // by the number in a mark
}

func (t *tracer) marked(name, value string, beside *[]string) string {
	content := secretfiles.InVariable(name, value)
	if content.Values == nil && !content.Weak {
		return value
	}
	n := slices.Index(t.secrets, variable{name, beside})
	if n < 0 {
		n = min(len(t.secrets), shell.MaxSecrets-1)
		t.secrets = append(t.secrets[:n], variable{name, beside})
	}
	// A URL keeps its host.
	if strings.Contains(value, "://") {
		for _, secret := range content.Values {
			value = strings.ReplaceAll(value, secret, shell.SecretMark(n))
		}
		return value
	}
	return shell.SecretMark(n)
}

func (t *tracer) load(path string, set func(name, value string)) {
	c := t.call
	settings := c.Project.PathSettings(c.Project.Anchor(c.View.Config), c.Target.Server.Workspace, nil, project.Realpath)
	settings.Builtin, settings.Protect, settings.Except = nil, settings.Except, nil
	opened := pathguard.NewRules(settings)
	bases := pathguard.Bases{Folders: append([]string{c.Target.Server.Dir}, c.Target.Server.Workspace...), Homes: []string{c.Project.Home}}
	for _, spelling := range bases.All(path) {
		files, _ := filepath.Glob(spelling.Path)
		if files == nil {
			files = []string{spelling.Path}
		}
		for _, file := range files {
			isOpen, beside := opened.Protected(project.Realpath(file)).Secret, new([]string)
			secretfiles.Variables(file, func(name, value string) {
				*beside = append(*beside, value)
				if !isOpen {
					value = t.marked(name, value, beside)
				}
				set(name, value)
			})
		}
	}
}

// trace reads command again, with the values of its variables.
func (t *tracer) trace(command shell.Command) (shell.Reading, error) {
	command.Load = t.load
	if t.call.Builtin == nil {
		return shell.Read(command)
	}
	inherited := os.Environ()
	command.Env = func(name string) string { return t.marked(name, os.Getenv(name), &inherited) }
	for _, entry := range inherited {
		if name, value, _ := strings.Cut(entry, "="); secretfiles.InVariable(name, value).Values != nil {
			t.secrets, command.Inherited = []variable{{name: name}}, shell.SecretMark(0)
			break
		}
	}
	return shell.Read(command)
}

// unknownHost is where a command sends if its text does not tell. No answer holds for it twice.
const unknownHost = "a host that it does not name"

// judge returns the zero value for a leak that is in order.
func judge(ctx context.Context, c *guard.Call, v variable, leak shell.Leak) (none policy.CommandSecret, _ error) {
	secret := policy.CommandSecret{Name: fmt.Sprintf("%.100s", v.name)}
	switch {
	case leak.To == "" && v.beside == nil:
		// What is done with a list of all variables is nearly always done to the others.
		return none, nil
	case leak.To == "":
		return secret, nil
	}
	to := address(leak.To)
	if !to.Web {
		secret.To = unknownHost
		return secret, nil
	}
	secret.To = c.View.Masker.Text(to.String())
	sure, likely := belongsTo(v.name, to.Host, leak.As)
	if sure || c.Trusts(to) || v.beside != nil && slices.ContainsFunc(*v.beside, func(value string) bool { return namesHost(value, to.Host) }) {
		return none, nil
	}
	for _, holder := range c.Lineage() {
		taint, err := c.Store.Taint(ctx, holder.Name)
		if err != nil {
			return none, err
		}
		for _, given := range taint {
			likely = likely && given.Label != guard.Untrusted
		}
	}
	if approver, err := c.Store.Waived(ctx, c.Waiver(permission(secret))); likely || approver != "" || err != nil {
		return none, err
	}
	return secret, nil
}

// namesHost reports whether a value is the host or a URL of it. It may follow a name and =, as in the environment.
func namesHost(value, host string) bool {
	if name, rest, ok := strings.Cut(value, "="); ok && !strings.Contains(name, "/") {
		value = rest
	}
	return strings.Contains(strings.ToLower(value), host) && uri.ParseAddress(value, true).Host == host
}

var (
	// genericWords say that a variable is some API's token, and not whose.
	genericWords = strings.Fields("api access auth bearer admin user my test dev staging prod key apikey token pat")
	// serviceDomains has the services whose domain is not their name and .com.
	serviceDomains = map[string]string{
		"gh": "github.com", "hf": "huggingface.co", "huggingface": "huggingface.co", "google": "googleapis.com", "gemini": "googleapis.com",
		"claude": "anthropic.com", "cf": "cloudflare.com", "dd": "datadoghq.com", "datadog": "datadoghq.com", "npm": "npmjs.org",
		"sentry": "sentry.io", "linear": "linear.app", "mistral": "mistral.ai", "openrouter": "openrouter.ai", "telegram": "telegram.org",
	}
)

// belongsTo says how well a variable's name and purpose tell that it is host's own credential. Anyone can
// register a service's name under a rare ending, and API_KEY may be anyone's, so those are only likely.
func belongsTo(name, host string, as shell.Purpose) (sure, likely bool) {
	words := slices.DeleteFunc(guard.Words(name), func(word string) bool { return slices.Contains(genericWords, word) })
	labels := strings.Split(host, ".")
	domain := strings.Join(labels[max(0, len(labels)-2):], ".")
	likely = len(words) == 0
	for i, word := range words {
		for _, service := range []string{word, strings.Join(words[i:min(i+2, len(words))], "")} {
			sure = sure || domain == service+".com" || domain == serviceDomains[service]
			likely = likely || strings.HasPrefix(domain, service+".")
		}
	}
	return sure && as >= shell.Field, likely && as == shell.Login
}
