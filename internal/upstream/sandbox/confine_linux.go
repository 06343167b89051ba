package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/upstream/child"
	"github.com/mantlet-mcp/mantlet/internal/upstream/launcher"
)

// confine starts a server with what o has, which is not nothing.
func (o Offer) confine(c child.Command, p Policy) (_ *Process, err error) {
	listed := p.Hosts != nil && p.Hosts.Allow != nil
	if listed && p.Installing {
		c.Env = launcherSettings(c.Env)
	}
	idle, _ := launcher.Idle(c.Path, c.Args)
	installs := idle != nil && listed && !p.Installing
	l, dirs, server, err := prepare(c, p, p.Network && !installs)
	if err != nil {
		return nil, err
	}
	if installs {
		o.install(c, idle, p, server, dirs)
	} else if listed && p.Installing {
		p.Hosts = p.Hosts.withRegistries(server, dirs.home())
	}
	nameFolder := ""
	if p.Hosts != nil {
		nameFolder, err = dirs.path, dirs.prepareGate(&server, p.Hosts)
		// A mounted file is not in its folder, as Landlock sees it.
		for name := range nameFiles {
			l.grant(dirs.path+"/"+name, false, 0)
		}
	}
	if err != nil {
		dirs.leave()
		return nil, failed(err)
	}
	// The kernel will not follow a link in the workspace, even to the program.
	if named := filepath.Join(realpath(filepath.Dir(server.Path)), filepath.Base(server.Path)); withinAny(l.installs, named) {
		server.Path = named
	} else if withinAny(l.work, named) || withinAny(l.work, filepath.Clean(server.Path)) {
		server.Path = realpath(named)
	}

	e, err := o.startEntry(l, p, nameFolder)
	if err != nil {
		dirs.leave()
		return nil, failed(err)
	}
	defer e.control.Close()
	defer e.gate.Close()
	process := &Process{Process: e.process, Scope: o.scope(l, p)}
	leave := dirs.leave
	if o.Mounts {
		w := newWatcher(l, newMountClient(e.mounter), dirs)
		w.secrets.paths, w.log = p.Secrets, p.Log
		if p.Hosts != nil {
			w.secrets.paths = slices.Concat(p.Secrets, nameServices)
		}
		leave = func() { w.close(); dirs.leave() }
		process.Rename = l.rename
		err = process.cover(w, p, dirs)
	} else {
		e.mounter.Close()
	}
	if err == nil && p.Hosts != nil {
		err = process.Sync() // hides the name services
	}
	if err == nil {
		err = e.become(server)
	}
	closeGate := func() {}
	if err == nil && p.Hosts != nil {
		closeGate, err = startGate(e.gate, p)
	}
	if err := e.attend(err, func() { closeGate(); leave() }); err != nil {
		return nil, err
	}
	return process, nil
}

// cover makes the mounts, and keeps them up from then on.
func (p *Process) cover(w *watcher, policy Policy, dirs serverDirs) error {
	for _, o := range append([]order{{Action: keepBlanks, Path: dirs.blanks()}}, w.layout.mounts(policy.Canonical, dirs.home())...) {
		if err := w.mounts.do(o.Action, o.Path); err != nil {
			return failed(err)
		}
	}
	if err := w.survey(); err != nil {
		return failed(err)
	}
	switch {
	case w.unseen != nil && policy.Required:
		return refusal(errUnwatched)
	case w.unseen != nil:
		p.Scope, p.Gaps = p.Scope+" watch=partial", []Gap{errUnwatched}
	}
	// A sandbox that can no longer be what its scope says ends, and the next one says less.
	w.strict = w.unseen == nil
	p.sync = func() error {
		if err := w.sync(); err != nil {
			go p.Stop()
			return fmt.Errorf("its sandbox could not be kept up: %w", err)
		}
		return nil
	}
	for _, events := range w.eventQueues() {
		go func() {
			_ = w.run(events)
			p.Stop()
		}()
	}
	return nil
}

func (o Offer) scope(l *layout, p Policy) string {
	var means []string
	if o.Landlock > 0 {
		means = append(means, "landlock")
	}
	if o.Mounts {
		means = append(means, "mounts")
	}
	if o.Mounts && p.Canonical {
		means = append(means, "nosymfollow")
	}
	scope := strings.Join(means, "+")
	if o.Landlock > 0 {
		scope += " write=" + l.scope(true)
	}
	if read := l.scope(false); o.Landlock > 0 && read != "" {
		scope += " read=" + read
	}
	switch {
	case p.Hosts != nil:
		return scope + " network=hosts"
	case !p.Network && o.Network:
		return scope + " network=off"
	case !p.Network && o.Landlock >= abiTCP:
		return scope + " network=partial"
	}
	return scope + " network=on"
}
