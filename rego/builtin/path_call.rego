# These are apart from call.rego, which the hook leaves out: see policy.CompilePaths.
package mantlet.builtin.call

deny contains objection if {
	input.paths[0].access in {"read", "write", "list"}
	some i, p in input.paths
	some denial in data.mantlet.builtin.path.denials(p)
	objection := data.mantlet.builtin.path.objection(i, p, denial)
}

ask contains objection if {
	input.paths[0].access in {"read", "write", "list"}
	some i, p in input.paths
	p.in_command
	some question in data.mantlet.builtin.path.command_questions(p)
	objection := data.mantlet.builtin.path.objection(i, p, question)
}

ask contains objection if {
	input.paths[0].access in {"read", "write", "list"}
	some i, p in input.paths
	p.may_ask
	objection := data.mantlet.builtin.path.objection(i, p, data.mantlet.builtin.path.question(p))
}
