package console

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/policy"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// maxProposals is how many can still be saved, the newest first.
const maxProposals = 16

// An Editor works out changes to the config of the person at the machine. An error says why there is none to make.
type Editor interface {
	// Edits reports whether it changes a config such as c.
	Edits(c *config.Config) bool
	// Fix is the change that lets the refused call with this reference through.
	Fix(ctx context.Context, ref string) (*Proposal, error)
	// Access is the change that puts a tool on one of its server's lists.
	Access(ctx context.Context, server, tool string, list config.Standing) (*Proposal, error)
}

// A Proposal is a change to a config file that has not been saved.
type Proposal struct {
	// Subject says what it is for, and Notes what follows from it.
	Subject string   `json:"subject"`
	Notes   []string `json:"notes"`
	File    string   `json:"file"`
	// Diff is empty if nothing needs to change.
	Diff string `json:"diff"`
	// Save writes the text that Diff was made from, unless the file has changed since.
	Save func() error `json:"-"`
}

// A kept proposal waits on this side for its button, so that a request can only say which one to save.
type kept struct {
	Proposal
	Shown string `json:"shown"`
}

type proposals struct {
	mu   sync.Mutex
	kept []kept
}

func (p *proposals) keep(one kept) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kept = append(p.kept[max(0, len(p.kept)+1-maxProposals):], one)
}

// save spends a proposal. The lock also keeps two tabs from saving at once.
func (p *proposals) save(shown string) (Proposal, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.kept, func(k kept) bool { return k.Shown == shown })
	if i < 0 {
		return Proposal{}, errors.New("that change is no longer on offer, so nothing was saved\nhint: close this, and ask for it again")
	}
	found := p.kept[i].Proposal
	p.kept = slices.Delete(p.kept, i, i+1)
	return found, found.Save()
}

func (c *console) proposeFix(x *exchange) error {
	ref := strings.ToLower(x.PathValue("ref"))
	if !audit.IsRef(ref) {
		return refusal{http.StatusNotFound, errors.New("no record has this reference")}
	}
	return c.startingServers(x, func() error {
		p, err := c.Editor.Fix(x.Context(), ref)
		return c.offer(x, p, err)
	})
}

func (c *console) proposeAccess(x *exchange) error {
	q := x.URL.Query()
	p, err := c.Editor.Access(x.Context(), q.Get("server"), q.Get("tool"), config.Standing(q.Get("access")))
	return c.offer(x, p, err)
}

func (c *console) offer(x *exchange, p *Proposal, err error) error {
	if err != nil {
		return refusal{http.StatusConflict, err}
	}
	one := kept{Proposal: *p}
	if p.Diff != "" {
		one.Shown = rand.Text()
		c.proposals.keep(one)
	}
	one.Subject, one.File, one.Diff, one.Notes = sanitize.Printable(p.Subject), sanitize.Printable(p.File), printableDiff(p.Diff), nil
	for _, note := range p.Notes {
		one.Notes = append(one.Notes, sanitize.Printable(note))
	}
	return x.send(one)
}

func (c *console) saveProposal(x *exchange) error {
	var body struct {
		Shown string `json:"shown"`
	}
	if err := x.read(&body); err != nil {
		return err
	}
	saved, err := c.proposals.save(body.Shown)
	if err != nil {
		return refusal{http.StatusConflict, err}
	}
	c.Record(audit.Entry{
		Event: audit.EventDecision, Verdict: string(policy.Allow), Method: "config", URI: saved.File,
		Approver: x.approver.Name, Reasons: append([]string{saved.Subject}, saved.Notes...),
	})
	return x.send(map[string]string{"file": sanitize.Printable(saved.File)})
}
