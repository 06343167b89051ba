package launcher

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

var docker = tool{
	kind: Image,
	// A short option with its value attached, as -p80:80, is one word too.
	switches: lazyregexp.New(`^(-[ditPq]+|-[ditPq]*[acehlmpuvw].+|--(rm|init|interactive|tty|detach|privileged|read-only|publish-all|quiet|sig-proxy|no-healthcheck|oom-kill-disable|disable-content-trust|use-api-socket|replace|rmi|env-host|no-hosts))$`),
	naming:   lazyregexp.New(`^$`),
	routes:   lazyregexp.New(`^--platform$`),
	valued:   lazyregexp.New(`^-`),
	spec:     lazyregexp.New(`^((?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9_./-]*)((?::\w[\w.-]*)?(?:@sha256:[0-9a-f]{64})?)$`),
	exact:    lazyregexp.New(`@`),
	resolve:  resolveImage,
	// This also tells a registry's image from one that was built here, whose digest is gone after the next build.
	install: func(ctx context.Context, c *Command, run Run, l Lock, _ bool) (string, error) {
		return "", pull(ctx, c, run, c.Label(l))
	},
	locked: func(c *Command, l Lock) (string, []string) {
		if pullsAlways(c) {
			return c.Label(l), []string{"--pull=missing"}
		}
		return c.Label(l), nil
	},
}

// isOtherDockerCommand matches the commands that have a "run" of their own, or hand one to a container.
func isOtherDockerCommand(word string) bool {
	return slices.Contains([]string{"compose", "mcp", "exec", "model"}, word)
}

func pullsAlways(c *Command) bool {
	return strings.Contains(strings.Join(c.options, "=")+"=", "--pull=always=")
}

// engine returns the command line up to "run", which has the options that choose the engine.
func engine(c *Command, args ...string) []string {
	head := slices.DeleteFunc(slices.Clone(c.line[:c.first-1]), func(word string) bool { return word == "container" })
	return append(head, args...)
}

func pull(ctx context.Context, c *Command, run Run, image string) error {
	if slices.Contains(c.options, "never") || slices.Contains(c.options, "--pull=never") {
		return errors.New("it has --pull=never")
	}
	_, err := run(ctx, slices.Concat(engine(c, "pull", "--quiet"), c.routes, []string{image}), "")
	return err
}

func resolveImage(ctx context.Context, c *Command, run Run, image string, newest bool) (Lock, error) {
	if _, digest, exact := strings.Cut(image, "@"); exact {
		return Lock{Version: digest}, nil
	}
	inspect := engine(c, "image", "inspect", "--format", "{{json .RepoDigests}}", image)
	out, err := run(ctx, inspect, "")
	if err != nil || newest || pullsAlways(c) {
		if err := pull(ctx, c, run, image); err != nil {
			return Lock{}, err
		}
		out, err = run(ctx, inspect, "")
	}
	if err != nil {
		return Lock{}, err
	}
	// An image that is in several repositories has a digest in each.
	for reference := range strings.SplitSeq(out, `"`) {
		if name, digest, ok := strings.Cut(reference, "@"); ok && shortName(name) == shortName(c.Name) {
			return Lock{Version: digest}, nil
		}
	}
	return Lock{}, errors.New("the image was built on this machine")
}

func shortName(image string) string {
	return strings.TrimPrefix(strings.TrimPrefix(image, "docker.io/"), "library/")
}
