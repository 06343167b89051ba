// Package sandbox has the kernel confine a local server, so that a file
// swapped for a link after Mantlet has looked at it leads nowhere.
//
// On Linux, Landlock keeps the server to the folders that it is granted. It
// cannot take a file out of such a folder, so a mount namespace does the rest:
// secrets cannot be opened, other protected files are read-only, and links in the
// workspace are not followed. The granted folders are watched, and what
// appears in them is covered before the next request is sent. A server with a
// list of hosts has a network namespace whose one way out is a gate in Mantlet.
//
// On macOS the same layout becomes a Seatbelt profile.
//
// Not covered: a protected file that a server makes of its own accord, or
// reads between its appearing and its being covered; a hard link to one; the
// names, modes and times of files outside; and a service that acts for the
// server, such as a Docker daemon. Other systems confine nothing.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/upstream/child"
)

// Policy is what one server is confined to. Its paths are absolute.
type Policy struct {
	// Required refuses to start the server if there is any Gap.
	Required bool
	// Paths are the places that calls may name, and what is protected in them.
	Paths pathguard.Settings
	// Read and Write are granted besides. One that is itself protected is opened, unless it is Mantlet's own.
	Read, Write []string
	// Temporary are the machine's temporary folders, which calls may name too. A home folder in one is left out.
	Temporary []string
	// Git are the folders of the repository of a git server. It would report or commit a covered
	// file as changed, so in them only Mantlet's own files and those of Paths.Protect are covered.
	Git []string
	// Ordinary, if set, reports whether a file with a secret's name holds none.
	Ordinary func(paths pathguard.Settings, file string) bool `json:"-"`
	// Cwd is the working folder, if the config names one. The server's code may be there.
	Cwd string
	// Canonical says that calls reach the server with their links resolved, so it need follow none.
	Canonical bool
	Network   bool
	// Hosts, if set, limits where a server with Network may connect to.
	Hosts *Hosts `json:",omitempty"`
	// Blocked, if set, is told of what Hosts refuses.
	Blocked func(Blocked) `json:"-"`
	// Installing marks a run of a launcher that does not start the server. Hosts also lets it reach its registry.
	Installing bool `json:"-"`
	// Starting, if set, ends a launcher's install run when it is done.
	Starting context.Context `json:"-"`
	// Name picks the private home, which lasts from one start to the next.
	Name string
	// Secrets are places that hold other users' credentials. The server does not start unless the kernel
	// keeps it from them, and from the environment and memory of other processes.
	Secrets []string
	// OnlySecrets leaves the server everything else, and its own home folder. Only Secrets and Network count.
	OnlySecrets bool
	// Log, if set, is for faults of Mantlet's own.
	Log *zerolog.Logger `json:"-"`
}

// A Gap is something that a Policy asks for and does not get.
type Gap struct{ Problem, Fix string }

func (g Gap) Error() string { return g.Problem + "\nhint: " + g.Fix }

// Unconfined is the Scope of a server on a kernel that offers nothing.
const Unconfined = "unconfined"

// SecretsHidden is the Scope of a server that is kept only from Policy.Secrets.
const SecretsHidden = "secrets-hidden"

// A Process is a server in its sandbox.
type Process struct {
	*child.Process
	// Scope says in one line what confines it, and to what.
	Scope string
	Gaps  []Gap
	// Rename is set if the sandbox has mounts, between which the server cannot rename. It does so
	// for the server, with clean absolute paths in the folders that the server may write.
	Rename func(from, to string) error

	sync func() error // nil if nothing is watched
}

// Start starts a server with as much of p as the kernel offers.
func Start(c child.Command, p Policy) (*Process, error) { return Probe().start(c, p) }

// Sync returns once every protected file that exists now is covered. After an
// error the server is no longer safe to use, and is being stopped.
func (p *Process) Sync() error {
	if p.sync == nil {
		return nil
	}
	return p.sync()
}

// isolated reports whether the server is to be kept from all that is not named, the machine's Unix sockets included.
func (p Policy) isolated() bool { return !p.Network || p.Hosts != nil && p.Hosts.Allow != nil }

func (o Offer) start(c child.Command, p Policy) (*Process, error) {
	p.Log = cmp.Or(p.Log, new(zerolog.Logger))
	gaps := o.Gaps(p.Network)
	if p.Hosts != nil {
		if gap := o.hostsGap(p.Hosts); gap != nil {
			gaps, p.Hosts = append(gaps, *gap), nil
		}
	}
	if p.Required && gaps != nil {
		return nil, refusal(gaps...)
	}
	if err := o.CheckSecrets(); p.Secrets != nil && err != nil {
		return nil, err
	}
	if p.OnlySecrets {
		return o.hideSecrets(c, p)
	}
	if o.Landlock == 0 && !o.Mounts && !o.Seatbelt {
		return startUnconfined(c, gaps...)
	}
	process, err := o.confine(c, p)
	if err != nil {
		return nil, err
	}
	process.Gaps = append(gaps, process.Gaps...)
	return process, nil
}

func startUnconfined(c child.Command, gaps ...Gap) (*Process, error) {
	process, err := child.Start(c)
	if err != nil {
		return nil, err
	}
	return &Process{Process: process, Scope: Unconfined, Gaps: gaps}, nil
}

var errSecretsExposed = errors.New("it is not started, since this system cannot keep it from the other principals' files in auth.secrets" +
	"\nhint: run Mantlet on Linux with Landlock or unprivileged user namespaces, or run the server elsewhere and give its `url`")

func refusal(gaps ...Gap) error {
	var problems, fixes []string
	for _, gap := range gaps {
		problems, fixes = append(problems, gap.Problem), append(fixes, gap.Fix)
	}
	return errors.New("its sandbox is required, and " + strings.Join(problems, "; and ") +
		"\nhint: " + strings.Join(fixes, "; ") + "; or accept less with `sandbox: {mode: auto}`")
}
