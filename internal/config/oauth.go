package config

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

// OAuth is what `mantlet login` needs for a server that does not let a client register itself.
type OAuth struct {
	ClientID, ClientSecret string
	Scopes                 []string // nil leaves them to the server
	RedirectURI            string   // empty for a free port
	Shared                 bool     // the login serves every principal, and not only the person who made it
}

func (d *decoder) oauth(e entry) (o OAuth) {
	present := d.fields(e, fields{
		"client_id":     func(e entry) { o.ClientID, _ = d.filled(e) },
		"client_secret": func(e entry) { o.ClientSecret, _ = d.filled(e) },
		"redirect_uri":  func(e entry) { o.RedirectURI = d.redirect(e) },
		"shared":        func(e entry) { o.Shared = d.boolean(e) },
		"scopes":        func(e entry) { o.Scopes = d.words(e) },
	})
	if o.ClientSecret != "" {
		d.require(e, present, "add the client_id that the secret belongs to", "client_id")
	}
	return o
}

func (d *decoder) redirect(e entry) string {
	text, ok := d.filled(e)
	if ok && !isLoopbackPort(text) {
		d.fail(e.value, "redirect_uri is not an http address with a port on this machine", "write it like http://localhost:8976/callback")
	}
	return text
}

func isLoopbackPort(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return err == nil && port > 0 && u.Scheme == "http" && slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname())
}

// checkOAuth refuses an oauth key that a header would leave without effect.
func (d *decoder) checkOAuth(s *Server, present map[string]entry) {
	for name := range s.Headers {
		if e, ok := present["oauth"]; ok && http.CanonicalHeaderKey(name) == "Authorization" {
			d.fail(e.key, fmt.Sprintf("server %q has both oauth and an Authorization header", s.Name), "keep oauth to log in, or the header to send a key")
		}
	}
}

// Expand returns o with the variables in ClientID and ClientSecret expanded. It is
// apart from [Server.Expand] since only a login needs them, and not the proxy.
func (o OAuth) Expand(lookup func(string) (string, bool)) (OAuth, error) {
	var errs []error
	fail := func(what, _ string) {
		errs = append(errs, fmt.Errorf("oauth: %s\nhint: write ${VAR}, and set it for this command", what))
	}
	o.ClientID, o.ClientSecret = substitute(o.ClientID, lookup, fail), substitute(o.ClientSecret, lookup, fail)
	return o, errors.Join(errs...)
}
