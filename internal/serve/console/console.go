// Package console is the approvers' page and its JSON API.
//
// [New] serves whoever an Identify function names, and knows nothing of how.
// [Door] is one such function: a link that works once, for one person on loopback.
// [Team] has another: the bearer tokens of `mantlet serve`.
//
// Text from a model or a server leaves the API with nothing invisible in it, and
// the page puts it only into text nodes.
package console

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/http"
	"path"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config/snapshot"
	"github.com/mantlet-mcp/mantlet/internal/serve/auth"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

//go:embed page
var page embed.FS

// Trusted Types with no policy allowed makes the browser refuse to parse any string as HTML.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Options say what a console shows, and to whom.
type Options struct {
	// Identify names the approver who sent r, or says why there is none. It is
	// asked for each request to the API, and again before each line of a stream.
	Identify func(r *http.Request) (Approver, error)
	Store    state.Store
	// Catalog is needed if an approver can have a Principal.
	Catalog *catalog.Catalog
	// StateDir holds the audit log.
	StateDir string
	// Config returns the config as of now, or why it is broken. Both are nil if there is none.
	Config func(context.Context) (*snapshot.Snapshot, error)
	// Record writes what a person has done here to the audit log.
	Record func(audit.Entry)
	// Tools lists every tool. The console makes one such call at a time.
	Tools func(context.Context, Approver) ([]ServerTools, error)
	// Editor is nil in a console that changes no config.
	Editor Editor
}

// An Approver is who sent a request.
type Approver struct {
	Name       string
	Principal  *auth.Principal // nil for the person at the machine
	OthersOnly bool            // they cannot allow a call that they made
}

func (a Approver) mayAllow(principal string) bool { return !a.OthersOnly || principal != a.Name }

type console struct {
	Options
	surveying chan struct{} // holds a token while servers run for the console
	proposals proposals
}

// New returns the page at / and the API under /api/. The page's addresses are relative, so it works under any prefix.
func New(options Options) http.Handler {
	c := &console{Options: options, surveying: make(chan struct{}, 1)}
	files, _ := fs.Sub(page, "page") // It fails only for a malformed name.
	mux := http.NewServeMux()
	mux.Handle("GET /{file...}", pageFiles(files))
	routes := map[string]func(*exchange) error{
		"GET /api/inbox":           c.inbox,
		"GET /api/approvals/{id}":  c.wholeCall,
		"POST /api/approvals/{id}": c.answer,
		"POST /api/trust":          c.trust,
		"GET /api/audit":           c.activity,
		"GET /api/audit/{ref}":     c.records,
		"GET /api/tools":           c.tools,
	}
	if options.Editor != nil {
		routes["GET /api/config/fix/{ref}"], routes["GET /api/config/access"], routes["POST /api/config"] = c.proposeFix, c.proposeAccess, c.saveProposal
	}
	for pattern, serve := range routes {
		mux.Handle(pattern, endpoint(options.Identify, serve))
	}
	return guarded(mux)
}

// pageFiles names each type itself: Windows' registry can call a script text/plain, which no browser then runs.
func pageFiles(files fs.FS) http.Handler {
	types := map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}
	server := http.FileServerFS(files)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if contentType, ok := types[path.Ext(r.URL.Path)]; ok {
			w.Header().Set("Content-Type", contentType)
		}
		server.ServeHTTP(w, r)
	})
}

// guarded keeps other sites from framing, reading or posting to next.
func guarded(next http.Handler) http.Handler {
	var crossOrigin http.CrossOriginProtection
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		if crossOrigin.Check(r) != nil {
			fail(w, refusal{http.StatusForbidden, errors.New("requests from another origin are not accepted")})
			return
		}
		next.ServeHTTP(w, r)
	})
}

// seal stands for what a person was shown. A decision must bring it back.
func seal(parts ...string) string {
	sum := sha256.Sum256(wire.Marshal(parts))
	return hex.EncodeToString(sum[:])
}
