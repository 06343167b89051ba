package console

import (
	"net/http"

	"github.com/mantlet-mcp/mantlet/internal/serve/auth"
)

// Team returns a console for the approvers that gate knows. It sets options.Identify, and changes no config.
func Team(gate *auth.Gate, options Options) http.Handler {
	options.Editor = nil
	options.Identify = func(r *http.Request) (Approver, error) {
		who, ownCalls, no := gate.Approver(r)
		if no != nil {
			return Approver{}, no
		}
		return Approver{Name: who.ID, Principal: who, OthersOnly: !ownCalls}, nil
	}
	mux := http.NewServeMux()
	mux.Handle("/", New(options))
	logins{options.Catalog, gate, options.Record}.route(mux)
	for pattern, serve := range map[string]func(*exchange) error{
		"GET /api/sign-in": func(x *exchange) error {
			return x.send(map[string]bool{"provider": gate.OffersSignIn(x.Context()), "logins": options.Catalog.Current().Config.Auth.OwnLogins()})
		},
		"POST /api/sign-in/begin": func(x *exchange) error {
			begun, err := gate.BeginSignIn(x.Request)
			if err != nil {
				return refusal{http.StatusUnauthorized, err}
			}
			return x.send(begun)
		},
		"POST /api/sign-in/finish": func(x *exchange) error { return finishSignIn(gate, x) },
	} {
		mux.Handle(pattern, guarded(endpoint(anyone, serve)))
	}
	return mux
}

func anyone(*http.Request) (Approver, error) { return Approver{}, nil }

func finishSignIn(gate *auth.Gate, x *exchange) error {
	var body struct {
		Code     string `json:"code"`
		Verifier string `json:"verifier"`
	}
	if err := x.read(&body); err != nil {
		return err
	}
	token, err := gate.FinishSignIn(x.Request, body.Code, body.Verifier)
	if err != nil {
		return refusal{http.StatusUnauthorized, err}
	}
	return x.send(map[string]string{"token": token})
}
