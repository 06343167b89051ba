package login

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
)

// A Challenge is what a server said when it turned a request away (RFC 6750, section 3).
type Challenge struct {
	Bearer   bool   // it named that scheme, as one that takes OAuth does
	Metadata string // the address of its resource metadata
	Scopes   []string
	// Lacking says that the token is good and its scopes are too few.
	Lacking bool
}

var (
	// A scheme's name, or a parameter with its value.
	challengePart = lazyregexp.New(`([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	quotedPair    = lazyregexp.New(`\\(.)`)
	// A scope goes into a command for the user to copy only if no shell would act on it.
	plainScope = lazyregexp.New(`^\w[\w.:/@+=-]{0,199}$`)
)

const maxHintedScopes = 16

// Challenged reports whether a login may fix resp.
func Challenged(resp *http.Response) (Challenge, bool) {
	var c Challenge
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return c, false
	}
	for _, header := range resp.Header.Values("WWW-Authenticate") {
		var bearer bool
		for _, m := range challengePart().FindAllStringSubmatch(header, -1) {
			switch name, value := strings.ToLower(m[1]), quotedPair().ReplaceAllString(m[2], "$1")+m[3]; {
			case m[0] == m[1]:
				bearer = name == "bearer"
				c.Bearer = c.Bearer || bearer
			case !bearer:
			case name == "resource_metadata":
				c.Metadata = value
			case name == "scope":
				c.Scopes = strings.Fields(value)
			case name == "error":
				c.Lacking = value == "insufficient_scope"
			}
		}
	}
	return c, c.Lacking || resp.StatusCode == http.StatusUnauthorized
}

// Needed is how the text of a [NeededError] starts.
const Needed = "it needs a login"

const whyExpired = "the last one has expired or been revoked"

// NeededError says that only a login helps. It reaches the model, and quotes
// nothing of the server's but plain scope names.
type NeededError struct {
	Server    string
	Challenge Challenge
	// LoginID is that of a principal's own login which did not do, if they have one.
	LoginID string
	why     string // empty if there has been no login
	own     bool
}

func (e *NeededError) Error() string {
	text, command, c := Needed, "mantlet login "+e.Server, e.Challenge
	var also string
	switch {
	case c.Lacking && len(c.Scopes) > 0 && len(c.Scopes) <= maxHintedScopes && !slices.ContainsFunc(c.Scopes, isOddScope):
		text, command = text+" with more scopes", command+" --scope "+strings.Join(c.Scopes, ",")
	case c.Lacking:
		text, also = text+" with more scopes", ", with --scope for those that its documentation names"
	case e.why != "":
		text += ": " + e.why
	case !c.Bearer:
		also = "; if it takes a key and not OAuth, check its `headers`"
	}
	if e.own {
		return text + "\nhint: a call to it gives the user a link"
	}
	return fmt.Sprintf("%s\nhint: the user can run `%s` in a terminal%s", text, command, also)
}

func isOddScope(scope string) bool { return !plainScope().MatchString(scope) }
