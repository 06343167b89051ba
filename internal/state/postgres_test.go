//go:build e2e

package state

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mantlet-mcp/mantlet/internal/state/pgtest"
)

// A cluster is one server, in which each test has a schema.
type cluster struct {
	url     string
	admin   *sql.DB
	schemas int
}

func startCluster(t testing.TB, settings ...string) *cluster {
	// A default that would break a store which relied on the usual one.
	c := &cluster{url: pgtest.Start(t, append(settings, "default_transaction_isolation=serializable")...)}
	c.admin = got(sql.Open("pgx", c.url))(t)
	t.Cleanup(func() { c.admin.Close() })
	return c
}

// A schema is one empty store.
type schema struct {
	testing.TB
	*cluster
	name, address string
}

func (c *cluster) schema(t testing.TB) schema {
	c.schemas++
	s := schema{TB: t, cluster: c, name: fmt.Sprint("s", c.schemas)}
	s.address = c.url + "&connect_timeout=60&search_path=" + s.name + ",pg_catalog"
	s.exec("CREATE SCHEMA SELF")
	return s
}

func (s schema) exec(query string) {
	s.Helper()
	got(s.admin.Exec(strings.ReplaceAll(query, "SELF", s.name)))(s)
}

func (s schema) at(address string, report func(error)) Store {
	store := At("", address, report)
	s.Cleanup(func() { store.Close() })
	return store
}

func (s schema) join() Store { return s.at(s.address, nil) }

// setClock has the database's clock run ahead of this machine's, for this schema's users.
func (s schema) setClock(ahead string) {
	s.exec(`CREATE OR REPLACE FUNCTION SELF.clock_timestamp() RETURNS timestamptz RETURN pg_catalog.clock_timestamp() + interval '` + ahead + `'`)
}

func TestPostgres(t *testing.T) {
	c := startCluster(t)
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, c.schema(t).join) })
		t.Run(name+", with the database's clock a day ahead", func(t *testing.T) {
			s := c.schema(t)
			s.setClock("1 day")
			test(t, s.join)
		})
	}
	for name, test := range map[string]func(*testing.T, schema){
		"the tables are SQLite's":                 theTablesAreSQLites,
		"replicas start together":                 replicasStartTogether,
		"a migration is whole and stops the old":  aMigrationIsWholeAndStopsTheOld,
		"strange tables are left alone":           strangeTablesAreLeftAlone,
		"dropped tables are not made anew":        droppedTablesAreNotMadeAnew,
		"a user needs no right to create":         aUserNeedsNoRightToCreate,
		"a silent replica's call is not answered": aSilentReplicasCallIsNotAnswered,
		"a password is rotated in its file":       aPasswordIsRotatedInItsFile,
		"a form outlives its replica":             aFormOutlivesItsReplica,
		"lost connections refuse nothing":         lostConnectionsRefuseNothing,
		"an outage refuses and ends by itself":    anOutageRefusesAndEndsByItself,
		"a stalled writer loses its turn":         aStalledWriterLosesItsTurn,
	} {
		t.Run(name, func(t *testing.T) { test(t, c.schema(t)) })
	}
}

func theTablesAreSQLites(t *testing.T, s schema) {
	columns := func(store Store, query string) (list string) {
		must(t, inside(store).read(t.Context(), func(t *tx) error { return t.row(query).Scan(&list) }))
		return list
	}
	there := columns(s.join(), `SELECT string_agg(table_name || '.' || column_name, ' ' ORDER BY table_name COLLATE "C", ordinal_position)
		FROM information_schema.columns WHERE table_schema = current_schema() AND table_name NOT IN ('mantlet_version', 'replicas', 'audit_chains', 'audit_records')`)
	// SQLite's pins are a view of two tables, which no query names.
	here := columns(open(t, t.TempDir()), `SELECT string_agg(t.name || '.' || c.name, ' ' ORDER BY t.name, c.cid)
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type IN ('table', 'view') AND t.name NOT IN ('pinned', 'definitions')`)
	if there != here {
		t.Errorf("PostgreSQL has\n%s\nand SQLite\n%s", there, here)
	}
}

func replicasStartTogether(t *testing.T, s schema) {
	var all sync.WaitGroup
	for i := range rivals {
		store := s.join()
		all.Go(func() { equal(t, store.Accept(t.Context(), Acceptance{Workspace: fmt.Sprint(i)}, nil), nil) })
	}
	all.Wait()
	for i := range rivals {
		equal(t, accepted(t, s.join(), fmt.Sprint(i)), true)
	}
}

func wantUnusable(t *testing.T, store Store, text string) {
	t.Helper()
	if _, err := store.Taint(t.Context(), "ada"); !errors.Is(err, ErrUnusable) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func aMigrationIsWholeAndStopsTheOld(t *testing.T, s schema) {
	old := s.join()
	must(t, old.Accept(t.Context(), Acceptance{Workspace: "/w"}, nil))
	p, next := inside(old).(*postgres), append(slices.Clone(postgresMigrations()), "CREATE TABLE later AS SELECT * FROM acceptances")
	if err := p.migrate(t.Context(), append(slices.Clone(next), "NOT SQL")); err == nil || !accepted(t, old, "/w") {
		t.Fatalf("a failed migration: %v", err)
	}
	must(t, p.migrate(t.Context(), next))
	must(t, s.admin.QueryRow("SELECT workspace FROM "+s.name+".later").Scan(new(string)))
	wantUnusable(t, old, "upgrade Mantlet")
	wantUnusable(t, s.join(), "upgrade Mantlet")
}

func strangeTablesAreLeftAlone(t *testing.T, s schema) {
	s.exec("CREATE TABLE SELF.locks (door text)")
	store := s.join()
	wantUnusable(t, store, "a database of its own")
	s.exec("DROP TABLE SELF.locks")
	must(t, store.Check(t.Context()))
	s.exec("DROP TABLE SELF.taint")
	wantUnusable(t, store, "restore them")
	wantUnusable(t, s.join(), "restore them")
}

func droppedTablesAreNotMadeAnew(t *testing.T, s schema) {
	running := s.join()
	must(t, running.Check(t.Context()))
	s.exec("DROP SCHEMA SELF CASCADE; CREATE SCHEMA SELF")
	wantUnusable(t, s.join(), "while a Mantlet was using them")
	wantUnusable(t, running, "stop every Mantlet")

	// As after a restart of the database, no lock says that a replica runs.
	s.exec("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'mantlet'")
	later := s.join()
	must(t, later.Check(t.Context()))
	wantUnusable(t, running, "while a Mantlet was using them")
	s.exec("TRUNCATE SELF.taint, SELF.replicas")
	wantUnusable(t, later, "while a Mantlet was using them")

	must(t, errors.Join(running.Close(), later.Close()))
	s.exec("DROP SCHEMA SELF CASCADE; CREATE SCHEMA SELF")
	eventually(t, "a reset works", func() bool { return s.join().Check(t.Context()) == nil })
}

func aUserNeedsNoRightToCreate(t *testing.T, s schema) {
	s.exec("CREATE ROLE plain LOGIN; GRANT USAGE ON SCHEMA SELF TO plain")
	plain := s.at(strings.Replace(s.address, "postgres@", "plain:hunter@", 1), nil)
	if text := fmt.Sprint(plain.Check(t.Context())); !strings.Contains(text, "the owner") || strings.Contains(text, "hunter") {
		t.Error(text)
	}
	must(t, s.join().Check(t.Context()))
	s.exec("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA SELF TO plain")
	must(t, plain.OpenApproval(t.Context(), asking("ticket", Waiting), 1))
}

func aPasswordIsRotatedInItsFile(t *testing.T, s schema) {
	var rules string
	must(t, s.admin.QueryRow("SHOW hba_file").Scan(&rules))
	must(t, os.WriteFile(rules, []byte("local all rotating scram-sha-256\nlocal all all trust\n"), 0o600))
	s.exec("CREATE ROLE rotating LOGIN PASSWORD 'second'; ALTER SCHEMA SELF OWNER TO rotating; SELECT pg_reload_conf()")
	file := filepath.Join(t.TempDir(), "passwords")
	must(t, os.WriteFile(file, []byte("*:*:*:rotating:hunter\n"), 0o600))
	var store Store
	eventually(t, "the old password is refused", func() bool {
		store = s.at(strings.Replace(s.address, "postgres@", "rotating@", 1)+"&passfile="+url.QueryEscape(file), nil)
		text := fmt.Sprint(store.Check(t.Context()))
		equal(t, strings.Contains(text, "hunter"), false)
		return strings.Contains(text, "check the user, the password")
	})
	must(t, os.WriteFile(file, []byte("*:*:*:rotating:second\n"), 0o600))
	eventually(t, "the new password is used", func() bool { return store.Check(t.Context()) == nil })
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("after a minute, not yet: " + what)
		}
	}
}

func aSilentReplicasCallIsNotAnswered(t *testing.T, s schema) {
	link := pgtest.NewLink(t, s.address)
	owner, other, ctx, a := s.at(link.URL, nil), s.join(), t.Context(), asking("ticket", Waiting)
	must(t, owner.OpenApproval(ctx, a, 2))
	must(t, owner.OpenApproval(ctx, asking("cancelled meanwhile", Waiting), 2))
	link.Cut()
	_, err := owner.TakeApproval(ctx, "cancelled meanwhile")
	equal(t, err != nil, true)
	eventually(t, "the call is unlisted", func() bool {
		s.exec(fmt.Sprint("UPDATE SELF.replicas SET expires = expires - ", int64(silenceLimit)))
		return got(other.Unanswered(ctx))(t) == nil
	})
	equal(t, got(other.AnswerApproval(ctx, a, Answer{Decision: "allow"}))(t), false)
	link.Mend()
	eventually(t, "the call is listed again, unanswered", func() bool { return got(other.Unanswered(ctx))(t) != nil })
	listed := got(other.Unanswered(ctx))(t)
	equal(t, fmt.Sprint(len(listed), " ", listed[0].Ticket), "1 ticket")
}

func aFormOutlivesItsReplica(t *testing.T, s schema) {
	for _, stage := range []Stage{InForm, Running} {
		owner := s.join()
		must(t, owner.OpenApproval(t.Context(), asking("ticket", stage), 1))
		must(t, owner.Close())
		equal(t, got(s.join().TakeApproval(t.Context(), "ticket"))(t) != nil, true)
	}
}

func lostConnectionsRefuseNothing(t *testing.T, s schema) {
	link := pgtest.NewLink(t, s.address)
	store := s.at(link.URL, nil)
	// Twice, since pgx itself tries out a connection that is used again for the first time.
	for range 2 {
		together(t, func() Store { return store }, func(s Store, _ int) (bool, error) { return true, s.Check(t.Context()) })
	}
	link.Cut()
	link.Mend()
	must(t, store.Accept(t.Context(), Acceptance{Workspace: "/w"}, nil))
}

func anOutageRefusesAndEndsByItself(t *testing.T, s schema) {
	must(t, s.join().Accept(t.Context(), Acceptance{Workspace: "/w"}, nil))
	for _, outage := range []func(*pgtest.Link){(*pgtest.Link).Cut, (*pgtest.Link).Freeze} {
		link, reports := pgtest.NewLink(t, s.address), make(chan error, 100)
		outage(link)
		store := s.at(strings.Replace(link.URL, "connect_timeout=60", "connect_timeout=1", 1), func(err error) { reports <- err })
		if err := store.Check(t.Context()); errors.Is(err, ErrUnusable) || !strings.Contains(fmt.Sprint(err), "goes on by itself") {
			t.Fatalf("got %v", err)
		}
		// The very error of the probe, so nothing was waited for.
		away := <-reports
		eventually(t, "a use is refused untried", func() bool {
			err := store.Check(t.Context())
			return err != nil && errors.Is(err, store.Away())
		})
		link.Mend()
		equal(t, [2]bool{away != nil, <-reports == nil}, [2]bool{true, true})
		eventually(t, "the store is used again", func() bool {
			a, _ := store.Acceptance(t.Context(), "/w")
			return a != nil
		})
	}
}

func aStalledWriterLosesItsTurn(t *testing.T, s schema) {
	other, link := s.join(), pgtest.NewLink(t, s.address)
	must(t, other.Check(t.Context()))
	stalled := inside(s.at(strings.Replace(link.URL, "connect_timeout=60", "connect_timeout=4", 1), nil))
	eventually(t, "the writer has had its turn", func() (hadTurn bool) {
		err := stalled.write(t.Context(), "accept /w", func(*tx) error {
			// The server never hears that this side gives up.
			hadTurn = true
			link.Freeze()
			equal(t, other.Accept(t.Context(), Acceptance{Workspace: "/w"}, nil), nil)
			link.Cut()
			return nil
		})
		equal(t, err != nil, true)
		return hadTurn
	})
}

// BenchmarkPostgres commits to the disk, as a real server does.
func BenchmarkPostgres(b *testing.B) {
	s, ctx := startCluster(b, "fsync=on").schema(b).join(), b.Context()
	b.Run("read taint", func(b *testing.B) {
		for b.Loop() {
			got(s.Taint(ctx, "ada"))(b)
		}
	})
	b.Run("take and release a lock", func(b *testing.B) {
		for b.Loop() {
			got(s.Claim(ctx, Claim{"key", "a"}, time.Hour, time.Hour))(b)
			must(b, s.Release(ctx, Claim{"key", "a"}))
		}
	})
}
