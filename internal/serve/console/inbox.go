package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/audit"
	"github.com/mantlet-mcp/mantlet/internal/config/pinfile"
	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/guard/pin"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

const refreshEvery = 400 * time.Millisecond

// An inbox is all that waits for a person.
type inbox struct {
	Approver string `json:"approver"`
	Warning  string `json:"warning,omitempty"`
	// Revision is the config's, and Broken says why there is none.
	Revision string   `json:"revision,omitempty"`
	Broken   *problem `json:"broken,omitempty"`
	// PinsFile says that definitions are trusted in a file, and not here.
	PinsFile bool `json:"pins_file,omitzero"`
	// Edits says that the config can be changed from here.
	Edits   bool     `json:"edits,omitzero"`
	Calls   []call   `json:"calls"`
	Changes []change `json:"changes"`
}

// A change is a definition that waits to be trusted.
type change struct {
	Shown    string `json:"shown"`
	Server   string `json:"server"`
	Origin   string `json:"origin"`
	Kind     string `json:"kind"`
	Name     string `json:"name"`
	Standing string `json:"standing"`
	Diff     string `json:"diff"`
}

func sealOffer(o state.Offer) string {
	return seal(o.Set.Scope, o.Set.Kind, o.Name, o.Pinned.Digest, o.Offered.Digest, o.Pinned.Text, o.Offered.Text)
}

func changeOf(o state.Offer) change {
	standing, diff := pinfile.Change(o.Pinned.Text, o.Offered.Text)
	return change{sealOffer(o), o.Set.Server, sanitize.Printable(o.Set.Origin), o.Set.Kind, sanitize.Printable(o.Name), standing, diff}
}

func (c *console) inbox(x *exchange) error {
	for in := (inbox{Approver: sanitize.Printable(x.approver.Name)}); ; {
		if err := c.refill(x.Context(), &in); err != nil {
			return err
		}
		shown := in
		shown.Calls = nil
		for _, one := range in.Calls {
			shown.Calls = append(shown.Calls, one.shownTo(x.approver))
		}
		if err := x.send(shown); err != nil || !x.follows() {
			return err
		}
		select {
		case <-time.After(refreshEvery):
		case <-x.Context().Done():
			return nil
		}
	}
}

// refill words only what in does not have yet, since arguments and definitions can be megabytes.
func (c *console) refill(ctx context.Context, in *inbox) error {
	pending, err := approval.Pending(ctx, c.Store)
	if err != nil {
		return err
	}
	offers, err := c.Store.Offers(ctx, "")
	if err != nil {
		return err
	}
	calls, changes := map[string]call{}, map[string]change{}
	for _, old := range in.Calls {
		calls[old.Shown] = old
	}
	for _, old := range in.Changes {
		changes[old.Shown] = old
	}
	*in = inbox{Approver: in.Approver}
	if snap, err := c.Config(ctx); err != nil {
		in.Broken = problemOf("every call is refused until this is fixed: " + err.Error())
	} else if snap != nil {
		in.Revision, in.Edits = snap.Revision, c.Editor != nil && c.Editor.Edits(snap.Config)
		if snap.Config.Observe {
			in.Warning = audit.ObserveWarning
		}
		if snap.Pins != nil {
			in.PinsFile, offers = true, nil // They are from before the pins file, which alone counts.
		}
	}
	for _, p := range pending {
		one, ok := calls[seal(p.Question()...)]
		if !ok {
			one = callOf(&p, false)
		}
		in.Calls = append(in.Calls, one)
	}
	for _, o := range offers {
		one, ok := changes[sealOffer(o)]
		if !ok {
			one = changeOf(o)
		}
		in.Changes = append(in.Changes, one)
	}
	return nil
}

func (c *console) findCall(x *exchange) (*approval.Call, error) {
	calls, err := approval.Pending(x.Context(), c.Store)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(calls, func(c approval.Call) bool { return strings.EqualFold(c.ID, x.PathValue("id")) })
	if i < 0 {
		return nil, refusal{http.StatusNotFound, approval.ErrNotWaiting}
	}
	return &calls[i], nil
}

func (c *console) wholeCall(x *exchange) error {
	found, err := c.findCall(x)
	if err != nil {
		return err
	}
	return x.send(callOf(found, true).shownTo(x.approver))
}

func (c *console) answer(x *exchange) error {
	var body struct {
		Decision string `json:"decision"`
		Shown    string `json:"shown"`
	}
	if err := x.read(&body); err != nil {
		return err
	}
	found, err := c.findCall(x)
	switch {
	case err != nil:
		return err
	case body.Shown != seal(found.Question()...):
		return refusal{http.StatusConflict, approval.ErrNotWaiting}
	case found.InForm():
		return refusal{http.StatusConflict, approval.ErrInForm}
	case !slices.Contains(found.Decisions(), body.Decision):
		return refusal{http.StatusBadRequest, fmt.Errorf("the decision must be one of: %s", strings.Join(found.Decisions(), ", "))}
	case body.Decision != approval.Deny && !x.approver.mayAllow(found.Principal):
		return refusal{http.StatusForbidden, errors.New("this is your own call\nhint: ask another approver")}
	}
	answer := state.Answer{Decision: body.Decision, Approver: x.approver.Name + ", in the console"}
	if p := x.approver.Principal; p != nil && body.Decision != approval.Deny {
		who := approval.NewIdentity(p.ID, p.Groups, p.Claims)
		if err := found.Bars(x.Context(), c.Catalog.Current(), who); err != nil {
			return refusal{http.StatusForbidden, fmt.Errorf("%w\nhint: ask another approver", err)}
		}
		answer.Identity = who.Encode()
	}
	if err := found.Answer(x.Context(), c.Store, answer); errors.Is(err, approval.ErrNotWaiting) {
		return refusal{http.StatusConflict, err}
	} else if err != nil {
		return err
	}
	return x.send(answer)
}

func (c *console) trust(x *exchange) error {
	var body struct {
		Shown string `json:"shown"`
	}
	if err := x.read(&body); err != nil {
		return err
	}
	if snap, _ := c.Config(x.Context()); snap != nil && snap.Pins != nil {
		return refusal{http.StatusConflict, errors.New("the config has a pins file, so nothing was trusted\nhint: run `mantlet trust` to see how to update that file")}
	}
	offers, err := c.Store.Offers(x.Context(), "")
	if err != nil {
		return err
	}
	i := slices.IndexFunc(offers, func(o state.Offer) bool { return sealOffer(o) == body.Shown })
	if i < 0 {
		return refusal{http.StatusConflict, errors.New("that is no longer what the server offers, so nothing was trusted\nhint: read the diff that is shown now")}
	}
	if err := c.Store.Trust(x.Context(), x.approver.Name, offers[i:i+1]); err != nil {
		return err
	}
	c.Record(pin.Trusted(x.approver.Name, offers[i]))
	return x.send(changeOf(offers[i]))
}
