//go:build linux

package main

import (
	"fmt"
	"strings"
)

const mebibyte = 1 << 20

// A row is one proxy in one setting, and what was measured of it.
type row struct {
	name  string
	floor *row // the relay that its ratios are to; nil for a relay
	proxy proxyKind
	plan

	oneCore  bool
	remote   bool   // its server is reached over HTTP
	servers  int    // how many the config has. With none there is no config, but `--allow`
	settings string // more keys for each of them
	policy   string
	folders  int // of a repository that is added to its workspace

	home    string // "" until its first round
	samples []sample
}

type proxyKind int

const (
	mantlet proxyKind = iota
	byteRelay
	supergateway
	noProxy // the client calls a remote server itself
)

func overhead(withPeer bool) table {
	all := plan{Starts: true, Tools: 2, Call: "echo", Concurrent: true, Result: mebibyte}
	floor := &row{name: "Byte relay", proxy: byteRelay, plan: all}
	rows := []*row{floor, {name: "Mantlet", floor: floor, plan: all}}
	if withPeer {
		all.HTTP = true
		rows = append(rows, &row{name: "supergateway", floor: floor, proxy: supergateway, plan: all})
	}
	return table{title: "Overhead", rows: rows, columns: []metric{start, latency, cpu, throughput, result, peak}}
}

func conditions() table {
	echo := plan{Tools: 2, Call: "echo", Concurrent: true}
	floor := &row{name: "Byte relay", proxy: byteRelay, plan: echo}
	pinned := &row{name: "Byte relay, one core", proxy: byteRelay, plan: echo, oneCore: true}
	direct := &row{name: "A remote server, directly", proxy: noProxy, plan: plan{HTTP: true, Tools: 2, Call: "echo", Concurrent: true}}
	withRole := func(name, tool, role, denied string) *row {
		return &row{
			name: name, floor: floor, servers: 1, settings: fmt.Sprintf("tools: {%s: {roles: {%s: %s}}}", tool, argumentOf[tool], role),
			plan: plan{Tools: len(calledTools), Call: tool, Concurrent: true, Denied: denied},
		}
	}
	path, linked := withRole("A call with a path", "read", "read_path", ".env"), withRole("A path that pnpm has linked", "read", "read_path", ".env")
	path.File, linked.File = sourceFile, packageFile
	sql := withRole("A call with SQL", "query", "sql", "DROP TABLE orders")
	sql.settings += ", sql: {dialect: postgres}"
	return table{title: "Conditions", brief: true, columns: []metric{latency, cpu, throughput}, rows: []*row{
		floor,
		{name: "HTTP front", floor: floor, servers: 1, plan: plan{HTTP: true, Tools: 2, Call: "echo", Concurrent: true}},
		path, linked, sql,
		withRole("A call with a URL", "fetch", "url", "file:///etc/shadow"),
		withRole("A call with a command", "shell", "command", "cat .env"),
		direct,
		{name: "A remote server", floor: direct, servers: 1, remote: true, plan: echo},
		pinned,
		{name: "Mantlet, one core", floor: pinned, plan: echo, oneCore: true},
	}}
}

// A size is how much there is of each thing that grows.
type size struct{ tools, servers, rules, result, sessions, folders, uploads, logged, recorded int }

func (s size) tenfold() size {
	return size{10 * s.tools, 10 * s.servers, 10 * s.rules, 10 * s.result, 10 * s.sessions, 10 * s.folders, 10 * s.uploads, 10 * s.logged, 10 * s.recorded}
}

func interfaces(usual size) table {
	t := table{title: "Interfaces", brief: true}
	for _, s := range []size{usual, usual.tenfold()} {
		t.rows = append(t.rows, &row{name: fmt.Sprint(s.logged, " logged calls"), servers: s.servers, plan: plan{Tools: s.tools, Call: "echo", Logged: s.logged}})
	}
	for _, c := range commands("") {
		t.pairs = append(t.pairs, comparison{"", c.metric, t.rows[0], t.rows[1]})
	}
	for _, v := range views {
		t.pairs = append(t.pairs, comparison{"", v.metric, t.rows[0], t.rows[1]})
	}
	return t
}

func growth(usual size) table {
	tenfold := usual.tenfold()
	t := table{title: "Growth", brief: true}
	var floors [2]*row
	add := func(label string, at func(size) *row, metrics ...metric) {
		var pair [2]*row
		for i, s := range []size{usual, tenfold} {
			pair[i] = at(s)
			pair[i].floor = floors[i]
		}
		t.rows = append(t.rows, pair[:]...)
		for _, m := range metrics {
			t.pairs = append(t.pairs, comparison{label, m, pair[0], pair[1]})
		}
	}
	add("", func(s size) *row {
		return &row{name: "Byte relay", proxy: byteRelay, plan: plan{Starts: true, Tools: s.tools, Lists: true, Call: "echo", Result: s.result}}
	})
	copy(floors[:], t.rows)

	add(fmt.Sprintf("%d tools over %d servers", usual.tools, usual.servers), func(s size) *row {
		return &row{name: fmt.Sprint(s.tools, " tools"), servers: s.servers, plan: plan{Starts: true, Tools: s.tools, Lists: true, Call: "echo"}}
	}, start, listing, latency)
	for _, kind := range []string{"indexed", "unindexed"} {
		add(fmt.Sprintf("%d %s rules", usual.rules, kind), func(s size) *row {
			return &row{
				name: fmt.Sprint(s.rules, " ", kind, " rules"), servers: 1, policy: rules(s.rules, kind == "indexed"),
				plan: plan{Starts: true, Tools: 2, Call: "echo", Denied: forbidden(s.rules)},
			}
		}, load, latency)
	}
	add(fmt.Sprintf("A result of %.2g MiB", float64(usual.result)/mebibyte), func(s size) *row {
		return &row{name: fmt.Sprint(s.result>>10, " KiB result"), plan: plan{Tools: 2, Result: s.result}}
	}, result, peak)
	add(fmt.Sprintf("%d HTTP sessions", usual.sessions), func(s size) *row {
		return &row{name: fmt.Sprint(s.sessions, " sessions"), servers: 1, plan: plan{HTTP: true, Sessions: s.sessions, Tools: 2, Call: "echo"}}
	}, resident, latency)
	add(fmt.Sprintf("A repository of %s files", figure(float64(usual.folders*filesInFolder))), func(s size) *row {
		return &row{
			name: fmt.Sprint(s.folders*filesInFolder, " files"), servers: 1, folders: s.folders, settings: "tools: {read: {roles: {path: read_path}}}",
			plan: plan{Starts: true, Tools: len(calledTools), Call: "read", File: packageFile, Denied: ".env"},
		}
	}, start, latency, watches)
	add(fmt.Sprintf("A transcript of %d MiB", usual.recorded*usual.result/mebibyte), func(s size) *row {
		return &row{name: fmt.Sprint(s.recorded, " recorded results"), servers: 1, plan: plan{Tools: 2, Result: usual.result, Recorded: s.recorded}}
	}, replayTime, replayPeak)
	add(fmt.Sprintf("%d uploads of %.2g MiB at once", usual.uploads, float64(tenfold.result)/mebibyte), func(s size) *row {
		return &row{name: fmt.Sprint(s.uploads, " uploads"), servers: 1, plan: plan{HTTP: true, Tools: 2, Uploads: s.uploads, Upload: tenfold.result}}
	}, peak)
	return t
}

// rules returns a policy of n rules that each look for a phrase. An indexed one
// first names its tool, and only the last names the tool that is called.
func rules(n int, indexed bool) string {
	var b strings.Builder
	b.WriteString("package mantlet.call\n")
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, "\ndeny contains \"rule %d forbids it\" if {\n", i)
		if indexed && i < n {
			fmt.Fprintf(&b, "\tinput.tool == \"tool_%d\"\n", i)
		} else if indexed {
			b.WriteString("\tinput.tool == \"echo\"\n")
		}
		fmt.Fprintf(&b, "\tcontains(input.args.text, %q)\n}\n", forbidden(i))
	}
	return b.String()
}

func forbidden(rule int) string { return fmt.Sprintf("phrase %d.", rule) }
