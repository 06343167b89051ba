// Package launcher knows how npx, uvx and docker run name what they run. It learns the
// exact version, installs it, and gives the command line that starts just that, also offline.
//
// It asks only the launcher's own programs, so the user's registries, proxies and logins apply.
// Not covered: the versions of a package's dependencies.
package launcher

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// The kinds of thing that a launcher runs.
const (
	NPM   = "npm"
	PyPI  = "pypi"
	Image = "image"
)

// A Lock is the one version that a command line is held to.
type Lock struct {
	// Spec is the package or image as the command line names it.
	Spec string `json:"spec"`
	// Version is a digest for an image.
	Version   string `json:"version"`
	Integrity string `json:"integrity,omitempty"`
}

var (
	exactVersion = lazyregexp.New(`^(\d[\w.!+-]*|sha256:[0-9a-f]{64})$`)
	archive      = lazyregexp.New(`\.(tgz|tar|tar\.gz|whl|zip)$`)
)

// Valid reports whether the version is one, and not a tag, an address or an option.
func (l Lock) Valid() bool { return l.Spec != "" && exactVersion().MatchString(l.Version) }

// A Run runs a command line where the server would run, with stdin as its input, and returns its output.
type Run func(ctx context.Context, line []string, stdin string) (string, error)

var errRepublished = errors.New("it was published again with other content")

// lookupLimit bounds what a registry that does not answer adds to a start.
const lookupLimit = 20 * time.Second

// A Command is a command line that has a launcher run a package or an image.
type Command struct {
	Kind, Spec string
	// Name is Spec without its version.
	Name string
	// Exact says that Spec names one version.
	Exact bool

	tool    *tool
	line    []string
	program int      // where in line the launcher is
	first   int      // where its options start
	at      int      // where Spec is
	flagged bool     // Spec is the value of an option, and another word names the program
	options []string // the launcher's other options
	routes  []string // those that say where packages come from
}

// A tool is what differs between launchers. Its patterns match an option's name.
type tool struct {
	kind string
	// switches take no value. naming takes the package. Each of routes and valued takes a value.
	switches, naming, routes, valued func() *regexp.Regexp
	// unlockable options take a value too. from is one of naming, and idle has the package installed and nothing of it run.
	unlockable, idle []string
	from             string
	// spec has a name and what follows it as its groups, and exact matches the latter.
	spec, exact func() *regexp.Regexp

	resolve func(ctx context.Context, c *Command, run Run, spec string, newest bool) (Lock, error)
	install func(ctx context.Context, c *Command, run Run, l Lock, offline bool) (folder string, err error)
	// locked returns what takes the place of Spec, and the options that keep a start off the network.
	locked func(c *Command, l Lock) (spec string, options []string)
}

func (t *tool) takesValue(option string) bool {
	return t.naming().MatchString(option) || t.routes().MatchString(option) || t.valued().MatchString(option)
}

var tools = map[string]*tool{"npx": &npx, "uvx": &uvx, "docker": &docker, "podman": &docker}

func programName(command string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(command, `\`, "/")))
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

// Parse returns nil for a command line with no launcher. An error says why one with a launcher cannot be locked.
func Parse(command string, args []string) (*Command, error) {
	c := &Command{line: append([]string{command}, args...)}
	if programName(command) == "cmd" && len(args) > 1 && strings.EqualFold(args[0], "/c") {
		c.program = 2
	}
	c.tool, c.first = tools[programName(c.line[c.program])], c.program+1
	if c.tool == &docker {
		c.first = slices.Index(c.line, "run") + 1
	}
	if c.tool == nil || c.first == 0 || c.tool == &docker && slices.ContainsFunc(c.line[:c.first], isOtherDockerCommand) {
		return nil, nil
	}
	if err := c.findSpec(); err != nil {
		return nil, err
	}
	parts := c.tool.spec().FindStringSubmatch(c.Spec)
	if parts == nil || archive().MatchString(c.Spec) {
		return nil, errors.New("it runs an address or a file, and no package of a registry")
	}
	c.Kind, c.Name, c.Exact = c.tool.kind, parts[1], c.tool.exact().MatchString(parts[2])
	return c, nil
}

// findSpec gives up at an option that it does not know, since a wrong guess would install another package.
func (c *Command) findSpec() error {
	t := c.tool
	for i := c.first; i < len(c.line); i++ {
		if word := c.line[i]; word == "--" {
			continue
		} else if !strings.HasPrefix(word, "-") {
			if !c.flagged {
				c.Spec, c.at = word, i
			}
			return nil
		}
		start := i
		name, value, joined := strings.Cut(c.line[i], "=")
		switch takesValue := t.takesValue(name); {
		case t.switches().MatchString(name), joined && takesValue:
		case takesValue && i+1 < len(c.line):
			i++
			value = c.line[i]
		default:
			return fmt.Errorf("the launcher's option %.40s is not one that Mantlet can lock a version with", name)
		}
		switch {
		case t.naming().MatchString(name) && c.flagged:
			return errors.New("it names several packages")
		case t.naming().MatchString(name):
			c.Spec, c.at, c.flagged = value, i, true
			continue
		case t.routes().MatchString(name):
			c.routes = append(c.routes, c.line[start:i+1]...)
		}
		c.options = append(c.options, c.line[start:i+1]...)
	}
	return errors.New("it names no program")
}

// Line returns the command line that starts just l. Once l is installed, it needs no network.
func (c *Command) Line(l Lock) []string {
	spec, options := c.tool.locked(c, l)
	line := slices.Clone(c.line)
	line[c.at] = strings.TrimSuffix(line[c.at], c.Spec) + spec
	if c.Kind == Image {
		// Of two --pull, the later counts.
		return slices.Insert(line, c.at, options...)
	}
	options = slices.DeleteFunc(options, func(option string) bool { return slices.Contains(c.options, option) })
	return slices.Insert(line, c.first, options...)
}

// Resolve returns what the command line would start now.
func (c *Command) Resolve(ctx context.Context, run Run) (Lock, error) {
	return c.resolve(ctx, run, c.Spec, false)
}

// Newest asks the registry for the newest version that Spec allows, or of all if Spec is Exact.
func (c *Command) Newest(ctx context.Context, run Run) (Lock, error) {
	if c.Exact && c.Kind != Image {
		return c.resolve(ctx, run, c.Name, true)
	}
	return c.resolve(ctx, run, c.Spec, true)
}

func (c *Command) resolve(ctx context.Context, run Run, spec string, newest bool) (Lock, error) {
	if c.Kind != Image {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, lookupLimit, errors.New("the registry did not answer"))
		defer cancel()
	}
	l, err := c.tool.resolve(ctx, c, run, spec, newest)
	l.Spec = c.Spec
	if err == nil && !l.Valid() {
		err = errors.New("the registry names no version")
	}
	return l, err
}

// Install downloads l in a run of its own, which does not start the server, and returns the folder
// that has it, if there is one. justResolved says that l is the registry's answer of a moment ago.
// Otherwise the registry's hash is compared first, since an install runs the package's scripts.
func (c *Command) Install(ctx context.Context, run Run, l Lock, justResolved bool) (folder string, _ error) {
	offline := false
	switch {
	case justResolved:
	case c.Kind == Image:
		return "", nil // The engine pulls a digest that it lacks, and checks it.
	default:
		now, err := c.resolve(ctx, run, c.Name+"@"+l.Version, false)
		offline = err != nil
		if !offline && l.Integrity != "" && now.Integrity != l.Integrity {
			return "", fmt.Errorf("%w: the registry has the hash %q, and the lock %q", errRepublished, now.Integrity, l.Integrity)
		}
	}
	return c.tool.install(ctx, c, run, l, offline)
}

// Label names one version for a person.
func (c *Command) Label(l Lock) string { return c.Name + "@" + l.Version }

// beside returns a command line for a program that is installed with the launcher, as npm is with npx.
func (c *Command) beside(name string, args ...string) []string {
	line := slices.Clone(c.line[:c.program+1])
	command := line[c.program]
	base := strings.LastIndexAny(command, `/\`) + 1
	line[c.program] = command[:base] + name + command[base+len(programName(command)):]
	return append(line, args...)
}
