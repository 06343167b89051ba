package path

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/hook"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/upstream/sandbox"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// openPlaces returns a test for the places outside the workspace that are writable with no setting.
// The principals of a team's endpoint have none, since they would meet there.
func openPlaces(c *guard.Call) func(path string) bool {
	here := c.Project
	added := sync.OnceValue(func() []string { return here.AddedFolders(c.Target.Server.Workspace) })
	scratch := sync.OnceValue(func() func(string) bool {
		if c.Builtin != nil {
			return c.Builtin.Scratch(here.Home, os.Getenv)
		}
		return hook.Scratch(here.Home, os.Getenv)
	})
	return func(path string) bool {
		// What paths.read names in a temporary folder stays read-only.
		isScratch := scratch()(path) && localContextOf(c).rules.Zone(path) != pathguard.ZoneRead
		return c.Request.Caller.Principal == catalog.Local &&
			(isScratch || slices.ContainsFunc(added(), func(folder string) bool { return pathguard.IsBelow(folder, path) }))
	}
}

// findAccess says in s whether a path outside the config's folders is open, or can be asked about.
// It is for use inside a question to the World.
func (r resolver) findAccess(ctx context.Context, s *stat, apparent string, op pathguard.Op) error {
	looks, is := r.rules.ApparentZone(apparent, s.Resolution), r.rules.Zone(s.Canonical)
	if looks == pathguard.ZoneWorkspace && apparent == s.Canonical && op == pathguard.Write && editorSettings().MatchString(filepath.ToSlash(apparent)) {
		around := filepath.Dir(filepath.Dir(apparent))
		s.MayAsk = r.rules.Protected(apparent).Class == "ide" && r.rules.Protected(around).Class == "" && s.Stamp.Names <= 1 && canAsk(r.call)
	}
	// A link out of the workspace poses as a file in it.
	if looks == pathguard.ZoneWorkspace || looks == pathguard.ZoneWrite || s.Problem != "" {
		return nil
	}
	opened := r.check.Opened
	posesAsOpen := opened(apparent) || opened(filepath.Join(pathguard.Resolve(filepath.Dir(apparent)).Canonical, filepath.Base(apparent)))
	if posesAsOpen {
		s.Opened = is == pathguard.ZoneWorkspace || opened(s.Canonical)
		return nil
	}
	s.Readable = r.check.ReadsAnywhere
	if op == pathguard.Make && s.Stamp.Kind == pathguard.Missing && isPlaceForWorktree(r.call, s.Canonical) {
		s.Opened = true
		return nil
	}
	// Nothing has looked for a file's other names there, nor at what a folder holds.
	kind := s.Stamp.Kind
	isPlain := kind == pathguard.Missing || kind == pathguard.File && s.Stamp.Names <= 1 || kind == pathguard.Folder && op == pathguard.Make
	if looks != pathguard.ZoneOutside || is != pathguard.ZoneOutside || !op.Writes() || op == pathguard.Use || !isPlain || !canAsk(r.call) {
		return nil
	}
	approver, err := r.call.Store.Waived(ctx, folderWaiver(r.call, s.Canonical))
	s.Opened, s.MayAsk = approver != "" && op != pathguard.Entry, approver == "" || op == pathguard.Entry
	return err
}

// editorSettings are edited in ordinary work, but can name programs that the editor runs, or switch off its agent's questions.
var editorSettings = lazyregexp.New(`/\.vscode/(settings|extensions|launch)\.json$`)

// hasOpenShell reports whether the agent may run any command through c's server. To keep its
// file tools from an unprotected file would then protect nothing, so they read what the hook lets a client read.
func hasOpenShell(c *guard.Call) bool {
	s := c.Target.Server
	return s.Preset == "desktop-commander" && s.Sandbox.Mode == "off" && s.Standing("start_process") == config.Allowed && c.Request.Caller.Principal == catalog.Local
}

// isPlaceForWorktree reports whether c would make a worktree beside the project, where they usually go.
// Not so in the home folder or under a hidden name, where a new folder such as ~/bin can decide what runs.
func isPlaceForWorktree(c *guard.Call, path string) bool {
	parent, s := filepath.Dir(path), c.Target.Server
	return c.Builtin == nil && c.Request.Caller.Principal == catalog.Local && s.RunsGit() && c.Target.Name == "git_worktree" &&
		parent == filepath.Dir(c.Project.Dir) && slices.Contains(s.Workspace, c.Project.Dir) &&
		parent != c.Project.Home && parent != filepath.Dir(parent) && filepath.Base(path)[0] != '.'
}

// canAsk reports whether the person at this machine can be asked, and whether the server could make the write after a yes.
func canAsk(c *guard.Call) bool {
	if c.Builtin != nil || c.Request.Caller.Principal != catalog.Local {
		return c.Builtin != nil && c.Builtin.CanAsk()
	}
	s, via := c.Target.Server, c.View.Config.Approval.Via
	_, showsForms := c.Request.Caller.Supports(mcp.MethodElicitationCreate, wire.Empty)
	return via != "none" && (showsForms || via == "terminal") && !isConfined(c) && s.Preset != "filesystem"
}

func isConfined(c *guard.Call) bool {
	s := c.Target.Server
	return c.Builtin == nil && s.Sandbox.Mode != "off" && s.Connection(c.Request.Caller.Principal).SandboxScope() != sandbox.Unconfined
}

// folderWaiver is what a person gives who opens the folder of path for the conversation.
func folderWaiver(c *guard.Call, path string) state.Waiver {
	return c.Waiver("writing in " + filepath.Dir(path))
}

// offerWaiver lets a person who is asked about writes outside the workspace answer for their folders.
func offerWaiver(c *guard.Call) {
	var waivers []state.Waiver
	for _, p := range c.Input.Paths {
		if p.MayAsk && p.Reaches == nil {
			waivers = append(waivers, folderWaiver(c, p.Canonical))
		}
	}
	c.OfferWaivers(waivers)
}
