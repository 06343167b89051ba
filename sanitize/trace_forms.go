package sanitize

import (
	"sync"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// A form is one way in which a runtime prints part of a trace. It is tried only
// where one of its hints stands. Where a pattern has groups, a group is what goes.
type form struct {
	hints []string
	// line is matched against the hint's line, less its margin. Or else after is
	// matched from the hint on, and before against what leads up to it, which
	// also finds frames whose line breaks were taken out.
	line, before, after pattern
	// extent may move the end of the cut, which is on line n.
	extent func(p *page, n, from, to int) int
	// more fits the lines that go on with the trace, even one that was cut short.
	more pattern
}

func hints(all ...string) []string { return all }

const (
	rooted     = `(?:/|[A-Za-z]:[/\\]|\\\\)`
	word       = `[^\s"'\[(=,]`
	scriptFile = `(?:\S+\.(?:[cm]?[jt]sx?|vue|svelte)(?:\?\S*)?|(?:node|ext|bun|wasm):\S+|\S*<anonymous>|\[\w+\]\S*)`
	jsPlace    = `(?:(?:` + scriptFile + `|(?:eval at |file://|` + rooted + `).*[a-z>\]]):\d+:\d+|<anonymous>|native|index \d+|unknown location|wasm:\S+)`
	jsCall     = `at (?:async |new |get |set )*[^\s(]+(?: \[as \S+\])? \(`
	jvmCall    = `[\w$./@<>-]+\.[\w$<>-]+`
	jvmPlace   = `(?:Native Method|Unknown Source|SourceFile|<generated>|[\w$-]+\.(?:java|kts?|scala|groovy|clj[cs]?))(?::-?\d+)?\)(?: ~?\[[^\]]*\])?`
	clrName    = "[\\w`<>\\[\\]+|$,]"
	clrMember  = `(?:\.+` + clrName + `+)+ ?\([^()]*\)`
	clrCall    = clrName + `+` + clrMember
	// With no file after it, only a type's capital tells a frame from "at order.lines (required)".
	clrLoneCall = `(?:[a-z_]\w*\.)*[A-Z<]` + clrName + `*` + clrMember
	rubyLabel   = ":in [`'][^']*'"
	beamCall    = `(?:\((?:file|module|test)\)|(?:anonymous fn(?:/\d+|\(.*?\)) in )?[A-Z:][\w.]*\.(?:"[^"]*"|[^\s(/]+)(?:/\d+|\(.*\)))`
	beamApp     = `(?:\(\w+(?: [\w.+-]+)?\) )?`
)

var moreAt = lazyregexp.New(`^(at \S.*?)(?: \{|,)?$`)

// frameForms are those that make a text a trace. Each needs more than a file and
// a line, which compilers and linters also give, about the caller's own files.
var frameForms = sync.OnceValue(func() *formSet {
	moreGo := lazyregexp.New(`^(?:created by \S.*|panic\(.*|[\w./%-]+\.[\w(*]\S*(?:\(.*)?|` + rooted + `\S*|\S.*\.(?:go|s):\d+(?: \+0x.*)?|\.\.\..* frames elided\.\.\.)$`)
	moreRust := lazyregexp.New(`^(?:\d+: +\S.*|at \S.*)$`)
	return newFormSet(append([]form{
		// Python
		{hints: hints("File "), after: lazyregexp.New(`^File \\*"(?:[^"]+\.py[xw]?|<[^"]+>)\\*", line \d+,? in [^\s"']+|^File "` + rooted + `[^"]+(?:\.py", line \d+$|", line \d+, in [^\s"']+)|^File &quot;\S+&quot;, line \d+, in \S+`), extent: pythonSource},
		{hints: hints("  Traceback (most recent call last)"), line: lazyregexp.New(`^\w+ +Traceback \(most recent call last\)$`), extent: notebookFrames},
		{hints: hints("Traceback (most recent call last):"), before: lazyregexp.New(`(?:Exception Group )?$`), after: lazyregexp.New(`^(Traceback \(most recent call last\):)(?:$|\s+File ")`)},
		{hints: hints("─ Traceback (most recent call last) ─"), before: lazyregexp.New(`╭─*$`), after: lazyregexp.New(`^─`), extent: richBox},
		{hints: hints("<FrameSummary file "), after: lazyregexp.New(`^<FrameSummary file .+?, line \d+ in (?:<\w+>|\w+)>(?:, )?`)},

		// Node
		{hints: hints("at "), line: lazyregexp.New(`^(at (?:.+ \(` + jsPlace + `\)|(?:async )?(?:` + scriptFile + `|(?:file://)?` + rooted + `(?:.*\.[cm]?[jt]s|\S*/[\w-]+)):\d+:\d+))(?: \{|,)?$`), more: moreAt},
		{hints: hints("at "), after: lazyregexp.New(`^` + jsCall + `(?:eval at .*?, )?(?:(?:` + scriptFile + `|(?:file://)?` + rooted + `[^()]*[a-z]):\d+:\d+|<anonymous>)\)`), more: moreAt},
		{hints: hints("at node:"), after: lazyregexp.New(`^at node:[\w/]+:\d+:\d+`)},
		{hints: hints("js:", "ts:", "node:", "]:"), before: lazyregexp.New(`(?:(?:file://)?` + rooted + `[^\n:]*|` + word + `*|\[\w+)$`), after: lazyregexp.New(`^(?:js|ts|node:[\w/]+|\]):\d+$`), extent: nodeSource},
		{hints: hints("js:", "ts:", "node:"), before: lazyregexp.New(`(?:(?:file://)?` + rooted + `\S*)?$`), after: lazyregexp.New(`^(?:js|ts|node:[\w/]+):\d+ [^^]*\s\^+\s`)},

		// The JVM and .NET
		{hints: hints("at "), line: lazyregexp.New(`^(at (?:` + jvmCall + `\([^()]+\)(?: ~?\[.*\])?|.+\) in .+\.(?:cs|vb|fsx?|cshtml|razor):line \d+|` + clrLoneCall + `(?: ?\+ ?0x\w+| \[0x\w+\])?(?: in .+:(?:line )?\d+)?)(?: ?<---)?)$`), more: moreAt},
		{hints: hints(".java:", ".kt:", ".scala:", ".groovy:", ".clj:"), before: lazyregexp.New(`(?:[ \t]*\bat )?` + jvmCall + `\([\w$-]+$`), after: lazyregexp.New(`^\.\w+:\d+\)(?: ~?\[[^\]]*\]|, )?`), more: moreAt},
		{hints: hints("at "), after: lazyregexp.New(`^at ` + clrCall + `(?: in .+?:line \d+| \[0x\w+\] in \S+)|^(at ` + clrCall + `)\s+at ` + clrCall), more: moreAt},
		// .NET translates "at", "in" and "line".
		{hints: hints(".cs:", ".vb:", ".fs:"), line: lazyregexp.New(`^\S+ ` + clrCall + ` \S+ .+:\S+ \d+\.?$`), more: lazyregexp.New(`^\S+ ` + clrCall + `$`)},

		// Go
		{hints: hints("goroutine "), after: lazyregexp.New(`^goroutine \d+ (?:\w+=\w+ )*\[[^\]]+\]:`), more: moreGo},
		{
			hints: hints(".go:", ".s:"), after: lazyregexp.New(`^(\.\w+:\d+(?: \+0x\w+)?(?: [fs]p=\w+)*(?: pc=\w+)?)(?:$|[\s"])`), more: moreGo,
			before: lazyregexp.New(`(?:(?:created by \S+(?: in goroutine \d+)?|(?:panic|[\w./%-]+\.[\w.*()\[\]-]+)\([^()\n]*\))\s+\S*/\S*|[\w./%-]+\.[\w.*()\[\]-]+(?:\([^()\n]*\))?\r?\n\t[^\n]+)$`),
		},
		{hints: hints(".go:"), before: lazyregexp.New(`[\w./%-]+\.[\w.*()\[\]-]+\r?\n {4,}` + rooted + `\S+$`), after: lazyregexp.New(`^\.go:\d+$`), more: moreGo},
		{hints: hints(" (0x"), line: lazyregexp.New(`^\S+\.(?:go|s):\d+ \(0x\w+\)$`), extent: ginSource},
		{hints: hints(" +0x"), line: lazyregexp.New(`^(?:` + rooted + `[^:]*|\S+)\.(?:go|s):\d+ \+0x\w+(?: \w+=\w+)*$`), more: moreGo},
		{hints: hints(" +0x"), before: lazyregexp.New(`\S+\.(?:go|s):\d+$`), after: lazyregexp.New(`^ \+0x\w+`), more: moreGo},

		// Rust
		{hints: hints(".rs:"), before: lazyregexp.New(`(?:panicked( at [^'\n][^\n]*)|'(, \S+))$`), after: lazyregexp.New(`^\.rs:\d+:\d+`)},
		{hints: hints(".rs:"), before: lazyregexp.New(`Location:\s+\S+$`), after: lazyregexp.New(`^\.rs:\d+(?::\d+)?`)},
		{hints: hints("tack backtrace:"), before: lazyregexp.New(`[Ss]$`), after: lazyregexp.New(`^tack backtrace:(?:$|\s+0: )`), extent: rustRun, more: moreRust},
		{hints: hints("::"), line: lazyregexp.New(`^\d+: +(?:0x\w+ - \S.*|<.+>::\S+|\w[\w:\[\]]*::[a-z_{<][\w:<>{}#]*)$`), more: moreRust},
		{hints: hints(".rs:"), line: lazyregexp.New(`^at \S.*\.rs:\d+(?::\d+)?$`), more: moreRust},
		{hints: hints(`{ fn: "`), after: lazyregexp.New(`^\{ fn: "[^"]*"(?:, file: "[^"]*", line: \d+)? \}(?:, )?`)},

		// Ruby
		{hints: hints(":in `", ":in '"), line: lazyregexp.New(`^(?:\d+: )?(?:from )?` + rooted + `[^:]*:\d+` + rubyLabel + `(?:: )?`), extent: rubySource},
		{hints: hints(":in `", ":in '"), before: lazyregexp.New(`(?:(?:\d+: )?from )?(?:[\w-]+ \([\d.]+\) )?(?:\(\w+\)|` + word + `+):\d+$`), after: lazyregexp.New(`^` + rubyLabel + `(?:: )?`), extent: rubySource},

		// PHP
		{hints: hints("#"), after: lazyregexp.New(`^(#\d+ (?:[^#(]*(?:[/\\]|\.php)[^#]*?\(\d+\)|\[internal function\]): .*?)(?: #\d|$)|^#\d+ \{main\}`), more: lazyregexp.New(`^#\d+ .*`)},
		{
			hints: hints(".php"), after: lazyregexp.New(`^\.php(?:\(\d+\) : eval\(\)'d code)?(?::\d+|(?:</b>)? on line (?:<b>)?\d+(?:</b>)?)`),
			before: lazyregexp.New(`(?:thrown|, called| and defined)? in (?:<b>|phar://)?` + rooted + `(?:[^\s:]| [^\s:i])*$`),
		},
		{hints: hints(".php:"), line: lazyregexp.New(`^(?:PHP +|[\d.]+ +\d+ +)\d+\. \S.*\) \S+:\d+$`)},
		{hints: hints(`"file`), before: lazyregexp.New(`\{[^{}]*$`), after: lazyregexp.New(`^"file\\*": ?[^{},]*\.php\\*", ?\\*"line\\*": ?\d+, ?\\*"function[^{}]*\},?`)},

		// Perl
		{hints: hints(" called at "), line: lazyregexp.New(`^(?:[\w:]+::\w+(?:\(.*\))?|eval .*|require \S+) called at .+ line \d+\.?$`)},
		{hints: hints(" called at "), before: lazyregexp.New(`(?:\w[\w:]*::\w+\(.*\)|eval \{\.\.\.\})$`), after: lazyregexp.New(`^ called at \S+ line \d+`)},
		{hints: hints(" at "), after: lazyregexp.New(`^ at (?:(?:` + rooted + `[^:\n]*?|\S+)\.(?:p[lm]|cgi|psgi|t)|\S*bin/[^\s.]+|\(eval \d+\)|-e) line \d+(?:, <\S*> \w+ \d+)?`)},
		{hints: hints(" at /", " at ./"), after: lazyregexp.New(`^( at \.?(?:/[^\s.]+)?/[a-z][\w-]* line \d+(?:, <\S*> \w+ \d+)?)\.$`)},

		// The BEAM
		{hints: hints(".ex:", ".exs:", ".erl:", "eex:", "nofile:"), before: lazyregexp.New(beamApp + `\S*$`), after: lazyregexp.New(`^[.\w]+:\d+: ` + beamCall)},
		{hints: hints("in function ", "in call from "), after: lazyregexp.New(`^in (?:function|call from) +\S+:\S+/\d+(?: \([^()]*\))?`)},
		{hints: hints("[{file,", "[file: "), before: lazyregexp.New(`(?:\{[^{}]*)?$`), after: lazyregexp.New(`^\[(?:\{file, ?"[^"]*"\},(?: ?\{line, ?\d+\}\]\},?)?|file: (?:~c)?["'][^"']*["'], line: \d+\]\}(?:, )?)`)},
	}, cutOffFrames()...))
})

// trimmingForms could be ordinary text, and go only from a text that has frames.
var trimmingForms = sync.OnceValue(func() *formSet {
	return newFormSet(append([]form{
		{hints: hints("most recent call "), before: lazyregexp.New(`(?:(?:Exception Group )?Traceback|Stack|(?:Current t|T)hread 0x\w+) \($`), after: lazyregexp.New(`^most recent call \w+\):`)},
		{hints: hints(`File "`), after: lazyregexp.New(`^File "[^"]+", line \d+(?:, in \S+)?`), extent: pythonSource},
		{hints: hints("[Previous line repeated", "[... lines matching", "[signal SIG"), after: lazyregexp.New(`^\[[^\]]*\]`)},
		{hints: hints(".py:"), line: lazyregexp.New(`^(\S+\.py:\d+: )\w*Warning: `), extent: warningSource},
		{hints: hints(" from '"), after: lazyregexp.New(`^ from '[\w.]+'( \(` + rooted + `[^()]*\))`)},
		{hints: hints("... "), after: lazyregexp.New(`^\.\.\. \d+ (?:more\b|common frames omitted|levels\.\.\.|lines matching cause stack trace \.\.\.)`), more: moreAt},
		{hints: hints("at "), after: lazyregexp.New(`^at (?:(?:async )?` + scriptFile + `:\d+:\d+|` + clrCall + `|async \S+ \(index \d+\)|\S+ \((?:file://)?` + rooted + `[^\s()]*$)`)},
		{hints: hints(")  "), after: lazyregexp.New(`^\)(  \S.*?  \^{2,}) *$`)},
		{hints: hints("  :"), after: lazyregexp.New(`^  :\w+\.\w+(?:\([^()]*\)|/\d+)`)},
		{hints: hints("(Native Method)", "(Unknown Source)"), before: lazyregexp.New(`(?:at )?` + jvmCall + `$`), after: lazyregexp.New(`^\(` + jvmPlace + `(?:, )?`)},
		{hints: hints("Require stack:"), after: lazyregexp.New(`^Require stack:(?: - \S+)*`), more: lazyregexp.New(`^(?:- )?` + rooted + `.*`)},
		{hints: hints("requireStack: ["), after: lazyregexp.New(`^requireStack: \[(?:.*?\])?`), more: lazyregexp.New(`^(?:'.*',?|\],?)$`)},
		{hints: hints(" imported from "), after: lazyregexp.New(`^ imported from (?:file://)?` + rooted + `\S+`)},
		{hints: hints("Node.js v", "(Use `node --trace", "RUST_BACKTRACE"), line: lazyregexp.New("^(?:Node\\.js v[\\d.]+|\\(Use `node .*|note: .*RUST_BACKTRACE.*)$")},
		{hints: hints("--- End of "), after: lazyregexp.New(`^--- End of [\w ]+ ---`), more: moreAt},
		{hints: hints("PHP Stack trace:", "Call Stack:", "━ BACKTRACE ━", " hidden ⋮", "Bun v", "#<Thread:0x"), line: lazyregexp.New(
			`^(?:PHP Stack trace:|Call Stack:|━+ BACKTRACE ━+|⋮ \d+ frames? hidden ⋮|Bun v[\d.]+ \(.*\)|#<Thread:0x.*> terminated with exception.*)$`)},
		{hints: hints("^"), line: lazyregexp.New(`^\^+$`), extent: caretSource},
		{hints: hints(") "), line: lazyregexp.New(`^\(\w+ \d[\w.+-]*\) ` + beamCall + `$`)},
		{hints: hints("Stack trace:"), after: lazyregexp.New(`^Stack trace:`)},
		{hints: hints(" (@INC "), after: lazyregexp.New(`^ \(@INC [^()]*\)`)},
		{hints: hints(".erl"), before: lazyregexp.New(` \([^\s()]*$`), after: lazyregexp.New(`^\.erl(?:, line |:)\d+\)`)},
		{hints: hints(",[]}"), before: lazyregexp.New(`\{\w+,\w+,\d+$`), after: lazyregexp.New(`^,\[\]\},?`)},
		{hints: hints(" at /"), after: lazyregexp.New(`^ at /[^\s.]+ line \d+`)},
		{hints: hints("{line,"), line: lazyregexp.New(`^\{line,\d+\}\]\},?`)},
		{hints: hints(" :"), line: lazyregexp.New(`^` + beamApp + `:\w+\.[^\s(/]+(?:/\d+|\(.*\))$`)},
	}, cutOffTrimmings()...))
})
