package state

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// suite is what every database must do. Each call of join is another process on one new store.
var suite = map[string]func(t *testing.T, join func() Store){
	"acceptance covers only its links and targets": acceptanceCoversOnlyItsLinksAndTargets,
	"pins are offered and trusted":                 pinsAreOfferedAndTrusted,
	"no revision of pins is lost":                  noRevisionOfPinsIsLost,
	"an approval is answered and taken once":       anApprovalIsAnsweredAndTakenOnce,
	"only the shown question is answered":          onlyTheShownQuestionIsAnswered,
	"the limit on approvals is shared":             theLimitOnApprovalsIsShared,
	"a waiting call ends with its process":         aWaitingCallEndsWithItsProcess,
	"taint keeps its first source":                 taintKeepsItsFirstSource,
	"a waiver ends with its revision":              aWaiverEndsWithItsRevision,
	"a login is swapped once":                      aLoginIsSwappedOnce,
	"a key has one holder":                         aKeyHasOneHolder,
	"claims queue and expire":                      claimsQueueAndExpire,
	"observations are one agent's":                 observationsAreOneAgents,
	"raced charges never pass a budget":            racedChargesNeverPassABudget,
	"a budget slides and is paid once":             aBudgetSlidesAndIsPaidOnce,
}

func TestSQLite(t *testing.T) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "odd #%41 é")
			test(t, func() Store { return open(t, dir) })
		})
	}
}

// odd is a name that a server can choose: no text to PostgreSQL, and too long for its indexes.
var odd = func() string {
	name := "\x00\xff\\x41'"
	for range 400 {
		name += rand.Text()
	}
	return name
}()

func got[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %.300s, want %.300s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

const rivals = 8

// together has several processes do something at once, and counts those that report true.
func together(t *testing.T, join func() Store, do func(s Store, i int) (bool, error)) int {
	var all sync.WaitGroup
	var count atomic.Int32
	start := make(chan struct{})
	for i := range rivals {
		s := join()
		must(t, s.Check(t.Context()))
		all.Go(func() {
			<-start
			if ok, err := do(s, i); err != nil {
				t.Error(err)
			} else if ok {
				count.Add(1)
			}
		})
	}
	close(start)
	all.Wait()
	return int(count.Load())
}

func pinsAreOfferedAndTrusted(t *testing.T, join func() Store) {
	a, b, ctx := join(), join(), t.Context()
	set := PinSet{"scope", "tool", "shop", "program", "origin"}
	old, changed := Definition{"1", `{"a":"\u0000"}`}, Definition{"2", odd}
	want := map[string]Pin{odd: {Original: true, Pinned: old, Offered: changed}, "kept": {Pinned: old}, "gone": {Pinned: old}}
	revise := func(map[string]Pin) map[string]Pin { return want }
	must(t, a.RevisePins(ctx, set, revise))
	delete(want, "gone")
	must(t, a.RevisePins(ctx, set, revise))
	check := func(set PinSet, wantOwn bool) {
		t.Helper()
		pins, own, err := b.Pins(ctx, set)
		must(t, err)
		equal(t, maps.Equal(pins, want), true)
		equal(t, own, wantOwn)
	}
	check(set, true)

	offers := got(b.Offers(ctx, "shop"))(t)
	equal(t, slices.Equal(offers, []Offer{{set, odd, old, changed}}), true)
	equal(t, len(got(b.Offers(ctx, ""))(t)), 1)
	equal(t, len(got(b.Offers(ctx, "other"))(t)), 0)
	must(t, a.Trust(ctx, "ada", offers))
	want[odd] = Pin{Pinned: changed, Person: "ada"}
	check(set, true)
	check(PinSet{"moved", "tool", "shop", "program", ""}, false)
	want = nil
	check(PinSet{"moved", "tool", "shop", "another program", ""}, false)
}

func noRevisionOfPinsIsLost(t *testing.T, join func() Store) {
	set := PinSet{Scope: "scope", Kind: "tool"}
	firsts := together(t, join, func(s Store, _ int) (first bool, err error) {
		err = s.RevisePins(t.Context(), set, func(old map[string]Pin) map[string]Pin {
			first = old == nil
			return map[string]Pin{"count": {Person: old["count"].Person + "x"}}
		})
		return first, err
	})
	equal(t, firsts, 1)
	pins, _, err := join().Pins(t.Context(), set)
	must(t, err)
	equal(t, pins["count"].Person, strings.Repeat("x", rivals))
}

func asking(ticket string, stage Stage) Approval {
	return Approval{Ticket: ticket, ID: "ref", Stage: stage, Principal: "ada", Prompt: odd, Facts: "facts", Expires: time.Now().Add(time.Hour).Round(0)}
}

func anApprovalIsAnsweredAndTakenOnce(t *testing.T, join func() Store) {
	owner, other, ctx, a := join(), join(), t.Context(), asking("ticket", Waiting)
	must(t, owner.OpenApproval(ctx, a, 1))
	listed := got(other.Unanswered(ctx))(t)
	if len(listed) != 1 || listed[0].Expires.Sub(a.Expires).Abs() > time.Minute {
		t.Fatalf("%d are listed, or one with another expiry", len(listed))
	}
	a.Expires = listed[0].Expires
	equal(t, listed[0], a)
	equal(t, len(got(owner.Answered(ctx))(t)), 0)

	var winner atomic.Value
	equal(t, together(t, join, func(s Store, i int) (bool, error) {
		answer := Answer{Decision: "allow", Approver: fmt.Sprint(i), Identity: "{}"}
		ok, err := s.AnswerApproval(ctx, a, answer)
		if ok {
			winner.Store(answer)
		}
		return ok, err
	}), 1)
	equal(t, fmt.Sprint(got(owner.Answered(ctx))(t), got(other.Answered(ctx))(t), got(other.Unanswered(ctx))(t)), "[ticket] [] []")
	equal(t, together(t, join, func(s Store, _ int) (bool, error) {
		taken, err := s.TakeApproval(ctx, a.Ticket)
		if taken != nil {
			equal[any](t, taken.Answer, winner.Load())
		}
		return taken != nil, err
	}), 1)
}

func onlyTheShownQuestionIsAnswered(t *testing.T, join func() Store) {
	s, ctx := join(), t.Context()
	waiting, form, late := asking("waiting", Waiting), asking("form", InForm), asking("late", Waiting)
	late.Expires = time.Now().Add(-time.Minute)
	for _, a := range []Approval{late, waiting, form} {
		must(t, s.OpenApproval(ctx, a, 2))
	}
	reworded, refounded := waiting, waiting
	reworded.Prompt, refounded.Facts = "other", "other"
	for _, a := range []Approval{form, late, reworded, refounded, waiting} {
		equal(t, got(s.AnswerApproval(ctx, a, Answer{Decision: "allow"}))(t), a == waiting)
	}
	equal(t, got(s.TakeApproval(ctx, "late"))(t).Expires.Before(time.Now()), true)
}

func theLimitOnApprovalsIsShared(t *testing.T, join func() Store) {
	equal(t, together(t, join, func(s Store, i int) (bool, error) {
		err := s.OpenApproval(t.Context(), asking(fmt.Sprint(i), Waiting), 3)
		if errors.Is(err, ErrTooManyApprovals) {
			return false, nil
		}
		return true, err
	}), 3)
	another := asking("another's", Waiting)
	another.Principal = "bo"
	must(t, join().OpenApproval(t.Context(), another, 3))
	must(t, join().OpenApproval(t.Context(), asking("given", Running), 3))
}

func aWaitingCallEndsWithItsProcess(t *testing.T, join func() Store) {
	owner, other, ctx, a := join(), join(), t.Context(), asking("ticket", Waiting)
	must(t, owner.OpenApproval(ctx, a, 1))
	equal(t, len(got(other.Unanswered(ctx))(t)), 1)
	must(t, owner.Close())
	equal(t, len(got(other.Unanswered(ctx))(t)), 0)
	equal(t, got(other.AnswerApproval(ctx, a, Answer{Decision: "allow"}))(t), false)
	must(t, other.OpenApproval(ctx, asking("next", Waiting), 1))
	equal(t, got(other.TakeApproval(ctx, a.Ticket))(t), nil)
}

func taintKeepsItsFirstSource(t *testing.T, join func() Store) {
	a, b, ctx, now := join(), join(), t.Context(), time.Now()
	must(t, a.AddTaint(ctx, "ada", []Taint{{"private", "s", odd, "first", now.Add(time.Hour)}, {"stale", "s", "i", "first", now.Add(-time.Minute)}, {"untrusted", "s", "i", "first", time.Time{}}}))
	equal(t, len(got(b.Taint(ctx, "ada"))(t)), 2)
	must(t, b.AddTaint(ctx, "ada", []Taint{{"private", "s", "i", "second", now.Add(2 * time.Hour)}, {"stale", "s", "i", "second", now.Add(time.Hour)}}))
	found := got(a.Taint(ctx, "ada"))(t)
	if len(found) != 3 {
		t.Fatalf("got %d labels", len(found))
	}
	equal(t, found[0].Item+found[0].Ref+found[1].Ref, odd+"firstsecond")
	equal(t, found[0].Expires.Sub(now).Round(time.Minute), 2*time.Hour)
	equal(t, found[2].Expires.IsZero(), true)
	equal(t, len(got(a.Taint(ctx, "bo"))(t)), 0)
}

func aWaiverEndsWithItsRevision(t *testing.T, join func() Store) {
	a, b, ctx, w := join(), join(), t.Context(), Waiver{"ada", "s", odd, "1"}
	must(t, a.Waive(ctx, w, "late", time.Now().Add(-time.Minute)))
	equal(t, got(b.Waived(ctx, w))(t), "")
	must(t, a.Waive(ctx, w, "bo", time.Time{}))
	equal(t, got(b.Waived(ctx, w))(t), "bo")
	for _, other := range []Waiver{{"bo", "s", odd, "1"}, {"ada", "s", "other", "1"}, {"ada", "s", odd, "2"}, w} {
		equal(t, got(b.Waived(ctx, other))(t), "")
	}
}

func aKeyHasOneHolder(t *testing.T, join func() Store) {
	equal(t, together(t, join, func(s Store, i int) (bool, error) {
		turn, err := s.Claim(t.Context(), Claim{"key", fmt.Sprint(i)}, time.Hour, time.Hour)
		return turn.Held, err
	}), 1)
	// Each sweeps the others' rows while they write their own.
	equal(t, together(t, join, func(s Store, i int) (held bool, err error) {
		for n := 0; err == nil && n < 10; n++ {
			var turn Turn
			turn, err = s.Claim(t.Context(), Claim{fmt.Sprint(i), fmt.Sprint(n)}, time.Hour, time.Microsecond)
			held, err = turn.Held, errors.Join(err, s.Observe(t.Context(), fmt.Sprint(i), map[string]string{"a": "", "b": ""}, time.Microsecond))
		}
		return held, err
	}), rivals)
}

func claimsQueueAndExpire(t *testing.T, join func() Store) {
	a, b, ctx := join(), join(), t.Context()
	first, second, third := Claim{"key", "c"}, Claim{"key", "b"}, Claim{"key", "a"}
	claim := func(s Store, c Claim) Turn { return got(s.Claim(ctx, c, time.Hour, time.Hour))(t) }
	equal(t, [3]Turn{claim(a, first), claim(b, second), claim(b, third)}, [3]Turn{{Held: true}})
	must(t, a.Release(ctx, first))
	equal(t, [2]Turn{claim(a, third), claim(b, second)}, [2]Turn{{}, {Held: true}})

	other := Claim{"other", "b"}
	equal(t, claim(b, other), Turn{Held: true})
	extend := func(s Store, c Claim, d time.Duration) string {
		return fmt.Sprint(got(s.Extend(ctx, map[Claim]time.Duration{c: d, other: time.Hour}))(t))
	}
	equal(t, extend(b, second, -time.Second), "[]")
	equal(t, extend(b, second, time.Hour), "[{key b}]")
	equal(t, claim(a, third), Turn{Held: true})
	must(t, a.Abandon(ctx, third, 2*time.Hour))
	equal(t, extend(a, third, time.Hour), "[{key a}]")
	equal(t, claim(b, first).Closed.Round(time.Hour), 2*time.Hour)

	many := map[Claim]time.Duration{{"never", "claimed"}: time.Hour}
	for i := range perStatement + 1 {
		c := Claim{fmt.Sprint(`\x41 é`, i), "d"}
		claim(a, c)
		many[c] = time.Hour
	}
	equal(t, fmt.Sprint(got(a.Extend(ctx, many))(t)), "[{never claimed}]")
}

func observationsAreOneAgents(t *testing.T, join func() Store) {
	a, b, ctx := join(), join(), t.Context()
	must(t, a.Observe(ctx, "ada", map[string]string{"x": "old", "y": "kept"}, time.Hour))
	must(t, a.Observe(ctx, "ada", map[string]string{"x": odd}, time.Hour))
	equal(t, got(b.Observed(ctx, "ada", "x"))(t), odd)
	equal(t, got(b.Observed(ctx, "bo", "x"))(t), "")
	must(t, b.ReviseObserved(ctx, "ada", "x", time.Hour, func(was string) string { return was + "more" }))
	equal(t, got(a.Observed(ctx, "ada", "x"))(t), odd+"more")
	must(t, a.Observe(ctx, "ada", map[string]string{"x": "taken back"}, 0))
	equal(t, got(b.Observed(ctx, "ada", "x"))(t)+got(b.Observed(ctx, "ada", "y"))(t), "kept")
	var rows int
	must(t, inside(b).read(ctx, func(t *tx) error { return t.row(`SELECT count(*) FROM observations`).Scan(&rows) }))
	equal(t, rows, 1)
}

func inside(s Store) database {
	if l, ok := s.(local); ok {
		return l.sqlite
	}
	return s.(store).database
}
