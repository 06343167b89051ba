package approval

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The decisions. Only Allow and AllowForConversation let a call go on.
const (
	Deny                 = "deny"
	Allow                = "allow"
	AllowForConversation = "allow_for_conversation"
)

// A Prompt is all that a person is told about a call.
//
// Most of it comes from a model or a server. Each such text is shown on one line
// behind a label of Mantlet's, with nothing invisible in it, and is bounded on its
// own, so that it can neither pass for another line nor push one out of sight.
type Prompt struct {
	ID        string   `json:"id"`
	Principal string   `json:"principal"`
	Server    string   `json:"server"`
	Kind      string   `json:"kind"` // tool, prompt or resource
	Name      string   `json:"name"`
	Reasons   []string `json:"reasons"`
	Paths     []Path   `json:"paths,omitempty"`
	Taint     []Source `json:"taint,omitempty"`
	// Arguments is a JSON object, as the client sent it.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// HasSQL says that the arguments hold SQL, of which any statement may be the one that matters.
	HasSQL bool `json:"has_sql,omitempty"`
	// Languages has "sql" or "command" for each argument that is read as one, or as a list of them.
	Languages map[string]string `json:"languages,omitempty"`
	// Waivable says that AllowForConversation is on offer.
	Waivable bool `json:"waivable,omitempty"`
}

// A Path is a path argument and where it leads.
type Path struct {
	Access   string `json:"access"`
	Apparent string `json:"apparent"`
	Real     string `json:"real"`
	// Remote says that Real is only Apparent tidied, since the file is on another machine.
	Remote bool `json:"remote,omitempty"`
}

// A Source is an earlier call that gave the agent content with a label.
type Source struct {
	Label  string `json:"label"`
	Server string `json:"server"`
	Name   string `json:"name"`
	Ref    string `json:"ref"`
}

// Decisions returns the answers on offer, the safe one first: Codex preselects it.
func (p *Prompt) Decisions() []string {
	if p.Waivable {
		return []string{Deny, Allow, AllowForConversation}
	}
	return []string{Deny, Allow}
}

// Text returns the prompt at a length that a person will read. It says what it leaves out.
func (p *Prompt) Text() string { return p.text(p.View(false)) }

// WholeText returns the prompt with nothing left out.
func (p *Prompt) WholeText() string { return p.text(p.View(true)) }

func (p *Prompt) text(v *View) string {
	var lines []string
	line := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	more := func(n int, what string) {
		if n > 0 {
			line("... and %d more %s", n, what)
		}
	}
	line("Mantlet asks: allow this call?")
	if v.Principal != "" && v.Principal != "local" {
		line("Principal: %s", v.Principal)
	}
	line("Server: %s", v.Server)
	line("%s: %s", title(v.Kind), v.Name)
	for _, reason := range v.Reasons.Items {
		line("Reason: %s", reason)
	}
	more(v.Reasons.More, "reasons")
	for _, s := range v.Taint {
		line("Given %s content by: %s %s (audit reference %s)", s.Label, s.Server, s.Name, s.Ref)
	}
	for i, path := range v.Paths.Items {
		line("Path to %s: %s", path.Access, path.Apparent)
		if path.Remote {
			line("  real target: unknown, as the server is on another machine")
		} else if whole := p.Paths[i]; whole.Real != whole.Apparent { // shortened, two paths can look the same
			line("  real target: %s", path.Real)
		}
	}
	more(v.Paths.More, "paths")
	if v.Arguments.Items == nil {
		line("Arguments: none")
	} else {
		line("Arguments:")
	}
	for _, a := range v.Arguments.Items {
		line("  %s = %s", a.Name, a.Value)
	}
	more(v.Arguments.More, "arguments")
	if v.Shortened {
		line("NOT ALL IS SHOWN. To see the rest, run: mantlet pending %s", p.ID)
	}
	return strings.Join(lines, "\n")
}

func title(kind string) string {
	if kind == "" {
		return ""
	}
	return strings.ToUpper(kind[:1]) + kind[1:]
}
