package verify_test

import (
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
)

func TestWhenGoesByEveryItemOfAList(t *testing.T) {
	batch := guardtest.Table{
		Config: guardtest.Config(`allow: ["*"], tools: {batch: {verify: {tool: show, when: {"steps[].action": [pay]}}}}`),
		Tools:  []string{"batch", "show"},
		Guards: bank.Guards,
	}
	unseen := guardtest.Want{Rule: "verify", Reason: "has not looked"}
	batch.Run(t, []guardtest.Case{
		{Name: "none acts", Tool: "batch", Arguments: `{"steps":[{"action":"wait"},{"action":"scroll"}]}`},
		{Name: "a later one acts", Tool: "batch", Arguments: `{"steps":[{"action":"wait"},{"action":"pay"}]}`, Want: unseen},
		{Name: "a later one cannot be told", Tool: "batch", Arguments: `{"steps":[{"action":"wait"},{}]}`, Want: unseen},
		{Name: "no item", Tool: "batch", Arguments: `{"steps":[]}`, Want: unseen},
		{Name: "after a look", Before: func(r *guardtest.Rig) { r.Call("show", `{}`).Passed() }, Tool: "batch", Arguments: `{"steps":[{"action":"wait"},{"action":"pay"}]}`},
	})
}
