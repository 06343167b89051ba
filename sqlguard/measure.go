package sqlguard

// maxScore is the most that is parsed in this process. A score counts each token
// three times over for each level that it is nested in, as a parser that
// backtracks may read it that often.
// Past fewTokens, even a parser that is only quadratic would take too long.
const (
	maxScore  = 1 << 14
	fewTokens = 2000
)

// measure finds the statements, the nesting and the score.
func (s *scan) measure() {
	var room [16]level
	levels := append(room[:0], level{1, 1})
	first := 0
	for i, t := range s.tokens {
		top := &levels[len(levels)-1]
		s.score = min(s.score+top.weight, maxScore+1)
		c := s.text[t.start]
		if i == first && c == '#' && s.dialect != SQLServer {
			s.breaks(t.start)
		}
		switch {
		case t.kind == word && s.opensLevel(i):
			top.weight = deeper(top.weight)
		case t.kind != symbol:
		case c == ',':
			top.weight = top.base
		case c == '(' || c == '[' || c == '{':
			levels = append(levels, level{deeper(top.weight), deeper(top.weight)})
			if len(levels) > maxDepth+1 && s.tooDeep < 0 {
				s.tooDeep = t.start
			}
		case (c == ')' || c == ']' || c == '}') && len(levels) == 1:
			s.breaks(t.start)
		case c == ')' || c == ']' || c == '}':
			levels = levels[:len(levels)-1]
		case c == ';' && len(levels) > 1:
			s.semicolons = append(s.semicolons, t.start)
			s.breaks(t.start)
		case c == ';':
			s.semicolons = append(s.semicolons, t.start)
			s.endStatement(first, i)
			first, top.weight = i+1, top.base
		}
	}
	s.endStatement(first, len(s.tokens))
	if len(levels) > 1 {
		s.breaks(len(s.text))
	}
	if len(s.tokens) > fewTokens {
		s.score = maxScore + 1
	}
}

func (s *scan) endStatement(first, end int) {
	if first < end {
		s.statements = append(s.statements, s.tokens[first:end])
	}
}

// A level is an open bracket, with the weight that each item in it starts from.
type level struct{ base, weight int }

func deeper(weight int) int { return min(3*weight, maxScore+1) }

// opensLevel reports whether token i opens a level that has no bracket: the MySQL
// parser tries what follows INTERVAL twice, unless a unit soon ends it.
func (s *scan) opensLevel(i int) bool {
	if s.dialect != MySQL || !s.is(s.tokens[i], "interval") {
		return false
	}
	const units = " second minute hour day week month quarter year "
	return i+2 >= len(s.tokens) || s.tokens[i+1].kind != number && s.tokens[i+1].kind != quoted || !among(units, s.word(s.tokens[i+2]))
}
