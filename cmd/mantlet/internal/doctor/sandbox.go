package doctor

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/upstream/sandbox"
)

func (c *checker) checkSandbox(ctx context.Context, s project.Resolved, start startLog) {
	switch {
	case s.URL != "":
		return
	case s.Sandbox.Mode == "off" && s.PresetIsUnconfined():
		c.add(fine, s.Name, "sandbox off: it runs unconfined, since the "+s.Preset+" server cannot work in one")
	case s.Sandbox.Mode == "off" && s.Remote == nil && s.DeclaresPaths() && !s.RunsGit():
		c.add(warning, s.Name, "it takes paths and its sandbox is off, so a link swapped in during a call can redirect a write\nhint: remove `mode: off` from its `sandbox`")
	case s.Sandbox.Mode == "off":
		c.add(fine, s.Name, "sandbox off: it runs unconfined")
	case start.scope != "" && start.gaps == nil:
		c.add(fine, s.Name, "sandbox "+s.Sandbox.Mode+": "+start.scope)
	}
	c.checkHosts(s)
	for _, gap := range start.gaps {
		c.add(warning, s.Name, "sandbox "+s.Sandbox.Mode+": "+start.scope+"\n"+gap)
	}
	if start.scope != "" && start.scope != sandbox.Unconfined {
		c.probeSandbox(ctx, s, start)
	}
	if len(s.Workspace) == 0 && (s.Sandbox.Mode != "off" || s.DeclaresPaths()) {
		c.add(warning, s.Name, "it has no workspace here, so it can reach none of your files\nhint: start in a project's folder, or set `workspace`")
	}
	for _, grant := range slices.Concat(s.Sandbox.Read, s.Sandbox.Write) {
		if _, err := os.Stat(c.here.Abs(c.config, grant)); err != nil {
			c.add(warning, s.Name, "a grant of its sandbox has no effect: "+err.Error()+"\nhint: create it before the server starts; a relative path starts at the config's folder")
		}
	}
}

// checkHosts leaves what the kernel lacks to the gaps of the server's start.
func (c *checker) checkHosts(s project.Resolved) {
	if suggestion := s.SuggestHosts(); suggestion != "" && c.config.Hosts.Allow == nil && c.Kernel.Network {
		c.add(fine, s.Name, "it can reach any host\nhint: to hold it to its service, add "+suggestion+" to it, with your own host if you run the service yourself")
	}
	if s.Sandbox.Mode != "off" || project.Hosts(c.config, s) == nil {
		return
	}
	hint := "give it `sandbox: {mode: auto}`"
	if s.RunsContainer() || s.Remote != nil {
		hint = "no sandbox can hold this server; limit its network where it runs"
	} else if s.PresetIsUnconfined() {
		hint += ", if it can do without your home folder and programs; or else limit its network from outside"
	}
	c.add(warning, s.Name, "`hosts` binds only the URLs in its calls: with no sandbox, its own connections reach any host\nhint: "+hint)
}

// checkSecrets foresees a refusal that only `mantlet serve` meets, since doctor starts servers for no principal.
func (c *checker) checkSecrets(s project.Resolved) {
	if err := c.Kernel.CheckSecrets(); err != nil && c.here.SharedSandbox(c.config, s, nil) != nil {
		c.add(problem, s.Name, "under `mantlet serve`, "+err.Error())
	}
}

// probeSandbox checks that a process in the sandbox is really stopped.
func (c *checker) probeSandbox(ctx context.Context, s project.Resolved, start startLog) {
	stateDir := project.Realpath(c.options.StateDir)
	attempts, err := runProbe(ctx, *c.here.Sandbox(c.config, s, "", stateDir), stateDir)
	if err != nil {
		c.add(warning, s.Name, "its sandbox could not be probed: "+err.Error()+"\nhint: see that the temporary and cache folders can be written, and run this again")
		return
	}
	var stopped, passed []string
	for _, a := range attempts {
		if a.passed {
			passed = append(passed, a.what)
		} else {
			stopped = append(stopped, a.what)
		}
	}
	if stopped != nil {
		c.add(fine, s.Name, "a probe in its sandbox could not "+strings.Join(stopped, ", "))
	}
	switch text := "a probe in its sandbox could " + strings.Join(passed, ", ") + "\nhint: "; {
	case passed != nil && start.gaps != nil:
		c.add(warning, s.Name, text+"fix what the kernel lacks, as said above")
	case passed != nil:
		c.add(problem, s.Name, text+"do not rely on the sandbox on this machine, and report this as a bug in Mantlet")
	}
}
