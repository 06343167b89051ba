//go:build linux

// Command bench measures what Mantlet adds to a call, beside a relay that only
// copies bytes, and prints the tables of docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// roles are what this program also plays, each in a process of its own.
var roles = map[string]func(args []string) error{"server": serve, "remote": serveRemote, "relay": relay, "client": client}

type options struct {
	tables       string
	rows         string
	rounds       int
	phase        time.Duration
	supergateway bool
	binary       string
	profile      string
	usual        size
}

func main() {
	command, args := measureAll, os.Args[1:]
	if len(args) > 0 && roles[args[0]] != nil {
		command, args = roles[args[0]], args[1:]
	}
	if err := command(args); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func measureAll(args []string) error {
	o := options{usual: size{tools: 200, servers: 5, rules: 100, result: mebibyte / 2, sessions: 100, folders: 3000, uploads: 7, logged: 10_000, recorded: 40}}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.tables, "tables", "overhead,conditions,growth,interfaces", "the tables to print")
	flags.StringVar(&o.rows, "rows", "", "measure only the rows that match this `regexp`, and their relays")
	flags.IntVar(&o.rounds, "rounds", 5, "how often each row is measured")
	flags.DurationVar(&o.phase, "phase", time.Second, "a workload starts no new call after this long, or half of it outside the first table")
	flags.BoolVar(&o.supergateway, "supergateway", true, "measure npm's supergateway, which needs Node.js")
	flags.StringVar(&o.binary, "binary", "", "measure this `mantlet`, and build none")
	flags.StringVar(&o.profile, "profile", "", "have perf record Mantlet under each workload, into this `folder`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 || o.rounds < 1 {
		return errors.New("it takes no arguments, and at least one round\nhint: -help lists the flags")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return run(ctx, o, os.Stdout, os.Stderr)
}

func run(ctx context.Context, o options, out, progress io.Writer) error {
	tables, err := choose(o)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "mantlet-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	l, err := newLab(ctx, o, dir)
	if err != nil {
		return err
	}
	remote := newRemote()
	defer remote.Close()
	l.remoteURL = remote.URL
	allBefore, stolenBefore := ticks()
	for _, t := range tables {
		phase := o.phase
		if t.brief {
			phase /= 2
		}
		// Round by round, so that a slow minute of the machine's falls on every row alike.
		for round := range o.rounds {
			fmt.Fprintf(progress, "%s: round %d of %d\n", t.title, round+1, o.rounds)
			for _, r := range t.rows {
				if err := l.measure(ctx, r, phase); err != nil {
					return fmt.Errorf("%s: %w", r.name, err)
				}
			}
		}
		t.print(out)
	}
	all, stolen := ticks()
	_, err = fmt.Fprintf(out, "Medians of %d rounds on %s. The host took %.0f%% of the processor time.\n", o.rounds, hardware(), 100*(stolen-stolenBefore)/(all-allBefore))
	return err
}

// choose returns the tables that o names, with the rows that it wants.
func choose(o options) (chosen []table, err error) {
	pattern, err := regexp.Compile("(?i)" + o.rows)
	if err != nil {
		return nil, err
	}
	all := []table{overhead(o.supergateway), conditions(), growth(o.usual), interfaces(o.usual)}
	for name := range strings.SplitSeq(o.tables, ",") {
		i := slices.IndexFunc(all, func(t table) bool { return strings.EqualFold(t.title, name) })
		if i < 0 {
			return nil, fmt.Errorf("there is no table %q\nhint: they are overhead, conditions, growth and interfaces", name)
		}
		t, wanted := all[i], map[*row]bool{}
		for _, r := range t.rows {
			if pattern.MatchString(r.name) {
				wanted[r], wanted[r.floor] = true, true
			}
		}
		t.rows = slices.DeleteFunc(slices.Clone(t.rows), func(r *row) bool { return !wanted[r] })
		if len(t.rows) > 0 {
			chosen = append(chosen, t)
		}
	}
	if chosen == nil {
		return nil, fmt.Errorf("no row matches %q", o.rows)
	}
	return chosen, nil
}
