# Go finds out where each path leads and which patterns of protected.json it
# meets. What follows from that is decided here.
package mantlet.builtin.path

# p is input.paths[i], and [name, why] is one of its denials.
objection(i, p, [name, why]) := {"rule": rule, "reason": reason, "field": "paths", "index": i} if {
	rule := concat(".", ["path", name])
	reason := sprintf(`%s: %s of "%s"%s: %s [%s]`, [p.arg, p.access, p.apparent, detour(p), why, rule])
}

detour(p) := "" if {
	p.canonical == p.apparent
} else := sprintf(`, which resolves to "%s"`, [p.canonical])

# Only the first case that applies is reported, since it must be fixed before the others matter.
denials(p) := {["unchecked", concat("", ["it cannot be checked, as ", p.problem])]} if {
	p.problem != ""
} else := {reached(r) | some r in p.reaches; never_in_command(p, r)} if {
	p.in_command
} else := found if {
	p.reaches != []
	found := {reached(r) | some r in p.reaches; forbidden(p.access, r); not editor_settings(p, r)}
	count(found) > 0
} else := {["outside", "it is outside the workspace"]} if {
	"outside" in [p.apparent_zone, p.canonical_zone]
	not p.may_ask
} else := {["read_only", "it is outside the workspace, and open only for reading"]} if {
	p.access == "write"
	"read" in [p.apparent_zone, p.canonical_zone]
} else := {["special", "it is a device, a FIFO or a socket"]} if {
	p.kind == "special"
} else := {["stale", "the file has changed since you read it"]} if {
	p.stale
	p.access == "write"
} else := set()

# Of a command's files only the protected ones count, and Go leaves out what it does to them without harm.
# A person is asked about the rest, unless it shows a secret or changes what the config itself has closed.
never_in_command(p, _) if [p.access, p.declared] == ["read", true]

never_in_command(p, reach) if [p.access, reach.class] in {["write", "mantlet"], ["write", "paths.protect"]}

command_questions(p) := {["protected", concat("", [reached(r)[1], doubt])] | some r in p.reaches} if {
	doubt := {"read": ", and the program that is given it may show or send it", "write": ""}[p.access]
}

question(p) := ["protected", "an editor runs the programs that its settings name"] if {
	p.reaches != []
} else := ["outside", "it is outside the workspace; an answer for the conversation opens its folder for writing"]

editor_settings(p, reach) if [p.may_ask, p.canonical_zone, reach.class, reach.via] == [true, "workspace", "ide", "name"]

forbidden(_, reach) if reach.secret

forbidden("write", _)

reached(r) := ["hard_link", "it is a hard link to a file outside the workspace, which may be a protected one"] if {
	[r.via, r.class] == ["hard_link", "outside"]
} else := ["content", sprintf(`"%s" in that folder is a link to something outside the workspace`, [r.path])] if {
	r.class == "outside"
} else := ["own", "it is Mantlet's own config, policy or state"] if {
	[r.via, r.class] == ["name", "mantlet"]
} else := ["own", sprintf(`it reaches "%s", which is Mantlet's own config, policy or state`, [r.path])] if {
	r.class == "mantlet"
} else := [rule, sprintf(`%s protected (%s: %s)`, [subject, r.class, r.pattern])] if {
	[rule, subject] := {
		"name": ["protected", "it is"],
		"link": ["protected", sprintf(`through a link it is also "%s", which is`, [r.path])],
		"hard_link": ["hard_link", sprintf(`it is a hard link to "%s", which is`, [r.path])],
		"content": ["content", sprintf(`that folder holds "%s", which is or leads to a file that is`, [r.path])],
		"landing": ["landing", sprintf(`it would put something at "%s", which is`, [r.path])],
	}[r.via]
}
