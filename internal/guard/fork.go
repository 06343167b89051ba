package guard

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// A fork has a new id, and all that its parent has read. Only the client's transcripts say which that is.

// Lineage is [Call.Conversation] with the conversations that it was forked from. What they hold against the agent holds here too.
func (c *Call) Lineage() []Holder {
	holders := c.Conversation()
	for _, id := range c.ancestors() {
		holders = append(holders, Holder{Name: c.agentName("conversation", id)})
	}
	return holders
}

func (c *Call) ancestors() []string {
	home, _ := os.UserHomeDir()
	codex := hook.CodexFolder(home, os.Getenv)
	switch parent := c.Request.Meta().Object("x-codex-turn-metadata").Text("forked_from_thread_id"); {
	case c.Builtin != nil && c.Builtin.Client == hook.Codex:
		return codexAncestors(codex, codexParent(c.Builtin.Transcript))
	case c.Builtin != nil && c.Builtin.Transcript != "":
		return claudeAncestors(filepath.Dir(c.Builtin.Transcript), filepath.Base(c.Builtin.Transcript))
	case c.isClaudeCode() && sessionID().MatchString(claudeSession()):
		return claudeAncestors(filepath.Join(claudeFolder(), "projects"), "*/"+claudeSession()+".jsonl")
	case parent != "" && c.Request.Caller.Stdio:
		return codexAncestors(codex, parent)
	case parent != "":
		return []string{parent}
	}
	return nil
}

var (
	sessionID  = lazyregexp.New(`^[\w-]{1,100}$`)
	codexFork  = lazyregexp.New(`"forked_from_id":"([\w-]+)"`)
	claudeFork = lazyregexp.New(`"(?:requestSessionId|forkedFrom":\{"sessionId)":"([\w-]+)"`)
)

// codexParent reads the head of a transcript.
func codexParent(transcript string) string {
	f, err := os.Open(transcript)
	if err != nil {
		return ""
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 4096))
	if match := codexFork().FindSubmatch(head); match != nil {
		return string(match[1])
	}
	return ""
}

func codexAncestors(folder, id string) (ids []string) {
	for sessionID().MatchString(id) && !slices.Contains(ids, id) {
		ids = append(ids, id)
		file := cmp.Or(firstMatch(folder, "sessions/*/*/*/*-"+id+".jsonl"), firstMatch(folder, "archived_sessions/*-"+id+".jsonl"))
		id = codexParent(file)
	}
	return ids
}

func firstMatch(folder, pattern string) string {
	if found, _ := fs.Glob(os.DirFS(folder), pattern); found != nil {
		return filepath.Join(folder, found[0])
	}
	return ""
}

// claudeForks has the ancestors that were found for each transcript.
var claudeForks sync.Map

// claudeAncestors gives Claude Code a moment to save its transcript, which it does apart from making calls.
func claudeAncestors(folder, pattern string) []string {
	if known, ok := claudeForks.Load(pattern); ok {
		return known.([]string)
	}
	if _, err := os.Stat(folder); err != nil {
		return nil
	}
	ids, saved := readClaudeForks(firstMatch(folder, pattern))
	for tries := 0; !saved && tries < 10; tries++ {
		time.Sleep(30 * time.Millisecond)
		ids, saved = readClaudeForks(firstMatch(folder, pattern))
	}
	if saved {
		claudeForks.Store(pattern, ids)
	}
	return ids
}

// readClaudeForks finds the sessions that the transcript's messages were copied from. saved says that it has one of the model's.
func readClaudeForks(transcript string) (ids []string, saved bool) {
	f, err := os.Open(transcript)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	const size, overlap = 1 << 20, 256
	buffer := make([]byte, size+overlap)
	for at := int64(0); err == nil; at += size {
		var n int
		n, err = f.ReadAt(buffer, at)
		saved = saved || bytes.Contains(buffer[:n], []byte(`"type":"assistant"`))
		for _, key := range []string{`"requestSessionId"`, `"forkedFrom"`} {
			for rest := buffer[:n]; ; rest = rest[len(key):] {
				i := bytes.Index(rest, []byte(key))
				if i < 0 {
					break
				}
				rest = rest[i:]
				if match := claudeFork().FindSubmatch(rest[:min(len(rest), overlap)]); match != nil && !slices.Contains(ids, string(match[1])) {
					ids = append(ids, string(match[1]))
				}
			}
		}
	}
	return ids, saved
}
