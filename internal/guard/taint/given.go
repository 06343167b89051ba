package taint

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/uri"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/wire/rawjson"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// To follow a URL exactly as a result gave it sends nothing of the agent's own, unless the agent had a server say it. So the
// store has digests of the URLs in a conversation's results, and the hosts that the agent has written into its calls.

const (
	givenName     = "urls given"
	givenLifetime = 24 * time.Hour
	// maxGiven is how many URLs are remembered, the newest first.
	maxGiven = 4096

	writtenName     = "host written "
	writtenLifetime = 90 * 24 * time.Hour
	// maxWritten bounds the hosts that are noted for one call. With more, it counts as having written anyHost.
	maxWritten = 200
	anyHost    = "*"

	// minEcho is the length from which an argument in a URL's query is no chance.
	minEcho = 6
)

var (
	unescapes  = strings.NewReplacer(`\`, "", "+", " ")
	urlInText  = lazyregexp.New("https?://[^\\x00-\\x20\"'<>\\[\\]\\\\`]+")
	hostInText = lazyregexp.New(`://[^\s"'<>()/?#&,;]+`)
)

func digest(url string) string { return wire.Digest([]byte(url))[:24] }

// texts yields the strings in raw, member names included. They may be parts of it.
func texts(raw wire.Raw) iter.Seq[string] {
	return func(yield func(string) bool) {
		text := rawjson.View(raw)
		scanner := rawjson.Scan(text)
		for token := scanner.Next(); token.Kind != rawjson.End && token.Kind != rawjson.Invalid; token = scanner.Next() {
			if (token.Kind == '"' || token.Kind == rawjson.Name) && !yield(rawjson.Unquote(text[token.Start:token.End], nil)) {
				return
			}
		}
	}
}

// urlsIn yields the URLs in the strings of raw. It unquotes only the stretches that may hold one, which is little of a large result.
func urlsIn(raw wire.Raw) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := rawjson.View(raw); ; {
			start := strings.Index(rest, "http")
			if start < 0 {
				return
			}
			rest = rest[start:]
			stretch := rest[:stretchLength(rest)]
			rest = rest[len(stretch):]
			if !strings.Contains(stretch, ":") {
				continue
			}
			for _, url := range urlInText().FindAllString(rawjson.Unquote(`"`+stretch+`"`, nil), maxGiven) {
				if !yield(url) {
					return
				}
			}
		}
	}
}

// stretchLength finds where the text of a JSON string first has a space, or an escape that no URL is written with.
func stretchLength(text string) int {
	for i := range len(text) {
		if c := text[i]; c == '"' || c == ' ' || c == '\\' && i+1 < len(text) && text[i+1] != '/' && text[i+1] != 'u' {
			return i
		}
	}
	return len(text)
}

// flatten undoes the spellings that a server may undo before it repeats a text.
func flatten(text string) string {
	return strings.ToLower(unescapes.Replace(uri.Decode(text)))
}

// goesTo reports whether the call was judged as sending to host.
func goesTo(c *guard.Call, host string) bool {
	return slices.Contains(c.Input.Labels, guard.Egress) && guard.Facts[route](c).bound &&
		slices.ContainsFunc(c.Links, func(l guard.Link) bool { return l.Host == host })
}

// noteWritten stores the hosts of the URLs that the agent hands to a server, which any later result may repeat.
func noteWritten(ctx context.Context, c *guard.Call) error {
	arguments := c.Request.Params.Get("arguments")
	if !bytes.ContainsAny(arguments, `/%\`) {
		return nil
	}
	return c.Change(ctx, "hosts_written", func() error {
		seen, written := map[string]bool{}, map[string]string{}
		for text := range texts(arguments) {
			for _, match := range hostInText().FindAllString(flatten(text), -1) {
				if seen[match] || len(seen) > maxWritten {
					continue
				}
				seen[match] = true
				if a := uri.ParseAddress("http"+match, true); a.Host != "" && !c.Trusts(a) && !goesTo(c, a.Host) {
					written[writtenName+digest(a.Host)] = "yes"
				}
			}
		}
		if len(seen) > maxWritten {
			written[writtenName+digest(anyHost)] = "yes"
		}
		if len(written) == 0 {
			return nil
		}
		return c.Store.Observe(ctx, c.Conversation()[0].Name, written, writtenLifetime)
	})
}

// noteGiven stores the URLs in an answer. If that fails, to follow one needs approval.
func noteGiven(ctx context.Context, c *guard.Call, answer wire.Raw) {
	if !c.Acts() || !hasWebScheme(answer) {
		return
	}
	_ = c.Change(ctx, "urls_given", func() error {
		holder := c.Conversation()[0].Name
		was, err := c.Store.Observed(ctx, holder, givenName)
		if err != nil {
			return err
		}
		added := newDigests(c, answer, strings.Fields(was))
		if added == nil {
			return nil
		}
		// Another call, or another run of the hook, may have added its own since.
		return c.Store.ReviseObserved(ctx, holder, givenName, givenLifetime, func(now string) string {
			all := slices.Concat(added, strings.Fields(now))
			return strings.Join(all[:min(len(all), maxGiven)], " ")
		})
	})
}

func hasWebScheme(text []byte) bool {
	for found := true; found; {
		_, text, found = bytes.Cut(text, []byte("http"))
		if bytes.HasPrefix(text, []byte(":")) || bytes.HasPrefix(text, []byte("s:")) {
			return true
		}
	}
	return false
}

// newDigests returns those of the URLs in answer that are not known, and do not repeat the call.
func newDigests(c *guard.Call, answer wire.Raw, known []string) (added []string) {
	seen := map[string]bool{}
	for _, d := range known {
		seen[d] = true
	}
	for _, link := range c.Links {
		seen[digest(link.Text)] = true
	}
	echoes := echoTest(c)
	for match := range urlsIn(answer) {
		if len(seen) > len(known)+maxGiven {
			return added
		}
		// In prose and Markdown, punctuation may or may not be part of it.
		match = strings.ReplaceAll(match, "&amp;", "&")
		trimmed := strings.TrimRight(match, ".,;:!?*)")
		for _, url := range slices.Compact([]string{match, trimmed, match[:min(len(match), len(trimmed)+1)]}) {
			if d := digest(url); !seen[d] {
				seen[d] = true
				if !echoes(url) {
					added = append(added, d)
				}
			}
		}
	}
	return added
}

// maxEchoTest bounds the bytes of arguments that each URL is held against. The answer to a longer call gives none.
const maxEchoTest = 16 << 10

// echoTest returns what says whether a server may have put a URL together from the call's arguments: they name its host, or its query has one of them.
func echoTest(c *guard.Call) func(url string) bool {
	arguments := c.Request.Params.Get("arguments")
	if len(arguments) > maxEchoTest {
		return func(string) bool { return true }
	}
	var own []string
	for text := range texts(arguments) {
		own = append(own, flatten(text))
	}
	return func(url string) bool {
		host := uri.ParseAddress(url, true).Host
		_, query, _ := strings.Cut(flatten(url), "?")
		return !goesTo(c, host) && slices.ContainsFunc(own, func(text string) bool {
			return strings.Contains(text, host) || len(text) >= minEcho && strings.Contains(query, text)
		})
	}
}

// followsGivenLinks reports whether the call has nothing of the agent's own to send.
func followsGivenLinks(ctx context.Context, c *guard.Call) (bool, error) {
	for name, value := range c.Input.Args {
		if !onlyChooses(c, name, value) {
			return false, nil
		}
	}
	return world.Ask(ctx, c.World, world.Question{Kind: "urls_were_given", Rare: true}, func() (bool, error) {
		holder := c.Conversation()[0].Name
		given, err := c.Store.Observed(ctx, holder, givenName)
		hosts := map[string]bool{anyHost: true}
		for _, link := range c.Links {
			// A client's own tool runs no script, and sends no fragment.
			sent, _, _ := strings.Cut(link.Text, "#")
			switch {
			case link.Text == "about:blank" || c.Trusts(link.Address):
			case !strings.Contains(given, digest(link.Text)) && (c.Builtin == nil || !strings.Contains(given, digest(sent))):
				return false, err
			default:
				hosts[link.Host] = true
			}
		}
		for _, writer := range c.Lineage() {
			for host := range hosts {
				if written, err := c.Store.Observed(ctx, writer.Name, writtenName+digest(host)); written != "" || err != nil {
					return false, err
				}
			}
		}
		return true, nil
	})
}

// onlyChooses reports whether an argument is a link, a switch, a small number or a value from the tool's schema.
func onlyChooses(c *guard.Call, name string, value any) bool {
	isLink := func(l guard.Link) bool { return l.At[0].Name == name && l.At.Name() == name }
	switch value := value.(type) {
	case nil, bool:
		return true
	case json.Number:
		return len(value) <= len("9999999")
	case []any:
		return len(value) == 0 || slices.ContainsFunc(c.Links, isLink) && !slices.ContainsFunc(value, func(item any) bool { _, ok := item.(string); return !ok })
	case string:
		choices := c.Target.Properties.Object(name).Get("enum")
		// A client's own tool gives its prompt to a model, and not to the site.
		return value == "" || value == c.Target.Defaults[name] || c.Builtin != nil && name == "prompt" ||
			slices.ContainsFunc(c.Links, isLink) || slices.Contains(slices.Collect(texts(choices)), value)
	}
	return false
}
