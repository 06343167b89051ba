package sqlguard

import (
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// A spelling is something that a server accepts and its parser does not, with what the parser
// is given in its place. In a pattern, | parts the choices for one token, # is a number, ' is
// a string, () is a pair of brackets with all in them, and square brackets hold tokens that must be
// there and are kept. Instead of a word, ` puts it in quotes, and + puts that sign after it. None
// drops anything that could be a table, a call or a subquery.
type spelling struct{ pattern, instead string }

var sqlServerSpellings = []spelling{
	{"[=|<|>] all|any|some [(]", ""},
	{"collate *_*", ""},
	// The parser takes a bracket at the start of a condition for the whole of it.
	{"where|and|or|not|on|when|having|if|( [()] [\\*|/|+|-|%|&|^|between|like|in|is|not]", "+"},
	{"single_*lob ) as", "SINGLE_BLOB) AS"},
	{"single_*lob )", "SINGLE_BLOB) AS "},
	{"with ( holdlock|serializable ) [as]", ""},
}

var mariaSpellings = []spelling{
	{"[^] analyze [select|with|update|delete|(]", ""},
	{"[^] analyze format = json [select|with|update|delete|(]", ""},
	{"[explain|describe|desc] extended|partitions [select|with|(]", ""},
	{"[as|,] int|integer [)]", "SIGNED"},
	{"[as] varchar [(]", "CHAR"},
	{"offset # row|rows", ""},
	{"fetch first|next # row|rows with ties", ""},
	{"limit # [)]", ""},
	{"limit rows examined #", ""},
	{"rows examined #", ""},
	{"for system_time all", ""},
	{"collate utf8*_uca1400_*|uca1400_*|*_nopad_*", ""},
	{"[using|set|charset] " + rareCharsets, "latin1"},
	{"collate cp*_*|koi8*_*|latin*_*|ucs2_*|utf16*_*|utf32_*|big5_*|gb*_*|*jis_*|euc*_*|greek_*|hebrew_*|tis620_*", ""},
	{"_cp*|_koi8*|_latin2|_latin5|_latin7|_ucs2|_utf16*|_utf32|_big5|_gb*|_sjis|_ujis|_euc*|_greek|_hebrew|_tis620 [']", ""},
	{"[begin|commit|rollback] work", ""},
	{"json_arrayagg [(]", "GROUP_CONCAT"},
	{"median [(]", "MAX"},
	{"[)] within group ( order by", "+ MAX("},
	{"linestring|polygon|multipoint|multilinestring|multipolygon|geometrycollection [(]", "CONCAT"},
	// MySQL 8 reserves these words, and MariaDB takes them for names.
	{"rank|dense_rank|percent_rank|row_number|cume_dist|ntile|lag|lead|first_value|last_value|nth_value|array|system|cube " +
		"[" + afterName + "|!|+|-|/|in|is|not|like|between|and|or|then|else|end|group|having|order|limit|union]", "`"},
	{"groups|empty|function|window|of [" + afterName + "]", "`"},
}

// rareCharsets are those that the parser refuses.
const rareCharsets = "armscii8|big5|cp*|dec8|euc*|gb2312|geostd8|greek|hebrew|hp8|keybcs2|koi8*|latin2|latin5|latin7|mac*|sjis|swe7|tis620|ucs2|ujis|utf16*|utf32"

const afterName = ",|.|)|=|<|>|from|where|as|asc|desc|$"

// respell returns sql, which is the text with r.shift bytes in front, in the parser's spelling.
func (r *reading) respell(sql string) string {
	s := r.scan
	var out strings.Builder
	done := 0
	for i := 0; i < len(s.tokens); i++ {
		first := s.tokens[i]
		// After a dot or an @, a keyword is a name.
		if first.kind != word && !s.is(first, "(") || i > 0 && (s.is(s.tokens[i-1], ".") || s.is(s.tokens[i-1], "@") || s.tokens[i-1].kind == number && s.tokens[i-1].end == first.start) {
			continue
		}
		for _, spelling := range r.grammar.spellings {
			n := s.spells(i, spelling.pattern)
			if n == 0 {
				continue
			}
			start, end, instead := r.shift+first.start, r.shift+s.tokens[i+n-1].end, spelling.instead
			switch {
			case instead == "`":
				instead += s.source(first) + "`"
			case instead == "+":
				instead = s.source(first) + " +"
			case strings.HasSuffix(spelling.pattern, " [(]") && instead != "CHAR" && instead != "":
				r.respelt = append(r.respelt, first)
			}
			out.WriteString(sql[done:start])
			if grows := len(instead) - (end - start); grows > 0 {
				r.inserted = append(r.inserted, insertion{out.Len(), grows})
			}
			// The padding goes in front, as a function's name must touch its bracket.
			out.WriteString(strings.Repeat(" ", max(0, end-start-len(instead))) + instead)
			done, i = end, i+n-1
			break
		}
	}
	return out.String() + sql[done:]
}

// spells returns how many tokens from i on the pattern replaces, or 0. ^ and $ are the ends of the text.
func (s *scan) spells(i int, pattern string) (n int) {
	if pattern[0] == '[' {
		i--
	}
	for choices := range strings.SplitSeq(pattern, " ") {
		text := "$"
		switch {
		case i < 0:
			text = "^"
		case i >= len(s.tokens) || s.is(s.tokens[i], ";"):
		case choices == "[()]" && s.is(s.tokens[i], "("):
			text, i = "()", s.closer(i)
		case s.tokens[i].kind == number:
			text = "#"
		case s.tokens[i].kind == quoted:
			text = s.source(s.tokens[i])[:1]
		default:
			text = s.word(s.tokens[i])
		}
		if choices[0] != '[' {
			n++
		}
		found := false
		for choice := range strings.SplitSeq(strings.Trim(choices, "[]"), "|") {
			found = found || wildcard.Match(choice, text) || choice == `\*` && text == "*"
		}
		i++
		if !found {
			return 0
		}
	}
	return n
}

// closer returns the index of the bracket that closes the one at i, or of the last token.
func (s *scan) closer(i int) int {
	for depth := 0; i < len(s.tokens)-1; i++ {
		if s.is(s.tokens[i], "(") {
			depth++
		} else if s.is(s.tokens[i], ")") {
			depth--
		}
		if depth == 0 {
			break
		}
	}
	return i
}
