// Package hook reads what Claude Code and Codex send to a hook, says which files
// a call would touch, and words the answers that they understand. It decides nothing.
package hook

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/shell"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// A Call is one use of a client's built-in tool.
type Call struct {
	Event string
	// Session and ID are the client's names for the conversation and for this call.
	Session, ID string
	Tool        string
	Args        wire.Object
	// Output is what the tool has answered, in the event [After].
	Output wire.Raw
	// Dir is the client's current folder, and Project the one that it was started in.
	Dir, Project string
	// Client is "claude-code" or "codex", or "" if the payload does not tell.
	Client string
	// ReadOnly says that no text of the call is written to a file, run or sent to a site.
	ReadOnly bool
	Files    []File
	// Note is told to the model beside the result.
	Note string
	// Shell is what the command of a shell tool does.
	Shell *shell.Reading
	// Transcript is the file in which the client keeps this conversation.
	Transcript string
	// Trial says that `mantlet doctor` has made the call up. It is no part of the tool's input, so a model cannot set it.
	Trial bool
	// bypassing says that the user has told the client to skip its own questions.
	bypassing bool
}

// The events. The last two are Mantlet's own: see [Call.WatchFailures] and [Call.Wrapped].
const (
	Before        = "PreToolUse"
	After         = "PostToolUse"
	SessionStart  = "SessionStart"
	CommandFailed = "CommandFailed"
	CommandRuns   = "CommandRuns"
)

// Server stands for a client's built-in tools, in policy's input and the audit log.
const Server = "(client)"

// TrialKey is the member of a payload that sets [Call.Trial].
const TrialKey = "mantlet_trial"

// The clients.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
)

// A File is a path in a call.
type File struct {
	Arg  string
	Text string
	Dir  string // where it starts, if it is relative
	Op   pathguard.Op
}

// Parse reads a payload. It returns nil for an MCP server's tool, which is the proxy's
// to judge. env gives the variables that the client has set for the hook.
func Parse(payload []byte, env func(string) string) (*Call, error) {
	// An output may have been cut in the middle of a character.
	isOutput := func() bool {
		return wire.Raw(payload).IsValid(jsontext.AllowInvalidUTF8(true)) && wire.AsObject(payload).Has("tool_response")
	}
	if err := wire.CheckObject(payload); err != nil && !isOutput() {
		return nil, fmt.Errorf("the hook's input is not one JSON object: %w", err)
	}
	p := wire.AsObject(payload)
	c := &Call{
		Event: cmp.Or(p.Text("hook_event_name"), Before), Session: p.Text("session_id"), ID: p.Text("tool_use_id"), Dir: p.Text("cwd"),
		Tool: p.Text("tool_name"), Args: p.Object("tool_input"), Output: p.Get("tool_response"), Transcript: p.Text("transcript_path"),
		Trial: p.True(TrialKey), bypassing: p.Text("permission_mode") == "bypassPermissions",
	}
	// Claude Code's cwd follows its shell's cd.
	c.Project = c.Dir
	switch {
	case p.Has("turn_id"):
		c.Client = Codex
	case filepath.IsAbs(env("CLAUDE_PROJECT_DIR")):
		c.Client, c.Project = ClaudeCode, env("CLAUDE_PROJECT_DIR")
	}

	switch {
	case c.Event == SessionStart || c.Event == CommandFailed || c.Event == CommandRuns:
		return c, nil
	case c.Event != Before && c.Event != After:
		return nil, fmt.Errorf("the hook is for %s, %s and %s, and was called for %.50q", Before, After, SessionStart, c.Event)
	case c.Tool == "":
		return nil, errors.New("the hook's input has no tool_name")
	case strings.HasPrefix(c.Tool, "mcp__") || readsResources().MatchString(c.Tool) && c.Args.Text("server") == "mantlet":
		return nil, nil
	case !filepath.IsAbs(c.Dir):
		return nil, errors.New("the hook's input has no absolute cwd")
	case c.Event == After:
		return c, nil
	case !c.Args.Present():
		return nil, errors.New("the hook's input has no tool_input object")
	}
	return c, c.findFiles(env)
}

// readsResources matches the tools with which either client reads a server's resources.
var readsResources = lazyregexp.New(`(?i)^(read|list)_?mcp_?resource`)
