package sanitize

import (
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"

	"github.com/mantlet-mcp/mantlet/internal/wordshape"
)

const (
	kindGeneric       = "generic-api-key"
	kindAuthorization = "authorization"
)

// The parts from which gitleaks builds its expressions.
const (
	namePrefix = `[\w.-]{0,50}?`
	operator   = `(?:=|>|:{1,3}=|\|\||:|=>|\?=|,)`
	terminator = `(?:[\x60'"\s;]|\\[nr]|$)`
)

// gitleaks reads files, where a quote or a blank ends a token. In a sentence, a URL or markup, much else does.
const (
	tokenEnd = `(?:\W|$)`
	valueEnd = `(?:[\x60'"\s;,&<)\]}\\]|$)`
)

// A rule is one of gitleaks', compiled when its keyword is first met.
type rule struct {
	ID, Regex, Path string
	Keywords        []string
	Entropy         float64
	SecretGroup     int
	Allowlists      []*allowlist

	assigns           bool // it looks for a name, an operator and a value
	startsWord        bool // it starts with \b
	prefixed          bool // it is one of prefixedTokens
	rank              rank
	anywhere, atStart func() *regexp.Regexp
}

type allowlist struct {
	Regexes, Stopwords []string
	RegexTarget        string

	once     sync.Once
	compiled []*regexp.Regexp
}

type keyword struct {
	text    string
	rule    *rule
	inValue bool        // its rule assigns, and it is no part of the name
	leads   func() bool // a match starts with it
}

type ruleSet struct {
	rules   []*rule
	index   [1 << 15]uint16 // into buckets, by a keyword's first three bytes
	buckets [][]*keyword
	// fourths has for each bucket a bit for each letter that may come next. Many a common word starts as a keyword does.
	fourths []uint32
}

// trigram is the same in either letter case.
func trigram(a, b, c byte) int { return int(a&31)<<10 | int(b&31)<<5 | int(c&31) }

// next returns the first place from at on where keywords may start, and those keywords, or else the last
// place that has three bytes before end.
func (set *ruleSet) next(s string, at, end int) (int, []*keyword) {
	three, fourths := trigram(s[at], s[at+1], s[at+2]), set.fourths
	for i, c := range []byte(s[at+3 : end]) {
		if bucket := set.index[three]; fourths[bucket]>>(c&31)&1 != 0 {
			return at + i, set.buckets[bucket]
		}
		three = (three<<5 | int(c&31)) & (len(set.index) - 1)
	}
	return end - 3, set.buckets[set.index[three]]
}

// otherKeywords replace those that fit every test function, or that make a secret of a commit's hash.
var otherKeywords = map[string][]string{
	"lob-api-key": {"lob"}, "lob-pub-api-key": {"lob"}, "gocardless-api-token": {"gocardless"}, "sourcegraph-access-token": {"sgp_"},
}

// unused reports whether a rule needs a file's name, finds what is public, or has a wider one in this package.
func (r *rule) unused() bool {
	return r.Path != "" || strings.HasSuffix(r.ID, "-client-id") || r.ID == kindPrivateKey || strings.HasPrefix(r.ID, "curl-")
}

var defaultRules = sync.OnceValue(func() *ruleSet {
	var file struct {
		Rules []*rule
	}
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &file); err != nil {
		panic("sanitize: the rules that are built in do not parse: " + err.Error())
	}
	set := &ruleSet{buckets: make([][]*keyword, 1), fourths: make([]uint32, 1)}
	for _, r := range append(append(slices.DeleteFunc(file.Rules, (*rule).unused), prefixRules()...), &rule{
		ID: kindAuthorization, Keywords: []string{"bearer", "authorization"}, Entropy: 3,
		Regex: `(?i)(?:\bbearer|authorization\\?["']?[:=] ?\\?["']?(?:basic|token)) +([\w.~+/-]{15,}[\w~+/-]=*)`,
	}) {
		// Of a rule for a named value or a bare token, each half is a rule here.
		if first, second, ok := strings.Cut(r.Regex, terminator+"|"); ok {
			bare := *r
			r.Regex, bare.Regex = first+terminator, second
			set.add(&bare)
		}
		set.add(r)
	}
	return set
})

func (set *ruleSet) add(r *rule) {
	r.assigns, r.rank = strings.Contains(r.Regex, operator), shaped
	r.startsWord = strings.HasPrefix(strings.TrimPrefix(r.Regex, "(?i)"), `\b`)
	end := tokenEnd
	if r.assigns {
		r.rank, end = named, valueEnd
	}
	if r.ID == kindGeneric || r.ID == kindAuthorization {
		// Fewer names count here than in gitleaks, so the value may be plainer: one hex key in four is under its 3.5 bits.
		r.rank, r.Entropy = guessed, 3
	}
	r.Regex = strings.ReplaceAll(strings.ReplaceAll(r.Regex, namePrefix, ""), terminator, end)
	r.anywhere = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Regex) })
	r.atStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?s:.)(?:` + r.Regex + `)`) })
	if other := otherKeywords[r.ID]; other != nil {
		r.Keywords = other
	}
	if r.ID == kindGeneric {
		r.Keywords = append(r.Keywords, "pass", "pwd")
	}
	set.rules = append(set.rules, r)
	_, value, _ := strings.Cut(r.Regex, operator)
	for _, text := range r.Keywords {
		k := &keyword{text: text, rule: r, inValue: r.ID != kindGeneric && strings.Contains(strings.ToLower(value), text)}
		k.leads = sync.OnceValue(func() bool { return startsWith(r.Regex, text) })
		for third := range byte(32) {
			if len(text) > 2 && text[2]&31 != third {
				continue
			}
			bucket := &set.index[trigram(text[0], text[1], third)]
			if *bucket == 0 {
				*bucket, set.buckets, set.fourths = uint16(len(set.buckets)), append(set.buckets, nil), append(set.fourths, 0)
			}
			if len(text) > 3 {
				set.fourths[*bucket] |= 1 << (text[3] & 31)
			} else {
				set.fourths[*bucket] = math.MaxUint32
			}
			set.buckets[*bucket] = append(set.buckets[*bucket], k)
		}
	}
}

// startsWith reports whether a match of expr can start by spelling out word.
func startsWith(expr, word string) bool {
	re, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return false
	}
	prog, err := syntax.Compile(re.Simplify())
	if err != nil {
		return false
	}
	var spells func(pc uint32, rest string) bool
	spells = func(pc uint32, rest string) bool {
		if rest == "" {
			return true
		}
		switch in, c := &prog.Inst[pc], rune(rest[0]); in.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			return spells(in.Out, rest) || spells(in.Arg, rest)
		case syntax.InstCapture, syntax.InstEmptyWidth, syntax.InstNop:
			return spells(in.Out, rest)
		case syntax.InstRuneAnyNotNL:
			return c == '.' && spells(in.Out, rest[1:])
		case syntax.InstRune, syntax.InstRune1:
			// A class of all letters or all digits spells nothing.
			wide := in.MatchRune('q') && in.MatchRune('z') || in.MatchRune('0') && in.MatchRune('9')
			return !wide && (in.MatchRune(c) || in.MatchRune(unicode.ToUpper(c))) && spells(in.Out, rest[1:])
		default:
			return false
		}
	}
	return spells(uint32(prog.Start), word)
}

// secret returns the part of a match that is masked. Some rules have small groups for other ends.
func (r *rule) secret(match []int) (start, end int) {
	if r.SecretGroup > 0 {
		return match[2*r.SecretGroup], match[2*r.SecretGroup+1]
	}
	start, end = firstGroup(match)
	if r.rank == shaped && 2*(end-start) < match[1]-match[0] {
		return match[0], match[1]
	}
	return start, end
}

func (r *rule) allows(secret string) bool {
	if r.Entropy > 0 && entropy(secret) <= r.Entropy {
		return true
	}
	// A long name in code may start as a token does, or follow the word "bearer".
	if (r.prefixed || r.ID == kindAuthorization) && !hasDigit(secret) && wordy(secret) {
		return true
	}
	// Vault's old tokens have the shape of a method call.
	if strings.HasPrefix(secret, "s.") && wordy(secret[2:]) {
		return true
	}
	for _, list := range r.Allowlists {
		list.once.Do(func() {
			// The other targets are a line and a name, which namesSecret has judged.
			for i := 0; list.RegexTarget == "" && i < len(list.Regexes); i++ {
				list.compiled = append(list.compiled, regexp.MustCompile(list.Regexes[i]))
			}
		})
		if matchesAny(list.compiled, secret) {
			return true
		}
		// A random key holds one of the generic rule's 1,400 words too often, though seldom in a word's letter case.
		if list.Stopwords == nil || !wordy(secret) {
			continue
		}
		lower, snake := strings.ToLower(secret), string(wordshape.SnakeCase(secret))
		if slices.ContainsFunc(list.Stopwords, func(word string) bool {
			return strings.Contains(lower, word) && strings.Contains(snake, string(wordshape.SnakeCase(word)))
		}) {
			return true
		}
	}
	return false
}

// entropy is Shannon's, in bits a byte.
func entropy(s string) (bits float64) {
	var counts [256]int
	for i := range len(s) {
		counts[s[i]]++
	}
	for _, n := range counts {
		if n > 0 {
			share := float64(n) / float64(len(s))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

// Kinds returns the KIND of each default rule, sorted.
func Kinds() []string {
	kinds := []string{kindConfig, kindFile, kindPrivateKey, kindURLPassword, kindPassword, kindCookie, kindKubernetes}
	for _, r := range defaultRules().rules {
		kinds = append(kinds, r.ID)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
