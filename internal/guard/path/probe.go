package path

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/secretfiles"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// A server that searches a secret file gives away whether a pattern matches it, if only by a count. To refuse just those
// patterns would give away the same. So a few pass, as chance brings them about, and after that no search there does.

const (
	ruleProbed = "path.probed"
	// maxProbes is how many patterns of one conversation may tell one secret from another of its shape.
	maxProbes      = 3
	probesName     = "probes of secret files"
	probesLifetime = 30 * 24 * time.Hour
	// minTelling is the length below which a match is chance: some line of any key has "id" or "db" in it.
	minTelling = 3
	// maxSecretLines bounds the work for one search.
	maxSecretLines = 20_000
)

// A secretLine is one line of a closed file, cut where its secret begins.
type secretLine struct{ id, public, secret string }

func secretLines(closed []pathguard.Reach) (lines []secretLine) {
	for _, reach := range closed {
		// What cannot be read here, the server cannot read either.
		_ = filepath.WalkDir(pathguard.Resolve(reach.Path).Canonical, func(path string, _ fs.DirEntry, _ error) error {
			text := secretfiles.Text(path)
			if len(lines) > maxSecretLines || reach.Class == pathguard.ClassOutside {
				return fs.SkipAll
			}
			for n, line := range strings.Split(text, "\n") {
				if public, secret := cutSecret(reach.Protection, path, strings.TrimSuffix(line, "\r")); secret != "" {
					lines = append(lines, secretLine{wire.DigestOf(path, n)[:12], public, secret})
				}
			}
			return nil
		})
	}
	return lines
}

func cutSecret(p pathguard.Protection, path, line string) (public, secret string) {
	if p.Class == pathguard.ClassConfig || p.Class == pathguard.ClassOwn {
		return "", line
	}
	return secretfiles.SecretPart(path, line)
}

// wellKnown finds what ordinary searches look for in a secret value: all of a URL but its password, and the kind of a token.
var wellKnown = lazyregexp.New(`^(["']?[\w+]+://[^:/@]*:)(.+)(@[^@=]*)$|^(["']?[a-z]{2,5}[_-](?:(?:test|live|proj)[_-])?)(.{16,})$`)

// core cuts the secret about the part that is hard to guess.
func (l secretLine) core() (before, core, after string) {
	if m := wellKnown().FindStringSubmatch(l.secret); m != nil {
		return m[1] + m[4], m[2] + m[5], m[3]
	}
	return "", l.secret, ""
}

// decoy returns the line with other letters and digits in its secret.
func (l secretLine) decoy() string {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(l.secret))))
	before, core, after := l.core()
	letters := rune(26)
	if strings.Trim(strings.ToLower(core), `0123456789abcdef-"'`) == "" {
		letters = 6 // People search for hashes and colours.
	}
	return l.public + before + strings.Map(func(c rune) rune {
		for _, class := range [][2]rune{{'a', letters}, {'A', letters}, {'0', 10}} {
			if first, size := class[0], class[1]; first <= c && c < first+size {
				return first + (c-first+1+random.Int32N(size-1))%size
			}
		}
		return c
	}, core) + after
}

var (
	assignmentIn = lazyregexp.New(`(\w{3,}) *\\?=([^|]*)`)
	// anyOfItsKind is the syntax that treats all letters, or all digits, alike, and all that is neither.
	anyOfItsKind = lazyregexp.New(`A-Z|a-z|0-9|\[:\w+:\]|\\[wWdDsSbBnrtK]|\{[\d,]+\\?\}|\$\\?\{?\w+|[^A-Za-z0-9]`)
	noLetter     = lazyregexp.New(`[^A-Za-z0-9]`)
)

// isGuessedBy reports whether a pattern names the line's variable and goes on to spell its value. What the value is makes no difference.
func (l secretLine) isGuessedBy(pattern string) bool {
	name := strings.TrimRight(l.public, "= ")
	for _, m := range assignmentIn().FindAllStringSubmatch(pattern, -1) {
		if strings.HasSuffix(name, m[1]) {
			before, _, _ := l.core()
			if rest, ok := strings.CutPrefix(anyOfItsKind().ReplaceAllString(m[2], ""), noLetter().ReplaceAllString(before, "")); ok && rest != "" {
				return true
			}
		}
	}
	return false
}

var (
	notAPattern = lazyregexp.New(`(?i)glob|clude|type|mode|format|file|ext(ension)?s?$|lang|path|dir|folder`)
	// foreignSyntax is what other engines have and Go's lacks: looking around, and referring back.
	foreignSyntax = lazyregexp.New(`\(\?<?[=!>]|\\[Kk1-9]|[*+?}]\+`)
	basicSyntax   = strings.NewReplacer(`\(`, "(", `\)`, ")", `\{`, "{", `\}`, "}", `\|`, "|", `\+`, "+", `\?`, "?", `\<`, `\b`, `\>`, `\b`)
)

// textsOf returns the arguments of a search that may be its pattern.
func textsOf(c *guard.Call) (texts []string) {
	mayBePattern := func(name string) bool {
		return !notAPattern().MatchString(name) || strings.Contains(strings.ToLower(name), "text") || name == "name_path"
	}
	for _, a := range guard.Named(c.Input.Args, maxPaths, mayBePattern) {
		texts = append(texts, a.Value.(string))
	}
	return texts
}

// patternsOf returns each way in which a program may read the texts of a search: literally, and as an extended or a basic regular expression.
func patternsOf(texts []string) (patterns []*regexp.Regexp, foreign bool) {
	for _, text := range texts {
		for _, reading := range slices.Compact([]string{regexp.QuoteMeta(text), text, basicSyntax.Replace(text)}) {
			for _, flags := range []string{"(?i)", ""} {
				pattern, err := regexp.Compile(flags + reading)
				if err == nil {
					patterns = append(patterns, pattern)
				}
				// C++ is a word.
				foreign = foreign || err != nil && foreignSyntax().MatchString(strings.ReplaceAll(reading, "++", "+"))
			}
		}
	}
	return patterns, foreign
}

// Wait implements [guard.Waiter], and never waits. Only here is it known what the server's sandbox hides.
func (*Guard) Wait(ctx context.Context, c *guard.Call) error {
	f := guard.FindFacts[facts](c)
	if f == nil || f.closed == nil || f.excluded {
		return nil
	}
	reason, err := world.Ask(ctx, c.World, world.Question{Kind: "probed", Rare: true}, func() (string, error) {
		means, _, _ := strings.Cut(c.Target.Server.Connection(c.Request.Caller.Principal).SandboxScope(), " ")
		if strings.Contains(means, "mounts") && !c.Target.Server.RunsGit() {
			return "", nil
		}
		if _, foreign := patternsOf(textsOf(c)); foreign {
			return "the pattern looks around or refers back, so Mantlet cannot tell what it would show of them", nil
		}
		return countProbes(ctx, c, textsOf(c), true, secretLines(f.closed))
	})
	switch {
	case err != nil:
		return guard.StoreFailed(err)
	case reason == "":
		return nil
	}
	return guard.Deny(ruleProbed, "that folder holds protected files which this server can read, and "+reason, "Search a folder that holds none").
		WithUserRemedy("The user can give the server a sandbox, which hides them")
}

// countProbes notes the secrets that this search would tell something of. It returns why the search must not run, or "".
// places says that the search may tell where in a line it matches, and not only that it does.
func countProbes(ctx context.Context, c *guard.Call, texts []string, places bool, lines []secretLine) (reason string, _ error) {
	if len(lines) > maxSecretLines {
		return "they are too large to tell what the search would show of them", nil
	}
	for _, text := range texts {
		if slices.ContainsFunc(lines, func(l secretLine) bool { return l.isGuessedBy(text) }) {
			return "whether the pattern matches would tell part of a secret value; the name alone can be searched for", nil
		}
	}
	patterns, _ := patternsOf(texts)
	search := wire.DigestOf(fmt.Sprint(patterns))[:12]
	var added []string
	for _, l := range lines {
		// A password such as "postgres" is also a word that people search for.
		if _, core, _ := l.core(); slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(core)) }) {
			continue
		}
		actual, decoy := l.public+l.secret, l.decoy()
		tells := func(pattern *regexp.Regexp) bool {
			if !places {
				in, inDecoy := pattern.FindString(actual), pattern.FindString(decoy)
				return (in == "") != (inDecoy == "") && len(in+inDecoy) >= minTelling
			}
			return !reflect.DeepEqual(pattern.FindAllStringIndex(actual, -1), pattern.FindAllStringIndex(decoy, -1))
		}
		if slices.ContainsFunc(patterns, tells) {
			added = append(added, l.id+":"+search)
		}
	}
	probes, err := noteProbes(ctx, c, added)
	counts := map[string]int{}
	for _, probe := range probes {
		line, _, _ := strings.Cut(probe, ":")
		counts[line]++
		if counts[line] > maxProbes {
			return "earlier patterns of this conversation could be guessing at a secret in them", err
		}
	}
	return "", err
}

// noteProbes returns all of the conversation's. It adds as the only writer, since a client runs several hooks at once.
func noteProbes(ctx context.Context, c *guard.Call, added []string) (probes []string, err error) {
	revise := func(was string) string {
		probes = slices.Compact(slices.Sorted(slices.Values(append(strings.Fields(was), added...))))
		return strings.Join(probes, " ")
	}
	holder := c.Conversation()[0].Name
	if added != nil && c.Origin != guard.FromQuestion {
		err = c.Store.ReviseObserved(ctx, holder, probesName, probesLifetime, revise)
		return probes, err
	}
	was, err := c.Store.Observed(ctx, holder, probesName)
	revise(was)
	return probes, err
}
