package approval

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/policy"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// Bounds in bytes, and in edits of one call.
const (
	maxFile  = 1 << 20
	maxDiff  = 128 << 10
	maxEdits = 100
)

// rewriters are the filesystem server's tools, with the argument that goes into the file. Only
// for a known server is it sure what becomes of that: another's write_file may append.
var rewriters = map[string]string{"write_file": "content", "edit_file": "edits"}

// readers are that server's tools for reading a text.
var readers = []string{"read_text_file", "read_file"}

// A Rewrite is what a call would do to a file. The process that judged the call works it out, since a
// console may be on another machine. It is no part of the [Prompt], which an agent or a webhook may get to see.
type Rewrite struct {
	// Argument is the one that Diff stands for.
	Argument string `json:"argument"`
	// Diff has the hunks of a unified diff, with secrets masked. It is empty if Note says why there is none.
	Diff string `json:"diff,omitempty"`
	Note string `json:"note"`

	// compared says that Diff, even an empty one, is all that would change.
	compared bool
}

// holds reports whether c would still remove and add the lines that w shows. Those
// around them may differ, so that two edits of one file can wait together.
func (w *Rewrite) holds(ctx context.Context, c *guard.Call) bool {
	if w == nil || !w.compared {
		return true
	}
	now := rewriteBy(ctx, c, promptFor(c))
	return now != nil && now.compared && slices.Equal(w.changedLines(), now.changedLines())
}

func (w *Rewrite) changedLines() []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(w.Diff)), func(line string) bool { return line[0] != '-' && line[0] != '+' })
}

// A question is what the store keeps of one.
type question struct {
	*Prompt
	Rewrite *Rewrite `json:"rewrite,omitempty"`
}

// rewriteBy returns nil for a call that is not known to write a text into a file. It is for use inside a question to the World.
func rewriteBy(ctx context.Context, c *guard.Call, p *Prompt) *Rewrite {
	w := &Rewrite{Argument: rewriters[c.Input.Tool]}
	if c.Target.Server.Preset != "filesystem" || w.Argument == "" {
		return nil
	}
	if err := w.compare(ctx, c, wire.AsObject(wire.Raw(p.Arguments))); err != nil {
		w.Note = fmt.Sprintf("No diff can be shown: %v.", err)
	}
	return w
}

// compare makes the change in the masked text. Made in the real one, it could take away what marks a secret as such.
func (w *Rewrite) compare(ctx context.Context, c *guard.Call, maskedArgs wire.Object) error {
	text, exists, err := targetOf(ctx, c)
	if err != nil {
		return err
	}
	var cautions string
	if len(c.Input.Secrets) > 0 {
		// A placeholder has only a few bits of its secret's hash.
		cautions += " The call holds a secret, which may differ from the file's even where their masks are alike."
	}
	personal := c.Settings().Mask
	for _, tool := range readers {
		personal |= c.Target.Server.Tool(tool).Mask
	}
	c.SecretFiles.Sync(ctx)
	masker := c.View.Masker.WithPersonal(personal)
	before, after := masker.Text(masker.ScrubText(text)), maskedArgs.Text("content")
	if w.Argument == "edits" {
		if strings.Contains(text, "\r\n") {
			cautions += " The server also turns each CRLF line ending into LF."
		}
		if dollarPattern().Match(wire.Canonical(maskedArgs.Get("edits"))) {
			cautions += " Older versions of the server put other text in the place of $$, $&, $' and $`."
		}
		before = withLF(before)
		after, err = edited(before, withLF(text), maskedArgs, c.Request.Params.Object("arguments"))
		if err != nil {
			return err
		}
	}
	_, hunks, _ := strings.Cut(string(diff.Diff("old", []byte(before), "new", []byte(after))), "+++ new\n")
	switch {
	case len(after) > maxFile || len(hunks) > maxDiff:
		return fmt.Errorf("it would be longer than %d KB", maxDiff>>10)
	case !exists:
		w.Note = "The file is new."
	case hunks == "":
		w.Note = "No line would change, apart from what is masked."
	default:
		w.Note = "Compared with the file as it was when the call was made."
	}
	w.Diff, w.Note, w.compared = hunks, w.Note+cautions, true
	return nil
}

// dollarPattern matches what JavaScript's replace gives a meaning in a new text.
var dollarPattern = lazyregexp.New("\\$[$&'`]")

var errUnreadable = errors.New("the agent may not read that file")

// targetOf reads the one file that c writes, if its caller would be let read it.
func targetOf(ctx context.Context, c *guard.Call) (text string, exists bool, _ error) {
	// The others are only mentioned in its text.
	paths := slices.DeleteFunc(slices.Clone(c.Input.Paths), func(p policy.Path) bool { return p.Arg != "path" })
	switch {
	case len(paths) == 0 || slices.ContainsFunc(paths, func(p policy.Path) bool { return p.Canonical != paths[0].Canonical }):
		return "", false, errors.New("the call does not name exactly one file")
	case c.Target.Server.IsRemote():
		return "", false, errors.New("the file is on another machine")
	case paths[0].Kind == string(pathguard.Missing):
		return "", false, nil
	}
	reads := readsOf(c, paths)
	if reads == nil || slices.ContainsFunc(reads, func(in policy.Input) bool { return c.Refuses(ctx, in) }) {
		return "", true, errUnreadable
	}
	file := c.Rewrites(c)
	switch {
	// It might withhold the text, and is not to be sent a result that no call had.
	case slices.ContainsFunc(reads, func(in policy.Input) bool { return len(c.Target.Server.Tool(in.Tool).Inspect) > 0 }):
		return "", true, errors.New("an inspector decides what may be seen of that file")
	case file.Path == "":
		return "", true, errors.New("the target is no ordinary file")
	case file.Stamp.Size > maxFile:
		return "", true, fmt.Errorf("the file is larger than %d MB", maxFile>>20)
	}
	data, err := file.Stamp.Read(file.Path)
	if err != nil {
		return "", true, err
	} else if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return "", true, errors.New("the file is not UTF-8 text")
	}
	result := wire.Marshal(mcp.NewToolResultStructured(map[string]string{"content": string(data)}, string(data)))
	for _, in := range reads {
		in.Result = json.RawMessage(result)
		if ruling, err := c.JudgeResult(ctx, in); err != nil || ruling.Deny != nil || ruling.Replace != nil {
			return "", true, errUnreadable
		}
	}
	return string(data), true, nil
}

// readsOf returns what policy would be told of a read of paths, by each tool that the lists have for that.
func readsOf(c *guard.Call, paths []policy.Path) (reads []policy.Input) {
	in := c.Input
	in.Args, in.Annotations = map[string]any{"path": in.Args["path"]}, map[string]any{"readOnlyHint": true}
	in.Secrets, in.Paths = nil, slices.Clone(paths)
	for i := range in.Paths {
		in.Paths[i].Access, in.Paths[i].MayAsk = string(pathguard.Read), false
	}
	for _, tool := range readers {
		if s := c.Target.Server; s.Admits(catalog.Tools, tool) {
			in.Tool, in.Labels, in.Settings.Standing = tool, s.Tool(tool).Labels, string(s.Access(catalog.Tools, tool))
			reads = append(reads, in)
		}
	}
	return reads
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// edited replaces the first occurrence of each edit's text, as the server does. It keeps
// the real text in step, to tell when a mask would put an edit in another place.
func edited(masked, text string, maskedArgs, args wire.Object) (string, error) {
	maskedEdits, edits := wire.Elements(maskedArgs.Get("edits")), wire.Elements(args.Get("edits"))
	if len(edits) > maxEdits || len(maskedEdits) != len(edits) {
		return "", fmt.Errorf("the call has more than %d edits", maxEdits)
	}
	texts := func(edit wire.Raw) sanitize.Change {
		o := wire.AsObject(edit)
		return sanitize.Change{Old: withLF(o.Text("oldText")), New: withLF(o.Text("newText"))}
	}
	for i := range edits {
		shown, sent := texts(maskedEdits[i]), texts(edits[i])
		switch found := strings.Count(masked, shown.Old); {
		case found == 0:
			return "", fmt.Errorf("the text that edit %d replaces is not in the file letter for letter", i+1)
		case masked != text && (found > 1 || strings.Count(text, sent.Old) > 1):
			return "", fmt.Errorf("the text that edit %d replaces occurs more than once, in a file with masked parts", i+1)
		}
		masked, text = strings.Replace(masked, shown.Old, shown.New, 1), strings.Replace(text, sent.Old, sent.New, 1)
	}
	return masked, nil
}
