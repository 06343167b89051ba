package config

import "regexp"

// Browser is a preset's account of how its server says which page it is on.
type Browser struct {
	// PageArg is the argument by which a call picks a page. Without it, the call is for the selected one.
	PageArg string
	// Lines match where an answer has a page's address, in the group "at". A group "id" names the page, and is empty for
	// the selected one; with no such group it is the call's. A page can print such lines too, so they only add to what is known.
	Lines []*regexp.Regexp
	// An answer replaces what is known only if the server's own line is sure to be in it: if it is
	// that of a tool in AlwaysIn, or matches Opening, before whose end no page can put a line.
	AlwaysIn []string
	Opening  *regexp.Regexp
}

func (d *decoder) browser(e entry) *Browser {
	b := &Browser{}
	d.fields(e, fields{
		"page_arg":  func(e entry) { b.PageArg, _ = d.argument(e) },
		"lines":     func(e entry) { b.Lines = d.regexps(e) },
		"always_in": func(e entry) { b.AlwaysIn = d.list(e, d.filled) },
		"opening":   func(e entry) { b.Opening = d.regexp(e) },
	})
	return b
}
