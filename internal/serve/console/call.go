package console

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// A card shows this much of a diff, until it is asked for the whole.
const (
	diffLines = 60
	diffChars = 6000
)

type call struct {
	ID      string    `json:"id"`
	Shown   string    `json:"shown"`
	Expires time.Time `json:"expires"`
	// Decisions is empty while the client's form is asking.
	Decisions []string          `json:"decisions"`
	Prompt    *approval.View    `json:"prompt"`
	Rewrite   *approval.Rewrite `json:"rewrite,omitempty"`
	// Own says that it is the approver's, and only another can allow it.
	Own bool `json:"own,omitempty"`

	principal string
}

// shownTo leaves the approver only the decisions that are theirs to make.
func (c call) shownTo(a Approver) call {
	if len(c.Decisions) > 0 && !a.mayAllow(c.principal) {
		c.Decisions, c.Own = []string{approval.Deny}, true
	}
	return c
}

// callOf lets a diff take the place of its argument, unless the whole is wanted.
func callOf(c *approval.Call, whole bool) call {
	out := call{ID: c.ID, Shown: seal(c.Question()...), Expires: c.Expires, principal: c.Principal}
	if !c.InForm() {
		out.Decisions = c.Decisions()
	}
	prompt, cut := c.Prompt, false
	if w := c.Rewrite; w != nil {
		diff := w.Diff
		if !whole && diff != "" {
			prompt.Arguments = json.RawMessage(wire.AsObject(wire.Raw(prompt.Arguments)).Without(w.Argument).Raw())
			diff = startOf(diff)
			cut = diff != w.Diff
		}
		out.Rewrite = &approval.Rewrite{Argument: w.Argument, Diff: printableDiff(diff), Note: sanitize.Printable(w.Note)}
		// An escape could pass for the file's own text, and a line break for a part of a comment.
		if out.Rewrite.Diff != diff {
			out.Rewrite.Note += " It has invisible characters or line breaks, which are shown as escapes."
		}
	}
	out.Prompt = prompt.View(whole)
	out.Prompt.Shortened = out.Prompt.Shortened || cut
	return out
}

// startOf says what it leaves out, in a line that starts as a diff's own remarks do.
func startOf(diff string) string {
	lines := strings.SplitAfterN(diff, "\n", diffLines+1)
	start := fmt.Sprintf("%.*s", diffChars, strings.Join(lines[:min(len(lines), diffLines)], ""))
	if start == diff {
		return diff
	}
	return fmt.Sprintf("%s\n\\ The rest is not shown (lines: %d)\n", strings.TrimSuffix(start, "\n"), strings.Count(diff[len(start):], "\n"))
}

// printableDiff keeps tabs, which a change may be about. A carriage return is spelt out for the same reason.
func printableDiff(diff string) string {
	var out strings.Builder
	for diff != "" {
		end := strings.IndexAny(diff, "\t\n")
		if end < 0 {
			return out.String() + sanitize.Printable(diff)
		}
		out.WriteString(sanitize.Printable(diff[:end]) + diff[end:end+1])
		diff = diff[end+1:]
	}
	return out.String()
}
