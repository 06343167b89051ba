package secret_test

import (
	"strings"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/guard/approval"
	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/guard/secret"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

func TestSecrets(t *testing.T) {
	type want = guardtest.Want
	token := "ghp_" + strings.Repeat("aB3xK9mQ7", 4)
	table := guardtest.Table{
		Config: guardtest.Config(`allow: ["*"], tools: {post: {labels: [egress]}}`) + "approval: {via: none}\n",
		Tools:  []string{"post", "save"},
		Guards: func(r *guardtest.Rig) []guard.Guard { return []guard.Guard{approval.New(r.Log), secret.Guard{}} },
	}
	// asShown returns arguments that hold text as a model would have been given it.
	masker := table.With(t).Masker()
	asShown := func(text string) string { return `{"body":` + string(wire.Quote(masker.ScrubText(text))) + `}` }
	table.Run(t, []guardtest.Case{
		{Name: "no secret goes out", Tool: "post", Arguments: `{"body":"the token is in the vault"}`},
		{Name: "a secret stays here", Tool: "save", Arguments: `{"body":"` + token + `"}`},
		{Name: "a secret goes out", Tool: "post", Arguments: `{"body":{"lines":["` + token + `"]}}`, Want: want{Rule: "approval", Reason: `"body" holds a secret`, Remedy: "a person's approval"}},
		{Name: "a placeholder would overwrite a secret", Tool: "save", Arguments: asShown("key = " + token), Want: want{Rule: "placeholder", Reason: "in the place of a secret", Remedy: "`redact: false`"}},
		{Name: "a placeholder would overwrite hidden text", Tool: "save", Arguments: asShown("a\U000E0068\U000E0069b"), Want: want{Rule: "placeholder", Reason: "in the place of hidden text", Remedy: "edit only around"}},
	})
}
