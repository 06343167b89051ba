package path_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/args"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/guard/path"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

var files = guardtest.Table{
	Config: guardtest.Config(`allow: ["*"], tools: {show: {roles: {name: read_path}}, put: {roles: {name: write_path}}}`),
	Tools:  []string{"show", "put", "read_file"},
	Guards: func(*guardtest.Rig) []guard.Guard { return []guard.Guard{args.Guard{}, &path.Guard{}} },
}

var wantChanged = guardtest.Want{Rule: "path.changed", Reason: "README.md", Remedy: "can be made again"}

// pointAt puts a link in the place of name. Both start at the workspace.
func pointAt(r *guardtest.Rig, name, target string) {
	link := filepath.Join(r.Workspace, "link.new")
	if err := os.Symlink(filepath.Join(r.Workspace, target), link); err != nil {
		r.T.Skip(err)
	}
	if err := os.Rename(link, filepath.Join(r.Workspace, name)); err != nil {
		r.T.Fatal(err)
	}
}

func TestPathsAreJudgedByWhereTheyLead(t *testing.T) {
	type want = guardtest.Want
	read := func(r *guardtest.Rig) { r.Call("show", `{"name":"$WORK/README.md"}`).Passed() }
	files.Run(t, []guardtest.Case{
		{Name: "a read", Tool: "show", Arguments: `{"name":"README.md"}`},
		{Name: "a new file", Tool: "put", Arguments: `{"name":"$WORK/new.txt"}`},
		{Name: "a write after a read", Before: read, Tool: "put", Arguments: `{"name":"$WORK/README.md"}`},
		{Name: "outside", Tool: "show", Arguments: `{"name":"$HOME/notes.txt"}`, Want: want{Rule: "path.outside", Reason: "notes.txt", Remedy: "paths.read"}},
		{Name: "a telling name", Tool: "read_file", Arguments: `{"path":"$HOME/notes.txt"}`, Want: want{Rule: "path.outside", Reason: "notes.txt", Remedy: "plain"}},
		{Name: "protected", Tool: "put", Arguments: `{"name":"$WORK/.mcp.json"}`, Want: want{Rule: "path.protected", Reason: ".mcp.json", Remedy: "paths.except"}},
		{
			Name: "a link out", Before: func(r *guardtest.Rig) { pointAt(r, "a", "../home/notes.txt") },
			Tool: "show", Arguments: `{"name":"$WORK/a"}`, Want: want{Rule: "path.outside", Reason: "notes.txt"},
		},
		{
			Name: "stale", Before: func(r *guardtest.Rig) { read(r); r.Write("README.md", "somebody else's work") },
			Tool: "put", Arguments: `{"name":"$WORK/README.md"}`, Want: want{Rule: "path.stale", Reason: "README.md", Remedy: "again"},
		},
		{
			Name: "replaced during the call", Tool: "show", Arguments: `{"name":"$WORK/README.md"}`, Want: wantChanged,
			Before: func(r *guardtest.Rig) {
				r.Server("s").Answer = func(*wire.Request) (wire.Reply, error) {
					pointAt(r, "README.md", "../home/notes.txt")
					return guardtest.Text("outside the workspace"), nil
				}
			},
		},
	})
}

func TestTheServerIsGivenThePlaceThatWasJudged(t *testing.T) {
	r := files.With(t)
	pointAt(r, "a", "README.md")
	r.Call("show", `{"name":"a"}`).Passed()
	if got := r.Server("s").Calls()[0].Params.Object("arguments").Text("name"); got != filepath.Join(r.Workspace, "README.md") {
		t.Errorf("the server was given %q", got)
	}
}

func TestAParkedCallsCheckLastsAsLongAsTheCall(t *testing.T) {
	for name, ended := range map[string]bool{"parked": false, "ended": true} {
		t.Run(name, func(t *testing.T) {
			r := files.With(t)
			r.Write("other.md", "another file")
			s := r.Server("s")
			s.Reply(s.Park())
			first := r.Call("show", `{"name":"$WORK/README.md"}`).Passed()
			// The next round finds nothing wrong with this by itself, but the server has had the name since the first.
			pointAt(r, "README.md", "other.md")
			s.Answer = nil
			if ended {
				first.Reply.Parked.Abandon()
				r.Run(guard.FromAgent, first.NextRound(`{}`)).Passed()
			} else {
				r.Run(guard.FromAgent, first.NextRound(`{}`)).Refused(wantChanged)
			}
		})
	}
}
