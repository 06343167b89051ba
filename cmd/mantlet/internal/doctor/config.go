package doctor

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/access"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/load"
	"github.com/mantlet-mcp/mantlet/cmd/mantlet/internal/plural"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/config/bundle"
	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/policy"
	"github.com/mantlet-mcp/mantlet/proxy"
)

// A ConfigReport is what [CheckConfig] found.
type ConfigReport struct {
	OK          bool     `json:"ok"`
	Error       string   `json:"error,omitempty"`
	Config      string   `json:"config,omitempty"`
	Revision    string   `json:"revision,omitempty"`
	Servers     []string `json:"servers"`
	PolicyFiles []string `json:"policy_files"`
	Warnings    []string `json:"warnings"`

	Managed *ManagedReport `json:"managed,omitempty"`
}

// CheckConfig loads the config and compiles its policy. It starts no server.
func CheckConfig(ctx context.Context, options proxy.Options) (r ConfigReport, _ *config.Config, _ error) {
	source := load.Source(options)
	snap, err := source.Take(ctx)
	if err != nil {
		return r, nil, err
	}
	r.describeBundles(source.Bundles())
	err = r.describe(snap)
	return r, snap.Config, err
}

// Summary names the config, and counts its servers and policy files.
func (r *ConfigReport) Summary() string {
	return fmt.Sprintf("%s: %s in this folder, %s", r.Config, plural.Count(len(r.Servers), "server"), plural.Count(len(r.PolicyFiles), "policy file"))
}

func (r *ConfigReport) describeBundles(bundles []bundle.Health) {
	for _, b := range bundles {
		if b.Failure != nil {
			r.Warnings = append(r.Warnings, fmt.Sprintf("bundle %s was not refreshed: %v\nhint: fix that before %s, when calls are refused", b.Name, b.Failure, b.Expires.Format(time.RFC3339)))
		}
		if !b.Dated {
			r.Warnings = append(r.Warnings, "bundle "+b.Name+" is signed with no date, so an older one could take its place\nhint: sign it with an `iat` claim (opa build --claims-file)")
		}
	}
}

func (r *ConfigReport) describe(snap *snapshot.Snapshot) error {
	r.Config, r.Revision = snap.Config.Path, snap.Revision
	for _, file := range snap.Files {
		r.PolicyFiles = append(r.PolicyFiles, file.Path)
	}
	if len(snap.Config.Policy) > 0 && !slices.ContainsFunc(snap.Files, func(f policy.File) bool { return f.Bundle == "" }) {
		r.Warnings = append(r.Warnings, "the folders under policy hold no policy file\nhint: a policy's name ends in .rego")
	}
	if snap.Config.Observe {
		r.Warnings = append(r.Warnings, access.ObserveWarning)
	}
	// Only `serve` needs the key, and this may be another machine.
	if _, err := snap.Config.Auth.LoginKeys(os.LookupEnv); err != nil {
		r.Warnings = append(r.Warnings, "`mantlet serve` would not start here: "+err.Error())
	}
	servers, err := load.Servers(snap.Config)
	if err == nil && len(servers) == 0 {
		r.Warnings = append(r.Warnings, load.NoServers)
	}
	r.describeManaged(snap, servers)
	for _, s := range servers {
		r.Servers = append(r.Servers, s.Name)
		if _, err := s.Expand(os.LookupEnv); err != nil {
			r.Warnings = append(r.Warnings, err.Error())
		}
		if len(s.Allow)+len(s.Ask)+len(s.Resources)+len(s.Prompts) == 0 && !snap.Config.Observe {
			r.Warnings = append(r.Warnings, "server "+s.Name+" has nothing listed, so a client sees none of it\nhint: see `mantlet tools`, then `mantlet allow "+s.Name+" TOOL`")
		}
		r.describePrefixed(s.Server)
	}
	return err
}

// describePrefixed finds names that were copied from a client. Under deny, one would stop nothing.
func (r *ConfigReport) describePrefixed(s *config.Server) {
	for _, name := range slices.Concat(s.Allow, s.Ask, s.Deny) {
		if before, own, found := strings.Cut(name, s.Name+"__"); found && own != "" && (before == "" || strings.HasSuffix(before, "__")) {
			r.Warnings = append(r.Warnings, fmt.Sprintf("server %s lists %q, which is how a client names a tool\nhint: lists hold the server's own name, %q", s.Name, name, own))
		}
	}
}

func (c *checker) checkConfig(ctx context.Context) {
	report, loaded, err := CheckConfig(ctx, c.options)
	if err == nil {
		c.here, err = project.Find(".")
	}
	if err != nil {
		c.add(problem, "", err.Error()+"\nhint: fix the file, and see `mantlet check`")
		return
	}
	c.config, c.servers = loaded, c.here.Servers(loaded, project.Realpath)
	c.add(fine, "", report.Summary())
	for _, line := range report.Managed.Lines() {
		c.add(fine, "", line)
	}
	for _, text := range report.Warnings {
		// An unset variable is left to checkServers, which reports it as a problem.
		if !slices.ContainsFunc(c.servers, func(s project.Resolved) bool {
			_, err := s.Expand(os.LookupEnv)
			return err != nil && err.Error() == text
		}) {
			c.add(warning, "", text)
		}
	}
}
