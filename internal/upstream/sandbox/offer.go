package sandbox

import "fmt"

// An Offer is what this kernel lets this user confine a server with.
type Offer struct {
	// Landlock is the version of its ABI, or 0.
	Landlock int `json:"landlock_abi"`
	// Mounts and Network say whether a server can have those namespaces.
	Mounts  bool `json:"mount_namespace"`
	Network bool `json:"network_namespace"`
	// Seatbelt says that macOS has enforced a probe's profile.
	Seatbelt bool `json:"seatbelt,omitempty"`

	noLandlock, noMounts, noNetwork, noSeatbelt string // what the kernel answered
	system                                      string // set on any but Linux
	privileged                                  bool   // the namespaces need no user namespace
}

// The versions of Landlock's ABI that brought something used here; see landlock(7).
const (
	abiRefer    = 2
	abiTruncate = 3
	abiTCP      = 4
	abiScopes   = 6
	abiUnix     = 9
	abiUDP      = 10
)

// Gaps returns what a server would lack. network is whether it may use the network.
func (o Offer) Gaps(network bool) (gaps []Gap) {
	if o.Seatbelt {
		return nil
	}
	if o.noSeatbelt != "" {
		return []Gap{seatbeltGap(o.noSeatbelt)}
	}
	if o.system != "" {
		problem := "Mantlet has no sandbox on " + o.system + ": servers run unconfined"
		if !network {
			problem += ", and `network: false` cuts nothing"
		}
		return []Gap{{problem, "run Mantlet on Linux, or start the server in a container"}}
	}
	switch {
	case o.Landlock == 0:
		gaps = append(gaps, Gap{"there is no Landlock (" + o.noLandlock + "), so a server can reach files outside its workspace",
			"use Linux 6.2 or later, with landlock in the lsm= boot option and allowed by any container's seccomp profile"})
	case o.Landlock < abiTruncate:
		problem := fmt.Sprintf("Landlock ABI %d does not stop a server from emptying a file outside its workspace", o.Landlock)
		if o.Landlock < abiRefer {
			problem += ", and fails every move between folders"
		}
		gaps = append(gaps, Gap{problem, "use Linux 6.2 or later"})
	}
	if !o.Mounts {
		gaps = append(gaps, Gap{"there is no mount namespace (" + o.noMounts + "), so a server can reach protected files inside its workspace",
			"use Linux 5.12 or later and allow unprivileged user namespaces: see the sysctls user.max_user_namespaces, " +
				"kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns, and any container's seccomp profile"})
	}
	if !network && !o.Network {
		cuts := "nothing"
		if o.Landlock >= abiUDP {
			cuts = "only TCP and UDP"
		} else if o.Landlock >= abiTCP {
			cuts = "only TCP"
		}
		gaps = append(gaps, Gap{"there is no network namespace (" + o.noNetwork + "), so `network: false` cuts " + cuts,
			"allow user namespaces, and see the sysctl user.max_net_namespaces"})
	}
	return gaps
}

// Means says what each thing on offer does for a server.
func (o Offer) Means() (means []string) {
	if o.Seatbelt {
		return []string{"Seatbelt keeps a server from writing outside its grants, and from protected files; a probe has shown that it works here"}
	}
	if o.Landlock > 0 {
		text := fmt.Sprintf("Landlock ABI %d keeps a server to the files that it is granted", o.Landlock)
		if o.Landlock >= abiScopes {
			text += ", and from signalling other processes"
		}
		means = append(means, text)
	}
	if o.Mounts {
		means = append(means, "a mount namespace covers protected files in the workspace, and stops links there from being followed")
	}
	switch {
	case o.Network && o.Landlock >= abiUnix:
		means = append(means, "a network namespace cuts the network for `network: false`, and Landlock the machine's Unix sockets")
	case o.Network:
		means = append(means, "a network namespace cuts the network for `network: false`, though not Unix sockets that have a path")
	}
	return means
}

func seatbeltGap(why string) Gap {
	return Gap{"Seatbelt does not work here (" + why + "), so a server runs unconfined",
		"start Mantlet outside any other sandbox, since they do not nest; if it is in none, report this as a bug in Mantlet"}
}

// CheckSecrets returns the error that [Start] gives on this kernel for a Policy that has Secrets.
// Mounts are not enough: /proc/PID/root leads around them, as /proc/PID/environ leads to another
// server's keys. A Landlock domain closes both, and so does a user namespace.
func (o Offer) CheckSecrets() error {
	if o.Landlock > 0 || o.Mounts && !o.privileged {
		return nil
	}
	return errSecretsExposed
}
