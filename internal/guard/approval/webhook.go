package approval

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/outbound"
	"github.com/mantlet-mcp/mantlet/internal/sleep"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

const (
	postTimeout = 10 * time.Second
	postTries   = 3
	firstPause  = time.Second
	// maxOpen is how many announcements may be under way.
	maxOpen = 64
)

// An announcement is the body that tells a webhook of a waiting call.
type announcement struct {
	Version int    `json:"version"`
	Event   string `json:"event"`
	// Text is what a chat service shows.
	Text      string    `json:"text"`
	ID        string    `json:"id"`
	Principal string    `json:"principal"`
	Server    string    `json:"server"`
	Kind      string    `json:"kind"`
	Name      string    `json:"name,omitempty"`
	Expires   time.Time `json:"expires"`
	Console   string    `json:"console,omitempty"`
	Details   *View     `json:"details,omitempty"`
}

// inert keeps a name from becoming a link or a mention in a chat.
var inert = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'")

// newAnnouncement describes a waiting call. Without details, it holds nothing that the model wrote.
func newAnnouncement(p *Prompt, expires time.Time, console string, details bool) announcement {
	e := announcement{Version: 1, Event: "approval.waiting", ID: p.ID, Principal: p.Principal, Server: p.Server, Kind: p.Kind, Expires: expires.UTC(), Console: console}
	// A resource's name is its URI, which is an argument.
	if p.Kind == "tool" || p.Kind == "prompt" {
		e.Name = sanitize.Printable(fmt.Sprintf("%.200s", p.Name))
	}
	if details {
		e.Details = p.View(false)
	}
	where := console
	if where == "" {
		where = "mantlet approve " + p.ID
	}
	e.Text = fmt.Sprintf("A call of `%s` to `%s` waits for approval (%s): %s", inert.Replace(e.Principal), inert.Replace(strings.TrimSpace(e.Server+" "+e.Name)), e.ID, where)
	return e
}

// A webhookSender posts announcements. Its zero value is ready.
type webhookSender struct {
	log  zerolog.Logger // for faults of Mantlet's own
	open atomic.Int32
}

// announce returns at once. failed is told if e is not delivered before ctx ends or the call expires.
func (s *webhookSender) announce(ctx context.Context, to config.Endpoint, e announcement, failed func(error)) {
	if s.open.Add(1) > maxOpen {
		s.open.Add(-1)
		failed(fmt.Errorf("%d announcements are under way already", maxOpen))
		return
	}
	go func() {
		defer s.open.Add(-1)
		defer contain.Panic(&s.log, failed)
		ctx, cancel := context.WithDeadline(ctx, e.Expires)
		defer cancel()
		for try := 1; ; try++ {
			again, err := post(ctx, to, wire.Marshal(e))
			if err == nil {
				return
			}
			if !again || try == postTries || ctx.Err() != nil {
				failed(err)
				return
			}
			sleep.For(ctx, time.Duration(try)*firstPause)
		}
	}()
}

func post(ctx context.Context, to config.Endpoint, body []byte) (again bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	req, err := outbound.NewPost(ctx, to.URL, to.Headers, body)
	if err != nil {
		return false, err
	}
	resp, err := outbound.Do(req)
	if err != nil {
		return true, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return resp.StatusCode >= 500 || resp.StatusCode == http.StatusTooManyRequests, fmt.Errorf("it answered %d", resp.StatusCode)
	}
	return false, nil
}
