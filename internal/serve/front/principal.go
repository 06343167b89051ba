package front

import (
	"context"
	"errors"
	"maps"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/contain"
	"github.com/mantlet-mcp/mantlet/internal/serve/auth"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

// A visit is an HTTP request whose sender is known.
type visit struct {
	*http.Request
	who *auth.Principal
}

// A stamp puts on a session's caller what the credentials of one request say.
type stamp func(wire.Caller) wire.Caller

func unstamped(caller wire.Caller) wire.Caller { return caller }

// stampOf lets a call outlive its token if newest, which may be nil, has by then returned its renewal.
// A subscription also outlives a token that was replaced: it does nothing, and its client cannot be told that it has ended.
func (h *httpFront) stampOf(r visit, method mcp.MCPMethod, newest func() *auth.Principal) stamp {
	who, traceparent := r.who, r.Header.Get("Traceparent")
	lapsed := func(ctx context.Context) error {
		err := h.Gate.Lapsed(ctx, who)
		if err != nil && newest != nil && (errors.Is(err, auth.ErrExpired) || method == mcp.MethodResourcesSubscribe) {
			if renewed := newest(); who.HasJust(renewed.Groups) {
				return h.Gate.Lapsed(ctx, renewed)
			}
		}
		return err
	}
	return func(caller wire.Caller) wire.Caller {
		caller.Principal, caller.Groups, caller.Claims, caller.Lapsed = who.ID, who.Groups, who.Claims, lapsed
		caller.Traceparent = traceparent
		return caller
	}
}

// watch has a stream of notifications end, by stop, when its token no longer holds.
func (h *httpFront) watch(out *stream, r visit, stop func()) {
	out.admitted = func() bool {
		// The keep-alive's timer asks too.
		defer contain.Panic(&h.Log, func(error) { stop() })
		err := h.Gate.Lapsed(r.Context(), r.who)
		if err != nil {
			stop()
		}
		return err == nil
	}
}

// charge counts a request against its principal's limits, or refuses it.
func (h *httpFront) charge(out *stream, r visit, m wire.Message) (release func(), ok bool) {
	use := auth.Call
	if m.Method == mcp.MethodSubscriptionsListen {
		use = auth.Session
	}
	no := h.Gate.Spend(r.who)
	if no == nil {
		release, no = h.Gate.Hold(r.who, use)
	}
	if no != nil {
		out.refuse(no, m.ID)
	}
	return release, no == nil
}

func (s *stream) refuse(no *auth.Refusal, id wire.Raw) {
	maps.Copy(s.w.Header(), no.Header)
	code := mcp.INTERNAL_ERROR
	if no.Status == http.StatusUnauthorized {
		code = mcp.INVALID_REQUEST
	}
	s.fail(no.Status, id, code, no.Reason)
}

// identify returns r with its sender, or refuses it before its body is read.
func (h *httpFront) identify(out *stream, r *http.Request) (_ visit, ok bool) {
	who, no := h.senderOf(r)
	if no != nil {
		out.refuse(no, nil)
	}
	return visit{r, who}, no == nil
}

// senderOf returns who sent r, or why they are refused.
func (f *Front) senderOf(r *http.Request) (*auth.Principal, *auth.Refusal) {
	who, no := f.Gate.Identify(r)
	if no == nil {
		no = f.checkSite(r, who)
	}
	return who, no
}

// checkSite keeps out a web page that the user has open, which loopback alone
// does not: Host stops DNS rebinding, and Origin a cross-site request. A page
// that rebinds a name has no token, so with one any name will do.
func (f *Front) checkSite(r *http.Request, who *auth.Principal) *auth.Refusal {
	anonymous := who.ID == auth.Local
	switch {
	case anonymous && !isLoopbackHost(r):
		return &auth.Refusal{Status: http.StatusForbidden, Reason: "the Host header must name localhost or a loopback address"}
	case r.Header["Origin"] == nil, anonymous && isOwnOrigin(r), !anonymous && f.Gate.IsOwnOrigin(r):
		return nil
	}
	return &auth.Refusal{Status: http.StatusForbidden, Reason: "requests from another Origin are not accepted"}
}

// Guarded returns a route that admits those whom /mcp does.
func (f *Front) Guarded(serve func(http.ResponseWriter, *http.Request, *auth.Principal)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, no := f.senderOf(r)
		if no != nil {
			maps.Copy(w.Header(), no.Header)
			http.Error(w, no.Reason, no.Status)
			return
		}
		serve(w, r, who)
	})
}
