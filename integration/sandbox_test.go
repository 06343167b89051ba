package integration

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/upstream/sandbox"
)

// needSandbox skips a test on a kernel that offers less than all that Linux can.
func needSandbox(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's sandbox")
	}
	if gaps := sandbox.Probe().Gaps(false); gaps != nil && os.Getenv("CI") == "true" {
		t.Fatal(gaps)
	} else if gaps != nil {
		t.Skip(gaps)
	}
}

func (c *client) peek(path string) string {
	c.t.Helper()
	return c.call("peek", `{"at":`+quote(path)+`}`).text("result", "content", "0", "text")
}

func TestPathRolesBringASandbox(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	h := newHome(t)
	outside, inside, notes := h.write("diary", secretText), h.write("work/.env", secretText), h.write("work/notes", "notes")
	must(t, os.Symlink("notes", filepath.Join(h.work, "link")))
	h.configure("", h.naiveEntry(pathRoles))
	c := h.run(modern)

	wantEqual(t, c.peek(notes), "notes")
	wantEqual(t, h.lastDecision().text("sandbox"), "landlock+mounts+nosymfollow write="+h.work+" network=on")
	wantEqual(t, wantOK(t, c.call("read", `{"path":"link"}`)).text("content", "0", "text"), "notes")
	wantContains(t, c.peek(outside), "permission denied")
	wantContains(t, c.peek(inside), "permission denied")
	wantContains(t, c.peek(h.write("work/new/id_rsa", secretText)), "permission denied")
	wantContains(t, c.peek(h.config), "permission denied")
	wantContains(t, c.peek(filepath.Join(h.state, "audit")), "permission denied")
	wantContains(t, c.call("home", `{}`), filepath.Join(h.dir, ".cache"))

	// Other settings are another sandbox, from the very next call.
	h.configure("", h.naiveEntry(pathRoles+", sandbox: {read: [diary], network: false}"))
	wantEqual(t, c.peek(outside), secretText)
	wantContains(t, h.lastDecision().text("sandbox"), " read="+outside+" network=off")
	h.configure("paths: {protect: [notes]}", h.naiveEntry(pathRoles+", sandbox: {read: [diary], network: false}"))
	wantContains(t, c.peek(notes), "permission denied")

	h.configure("", h.naiveEntry(pathRoles+", sandbox: {mode: off}"))
	wantEqual(t, c.peek(inside), secretText)
	wantOK(t, c.call("read", `{"path":"notes"}`))
	wantEqual(t, h.lastDecision().text("sandbox"), "off")
}

func TestSandboxFollowsAReplacedWorkspace(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	h := newHome(t)
	notes := h.write("project/notes", "old")
	h.configure("workspace: [project]", h.naiveEntry(pathRoles))
	c := h.run(legacy)
	wantEqual(t, c.peek(notes), "old")
	must(t, os.RemoveAll(filepath.Dir(notes)))
	wantEqual(t, c.peek(h.write("project/notes", "new")), "new")
	wantContains(t, c.peek(h.write("project/.env", secretText)), "permission denied")
}

// Whatever the kernel lacks, doctor names it, auto starts without it and required does not.
func TestDoctorAgreesWithTheKernel(t *testing.T) {
	t.Parallel()
	gaps := sandbox.Probe().Gaps(true)
	for _, mode := range []string{"auto", "required"} {
		h := newHome(t)
		h.configure("", h.naiveEntry(pathRoles+", sandbox: {mode: "+mode+"}"))
		output, status := h.mantlet("doctor")
		for _, gap := range gaps {
			wantContains(t, output, gap.Problem, gap.Fix)
		}
		starts := gaps == nil || mode == "auto"
		wantEqual(t, status == 0, starts)
		wantEqual(t, strings.Contains(output, "server files: sandbox "+mode+": "), starts)
	}
}
