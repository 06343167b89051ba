package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/mantlet-mcp/mantlet/internal/config"
)

// A SignIn is the start of a browser's code flow. The tab keeps State and
// Verifier, so that any replica can finish it and no cookie is needed.
type SignIn struct {
	URL      string `json:"url"`
	State    string `json:"state"`
	Verifier string `json:"verifier"`
}

// OffersSignIn reports whether a browser can get its token from the provider.
func (g *Gate) OffersSignIn(ctx context.Context) bool { return offersSignIn(g.current(ctx)) }

func offersSignIn(a *config.Auth) bool {
	return a != nil && (a.Approvers != nil || a.OwnLogins()) && a.OIDC != nil && a.OIDC.ClientID != ""
}

func (g *Gate) flow(r *http.Request, a *config.Auth) (flow *oauth2.Config, options []oauth2.AuthCodeOption, _ error) {
	if !offersSignIn(a) {
		return nil, nil, errors.New("there is no provider to sign in with\nhint: paste a token, or set auth.oidc.client_id")
	}
	d, err := g.providerOf(a.OIDC).discover(r.Context())
	if err != nil {
		return nil, nil, g.refuse(r, a, err)
	}
	client, err := config.OAuth{ClientSecret: a.OIDC.ClientSecret}.Expand(os.LookupEnv)
	if err != nil {
		return nil, nil, err
	}
	flow = &oauth2.Config{
		ClientID: a.OIDC.ClientID, ClientSecret: client.ClientSecret, Endpoint: d.endpoint, RedirectURL: ConsoleURL(resource(a, r)),
		Scopes: append([]string{oidc.ScopeOpenID}, slices.DeleteFunc(slices.Clone(a.OIDC.Scopes), func(s string) bool { return s == oidc.ScopeOpenID })...),
	}
	// RFC 8707. A provider that names audiences otherwise may refuse the parameter.
	if a.OIDC.Audience == resource(a, r) {
		options = append(options, oauth2.SetAuthURLParam("resource", a.OIDC.Audience))
	}
	return flow, options, nil
}

// BeginSignIn returns where to send the browser that sent r.
func (g *Gate) BeginSignIn(r *http.Request) (SignIn, error) {
	flow, options, err := g.flow(r, g.current(r.Context()))
	if err != nil {
		return SignIn{}, err
	}
	s := SignIn{State: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	s.URL = flow.AuthCodeURL(s.State, append(options, oauth2.S256ChallengeOption(s.Verifier))...)
	return s, nil
}

// FinishSignIn trades the code that the browser came back with for a token that Identify accepts.
func (g *Gate) FinishSignIn(r *http.Request, code, verifier string) (token string, _ error) {
	a := g.current(r.Context())
	flow, options, err := g.flow(r, a)
	if err != nil {
		return "", err
	}
	// Anyone can ask for this, and each costs the provider a request.
	if !g.signIns.Allow() {
		return "", errors.New("too many people are signing in\nhint: try again in a moment")
	}
	ctx := withProviderClient(r.Context())
	granted, err := flow.Exchange(ctx, code, append(options, oauth2.VerifierOption(verifier))...)
	if err != nil {
		// Its description may quote the client's secret.
		reason := "no answer"
		if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
			reason = fmt.Sprintf("%s %.50s", answer.Response.Status, answer.ErrorCode)
		}
		return "", fmt.Errorf("the provider did not accept the sign-in: %s\nhint: try again, or check auth.oidc.client_id and client_secret", reason)
	}
	// Some providers put the groups only in the ID token, and some make only the access token for the audience.
	id, _ := granted.Extra("id_token").(string)
	for _, candidate := range []string{granted.AccessToken, id} {
		switch p, failure := g.verify(r.Context(), a, candidate); {
		case failure == nil && a.Approvers.Includes(p.Groups):
			return candidate, nil
		case errors.Is(failure, ErrRevoked):
			return "", failure
		case failure == nil:
			token = candidate
		case err == nil, errors.Is(failure, errGroupsLeftOut):
			err = failure
		}
	}
	// The other token may have no groups only because they are never put in it.
	if errors.Is(err, errGroupsLeftOut) {
		return "", fmt.Errorf("the sign-in is refused: %w", err)
	}
	if token == "" {
		return "", fmt.Errorf("the provider gave no token that Mantlet accepts: %w\nhint: have it put auth.oidc.audience in this client's tokens", err)
	}
	return token, nil
}
