package clients

import (
	"errors"
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config/project"
)

// A Direct is a server that a client reaches around Mantlet.
type Direct struct {
	Client, Name, File string
	Fix                string
	// Shared says that it is a team's Mantlet endpoint, which has its own rules.
	Shared bool
}

// TokenPrefix starts each token that `mantlet token` makes.
const TokenPrefix = "mantlet_"

// isShared tells an endpoint by the token that s sends it. A repository's file could claim that of any server.
func (m Machine) isShared(s *server) bool {
	for name, value := range s.Headers {
		if strings.EqualFold(name, "Authorization") && strings.HasPrefix(m.expand(value), "Bearer "+TokenPrefix) {
			return s.URL != "" && !s.repository
		}
	}
	return false
}

// Reached returns the enabled servers that a client started in m.Dir has besides Mantlet.
// It changes nothing. With an error, it returns those of the files that it could read.
func Reached(m Machine) ([]Direct, error) {
	r := newReader(m)
	claude, claudeErr := r.claudeServers()
	codex, codexErr := r.codexServers()
	var direct []Direct
	here := m.project()
	for _, s := range append(claude, codex...) {
		if s.off || s.guarded || s.project != "" && !s.repository && project.Realpath(s.project) != here || s.file.client == Claude && r.disabledIn(here, s) {
			continue
		}
		fix := "run `mantlet init`"
		switch barred := m.barred(s); {
		case barred != "":
			fix = barred
		case s.stays != "":
			fix = "move it by hand, or remove it: " + s.stays
		case s.repository:
			fix = "run `mantlet init --repo`, or turn it off in the client"
		}
		direct = append(direct, Direct{s.file.client.title(), s.name, s.file.path, fix, m.isShared(s)})
	}
	return direct, errors.Join(slices.Concat(r.skipped, r.unread, []error{claudeErr, codexErr})...)
}
