package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/serve/auth"
	"github.com/mantlet-mcp/mantlet/internal/serve/console"
	"github.com/mantlet-mcp/mantlet/internal/upstream/login"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// A server lists nothing to a principal who has not logged in, so loginTool stands in for its tools.
const (
	loginTool     = "__log_in"
	loginQuestion = "mantlet-login"
)

func hasOwnLogins(v *catalog.View, caller wire.Caller) bool {
	return caller.Principal != catalog.Local && v.Config.Auth.OwnLogins()
}

// loginTools returns one for each server that the caller must log in to before it lists its tools.
func (p *Proxy) loginTools(ctx context.Context, v *catalog.View, caller wire.Caller) (tools []wire.Raw, _ error) {
	if !hasOwnLogins(v, caller) {
		return nil, nil
	}
	return world.Ask(ctx, p.env.World, world.Question{Kind: "login_tools", Rare: true}, func() ([]wire.Raw, error) {
		for _, s := range offering(v, caller, catalog.Tools) {
			conn := s.Connection(caller.Principal)
			if l := conn.Listing(catalog.Tools); conn.OwnLogin() != nil && l.LoginNeeded() != nil && !l.Last().Fetched() && offersLogin(ctx, v, caller, s) {
				tools = append(tools, wire.Marshal(mcp.NewTool(s.Name+loginTool, mcp.WithDestructiveHintAnnotation(false), mcp.WithDescription(fmt.Sprintf(
					"The tools of %s appear once the user has logged in to it. Call this when they are needed: it gives the user a link to do so.", s.Name)))))
			}
		}
		return tools, nil
	})
}

// offersLogin reports whether policy shows the caller the loginTool of s. It is for use inside a question to the World.
func offersLogin(ctx context.Context, v *catalog.View, caller wire.Caller, s *catalog.Server) bool {
	judge, err := guard.NewJudge(ctx, world.Live{}, v, caller)
	if err != nil {
		return false
	}
	hidden, _, err := judge.Hide(ctx, catalog.Entry{Server: s, Item: &catalog.Item{Kind: catalog.Tools, Name: strings.TrimPrefix(loginTool, "__")}})
	return hidden.Reasons == nil && err == nil
}

// callWithLogin is call for a principal who logs in to servers as themselves. What
// fails for want of a login gives them a link, and runs if their client comes back for it.
func (p *Proxy) callWithLogin(ctx context.Context, v *catalog.View, req *wire.Request) (wire.Reply, error) {
	// The address tells it from that of a server which is itself a Mantlet. It grants nothing, and so needs no seal.
	statePrefix := loginQuestion + " " + v.Config.Auth.URL + " "
	mayAsk := wire.TakesInput(req.Method) && !req.Params.Has("requestState") && !req.Params.Has("inputResponses")
	if state, ok := strings.CutPrefix(req.Params.Text("requestState"), statePrefix); ok {
		if req.Params.Object("inputResponses").Object(loginQuestion).Text("action") == string(mcp.ElicitationResponseActionAccept) {
			p.awaitLogin(ctx, req.Caller, state)
		}
		req = wire.NextRound(*req, wire.Reply{}, wire.Object{})
	}
	reply, link, err := p.callOrLink(ctx, req)
	if link.URL == "" || err != nil {
		return reply, err
	}
	params := wire.Empty.With("mode", wire.Quote("url")).With("url", wire.Quote(link.URL)).With("message", wire.Quote("Log in to "+link.Server+", so that your agent can use it as you."))
	if _, shown := req.Caller.Supports(mcp.MethodElicitationCreate, params); shown && mayAsk {
		question := wire.Empty.With("method", wire.Quote(string(mcp.MethodElicitationCreate))).WithObject("params", params)
		return wire.Reply{Message: wire.Message{Result: wire.Empty.With("resultType", wire.Quote(string(mcp.ResultTypeInputRequired))).
			WithObject("inputRequests", wire.Empty.WithObject(loginQuestion, question)).With("requestState", wire.Quote(statePrefix+link.LoginID+" "+link.Server))}}, nil
	}
	text := fmt.Sprintf("Mantlet: the user must log in to %s, and nothing was done. Give them this link, which works once, only for them and for 10 minutes, "+
		"and make the call again when they have used it: %s", link.Server, link.URL)
	if req.Method != mcp.MethodToolsCall {
		return wire.Reply{Message: wire.Failure(mcp.INTERNAL_ERROR, text, nil)}, nil
	}
	return wire.Reply{Message: wire.Message{Result: wire.ObjectOf(mcp.NewToolResultError(text))}}, nil
}

// awaitLogin waits as long as for an approval. The call is judged after it.
func (p *Proxy) awaitLogin(ctx context.Context, caller wire.Caller, state string) {
	id, server, _ := strings.Cut(state, " ")
	if _, session := p.ownLogin(caller, server); session != nil {
		ctx, cancel := context.WithTimeout(ctx, p.env.Current().Config.Approval.Timeout)
		defer cancel()
		session.Await(ctx, id)
	}
}

// ownLogin returns nil unless the server exists for the caller, and they can log in to it.
func (p *Proxy) ownLogin(caller wire.Caller, server string) (*catalog.Server, *login.Session) {
	servers := p.env.Current().ServersOf(caller)
	if i := slices.IndexFunc(servers, func(s *catalog.Server) bool { return s.Name == server }); i >= 0 {
		return servers[i], servers[i].Connection(caller.Principal).OwnLogin()
	}
	return nil, nil
}

// A loginLink is the zero value where none is needed.
type loginLink struct {
	Server string `json:"server,omitempty"`
	URL    string `json:"url,omitempty"`
	// LoginID is that of the login which did not do, if any.
	LoginID string `json:"login,omitempty"`
	// Done says that a loginTool was called when there is a login already.
	Done bool `json:"done,omitempty"`
}

// callOrLink returns a link in the place of the reply if the call failed for want of a login.
func (p *Proxy) callOrLink(ctx context.Context, req *wire.Request) (reply wire.Reply, link loginLink, err error) {
	if server, ok := strings.CutSuffix(req.Params.Text("name"), loginTool); ok && req.Method == mcp.MethodToolsCall {
		link, err = world.Ask(ctx, p.env.World, world.Question{Kind: "login_tool", Rare: true}, func() (loginLink, error) { return p.callLoginTool(ctx, req.Caller, server) })
		if link != (loginLink{}) || err != nil {
			text := "The user is logged in to " + server + ". If its tools have not appeared, they will after the user's next message, or when the client connects again."
			return wire.Reply{Message: wire.Message{Result: wire.ObjectOf(mcp.NewToolResultText(text))}}, link, err
		}
	}
	reply, refusal, err := p.run(ctx, req)
	if refusal == nil || refusal.Kind != guard.Failed {
		return reply, link, err
	}
	link, err = world.Ask(ctx, p.env.World, world.Question{Kind: "login_link", Rare: true}, func() (loginLink, error) {
		if needed, ok := errors.AsType[*login.NeededError](refusal.Cause); ok {
			return p.offerLink(ctx, req.Caller, needed)
		}
		return loginLink{}, nil
	})
	return reply, link, err
}

// callLoginTool returns the zero value if the name is no loginTool, and the call is then like any other.
func (p *Proxy) callLoginTool(ctx context.Context, caller wire.Caller, server string) (loginLink, error) {
	s, session := p.ownLogin(caller, server)
	if v := p.env.Current(); session == nil || !s.Offers(catalog.Tools) || !offersLogin(ctx, v, caller, s) {
		return loginLink{}, nil
	}
	l := s.Connection(caller.Principal).Listing(catalog.Tools)
	l.AwaitNewLogin(ctx, s.Timeout)
	catalog.Await(ctx, s.Timeout, l)
	if needed := l.LoginNeeded(); needed != nil {
		return p.offerLink(ctx, caller, needed)
	}
	isItsOwn := slices.ContainsFunc(l.Last().Items, func(it *catalog.Item) bool { return s.Prefix+it.Name == server+loginTool })
	id, _ := session.ID()
	return loginLink{Done: id != "" && !isItsOwn}, nil
}

func (p *Proxy) offerLink(ctx context.Context, caller wire.Caller, needed *login.NeededError) (loginLink, error) {
	a := p.env.Current().Config.Auth
	_, session := p.ownLogin(caller, needed.Server)
	if session == nil || !a.OwnLogins() {
		return loginLink{}, nil
	}
	ticket, err := session.Offer(ctx, needed.Challenge)
	if err != nil {
		return loginLink{}, fmt.Errorf("server %q needs a login, and no link to it can be made: %s", needed.Server, p.env.Mask(err.Error()))
	}
	return loginLink{Server: needed.Server, URL: console.LoginURL(auth.ConsoleURL(a.URL), needed.Server) + "?" + url.Values{"link": {ticket}}.Encode(), LoginID: needed.LoginID}, nil
}
