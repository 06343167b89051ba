package budget

import (
	"fmt"
	"slices"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/state"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/internal/world"
)

// managedKey is that of the questions about the managed file's budgets.
const managedKey = "managed"

// A bill is what a call costs of the budgets that one store counts.
type bill struct {
	state.Bill
	store state.Store
	// lookup is the question that its balance answers. A recording with no answer had spent nothing.
	lookup world.Question
	// budgets are in the order of Charges.
	budgets []config.Budget
}

func (g *Guard) billsFor(c *guard.Call) (bills []*bill, _ error) {
	if !c.OwnLook {
		own, err := billFor(c, c.View.Config.Budgets, c.Target.Server.Name)
		if err != nil {
			return nil, err
		} else if own != nil {
			bills = append(bills, own)
		}
	}
	// Mantlet knows that its own script only reads. That the action's tool does is just the user's word.
	m := c.View.Config.Managed
	if m == nil || c.OwnLook && c.Target.Name != c.Parent.Target.Name {
		return bills, nil
	}
	managed, err := billFor(c, m.Budgets, c.Target.Server.ManagedName)
	if managed != nil {
		// The user chooses the store, and with `auth` the principals.
		managed.store, managed.Principal, managed.lookup.Key = g.storeAt(m.StateDir), catalog.Local, managedKey
		bills = append(bills, managed)
	}
	return bills, err
}

func (b *bill) mayAsk() bool {
	return slices.ContainsFunc(b.budgets, func(budget config.Budget) bool { return budget.Ask })
}

// billFor returns nil if none of budgets covers c on the server of that name.
func billFor(c *guard.Call, budgets []config.Budget, server string) (*bill, error) {
	b := bill{lookup: world.Question{Kind: "budget", Rare: true}}
	for _, budget := range budgets {
		if !budget.Covers(server, c.Target.Name) {
			continue
		}
		amount, err := amountOf(budget, c.Input.Args)
		if err != nil {
			return nil, err
		}
		b.budgets = append(b.budgets, budget)
		// A budget that comes to add up something else starts anew.
		b.Charges = append(b.Charges, state.Charge{Budget: budget.Name + ":" + budget.Sum, Amount: int64(amount), Max: int64(budget.Max), Per: budget.Per})
	}
	if b.budgets == nil {
		return nil, nil
	}
	b.store, b.Principal = c.Store, c.Request.Caller.Principal
	if params := c.Request.Params; params.Has("requestState") || params.Has("inputResponses") {
		b.Round = roundOf(c, params)
	}
	return &b, nil
}

// roundOf identifies the round of c that brings back the requestState in message.
func roundOf(c *guard.Call, message wire.Object) string {
	arguments := wire.Digest(wire.Canonical(c.Request.Params.Get("arguments")))
	return wire.DigestOf(c.Target.Server.Name, c.Target.Name, arguments, message.Text("requestState"))
}

func amountOf(budget config.Budget, args map[string]any) (total config.Amount, _ error) {
	if budget.Sum == "" {
		return config.One, nil
	}
	values := guard.Values(args, budget.Sum)
	// A server may take an empty list for everything.
	if len(values) == 0 {
		values = []any{nil}
	}
	for _, value := range values {
		text, _ := guard.ScalarText(value)
		amount, ok := config.ParseAmount(text)
		if !ok {
			reason := fmt.Sprintf("the budget %q adds up the argument %q, which must be given as a number that is not negative, and in no other letter case", budget.Name, budget.Sum)
			return 0, guard.Deny(rule, reason, "Correct the arguments and call again")
		}
		total = min(total+amount, config.MaxAmount)
	}
	return total, nil
}

// question is why a person is asked about a call that passes a budget. It leaves out what is
// used, since a reason that changed with each other call would void their answer.
func question(budget config.Budget) string {
	return fmt.Sprintf("it would pass the budget %q of %s", budget.Name, budget.Limit())
}

// check returns the questions that balance raises about b, or the refusal.
func (b *bill) check(c *guard.Call, balance state.Balance) (questions []string, _ error) {
	var refusal *guard.Refusal
	var longest time.Duration
	for i, charge := range b.Charges {
		switch budget := b.budgets[i]; {
		case charge.Approved || !charge.Exceeds(balance):
		case budget.Ask:
			questions = append(questions, question(budget))
		case charge.Amount > charge.Max:
			return nil, b.exceeded(budget, charge, balance, "no wait frees that much")
		case refusal == nil || balance.Wait[charge.Budget] > longest:
			longest = balance.Wait[charge.Budget]
			wait := longest.Truncate(time.Second) + time.Second
			frees := c.Input.Time.Add(longest).Truncate(time.Second).Add(time.Second)
			refusal = b.exceeded(budget, charge, balance, fmt.Sprintf("enough is free in %v (at %s)", wait, frees.UTC().Format(time.RFC3339)))
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	return questions, nil
}

func (b *bill) exceeded(budget config.Budget, charge state.Charge, balance state.Balance, frees string) *guard.Refusal {
	left := config.Amount(max(charge.Max-balance.Used[charge.Budget], 0))
	refusal := guard.Deny(rule, fmt.Sprintf("%s, with %v left", question(budget), left), "Do not try it another way: "+frees)
	if b.lookup.Key == managedKey {
		refusal.Remedy += "; the budget is in Mantlet's managed file, so the user would have to ask their administrator"
		return refusal
	}
	return refusal.WithUserRemedy("The user can raise `max` or set `over: ask` for this budget in Mantlet's config")
}
