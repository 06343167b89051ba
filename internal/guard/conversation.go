package guard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mantlet-mcp/mantlet/internal/hook"
)

// Agent names whatever holds one model's context: what it has been shown bears on what it may
// do next. It is as narrow as the client lets it be: a conversation, else a connection or
// session, else a principal. It differs in a replay, so it is never part of a question's key.
func (c *Call) Agent() string {
	switch id := c.conversationID("threadId"); {
	case id != "":
		return c.agentName("conversation", id)
	case c.Request.Caller.Sessionless:
		return c.agentName("principal", "")
	}
	return c.agentName("client", c.Request.Caller.Client)
}

// A Holder is a name under which a conversation's taint is stored.
type Holder struct {
	Name string
	// Unbounded says that it stands for all that a principal ever does, so that what it holds must expire.
	Unbounded bool
}

// Conversation is wider than [Call.Agent]: Codex's sub-agents tell each other what they have read, and an HTTP client
// can open a new session at any time. It has what any of its holders has, and the first is the one to keep all else under.
// A call FromHook joins its client's conversation by having the payload's session id as sessionId in its _meta.
func (c *Call) Conversation() []Holder {
	var holders []Holder
	caller := c.Request.Caller
	if c.isClaudeCode() {
		if id := claudeSession(); id != "" {
			holders = append(holders, Holder{Name: c.agentName("conversation", id)})
		}
	}
	client, principal := Holder{Name: c.agentName("client", caller.Client)}, Holder{c.agentName("principal", ""), true}
	switch id := cmp.Or(c.conversationID("sessionId"), c.conversationID("threadId")); {
	case id != "":
		return slices.Compact(append(holders, Holder{Name: c.agentName("conversation", id)}))
	case caller.Stdio:
		return append(holders, client)
	case caller.Sessionless || caller.Client == "":
		return []Holder{principal}
	}
	return []Holder{principal, client}
}

// conversationName is for the audit log: the client's own id, or else one for its connection or session.
func (c *Call) conversationName() string {
	id := cmp.Or(c.conversationID("sessionId"), c.conversationID("threadId"))
	if c.isClaudeCode() {
		id = cmp.Or(claudeSession(), id)
	}
	if id == "" && !c.Request.Caller.Sessionless {
		return c.Request.Caller.Client
	}
	return id
}

// lastClaudeSession stands in while Claude Code is rewriting its file.
var lastClaudeSession atomic.Value

// claudeSession returns the session that Claude Code is in now, from the file that it keeps for each of its
// processes. The id in a server's environment is another after --continue, and after /resume.
func claudeSession() string {
	folder := filepath.Join(claudeFolder(), "sessions")
	// Its socket is named for its process, which is not the parent if a script has started Mantlet.
	for _, pid := range []string{strconv.Itoa(os.Getppid()), strings.TrimSuffix(filepath.Base(os.Getenv("CLAUDE_CODE_MESSAGING_SOCKET")), ".sock")} {
		var session struct{ SessionID string }
		if data, err := os.ReadFile(filepath.Join(folder, pid+".json")); err == nil && json.Unmarshal(data, &session) == nil {
			lastClaudeSession.Store(session.SessionID)
			break
		}
	}
	id, _ := lastClaudeSession.Load().(string)
	return id
}

func claudeFolder() string {
	home, _ := os.UserHomeDir()
	return hook.ClaudeFolder(home, os.Getenv)
}

func (c *Call) isClaudeCode() bool {
	return c.Request.Caller.Stdio && c.Request.Caller.Info.Text("name") == "claude-code"
}

// conversationID returns the client's own id, or "". Codex puts its ids in
// each call's _meta, and Claude Code in the environment of the servers it starts.
func (c *Call) conversationID(metaKey string) string {
	if c.isClaudeCode() {
		return os.Getenv("CLAUDE_CODE_SESSION_ID")
	}
	return c.Request.Meta().Text(metaKey)
}

func (c *Call) agentName(kind, id string) string {
	return fmt.Sprintf("%q %s %.200s", c.Request.Caller.Principal, kind, id)
}
