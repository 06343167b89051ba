package sandbox

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/uri"
)

// echo answers with all that it was sent, once that has ended.
func echo(t *testing.T) (port string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				text, _ := io.ReadAll(conn)
				_, _ = conn.Write(text)
			}()
		}
	}()
	return fmt.Sprint(portOf(listener.Addr()))
}

func TestTheGatePassesOnlyListedPorts(t *testing.T) {
	m := newMachine(t)
	listed, unlisted := echo(t), echo(t)
	m.start().want("hello", "echo", "127.0.0.1:"+unlisted, "hello")

	var mu sync.Mutex
	var blocked []string
	m.policy.Hosts = lists(t, "localhost:"+listed, "")
	m.policy.Blocked = func(b Blocked) {
		mu.Lock()
		defer mu.Unlock()
		blocked = append(blocked, b.Rule+" "+b.Address.String())
	}
	m.command.Env = map[string]string{"HTTPS_PROXY": "http://127.0.0.1:" + unlisted}
	r := m.start()
	if !strings.HasSuffix(r.Scope, " network=hosts") || r.Gaps != nil {
		t.Fatal(r.Scope, r.Gaps)
	}
	long := strings.Repeat("0123456789", 200_000)
	if r.do("echo", "localhost:"+listed, long) != long {
		t.Error("a long text did not come back whole")
	}
	// More than may be open at once, so each must give its place back.
	for range maxConnections + 10 {
		r.want("hello", "echo", "127.0.0.1:"+listed, "hello")
	}
	r.want("hello", "echo", "[::ffff:127.0.0.1]:"+listed, "hello")
	r.fails("connection refused", "echo", "127.0.0.1:"+unlisted, "hello")
	r.fails("connection refused", "echo", "127.0.0.2:"+listed, "hello")
	r.want("ok", "tcp", r.do("listen", ""))
	r.want("", "env", "HTTPS_PROXY")
	if _, err := exec.LookPath("bash"); err == nil {
		// A blocking socket, in another process.
		r.want("", "sh", "bash -c 'exec 3<>/dev/tcp/localhost/"+listed+"'")
	}
	mu.Lock()
	defer mu.Unlock()
	if want := []string{"hosts.unlisted localhost:" + unlisted, "hosts.unlisted 127.0.0.2:" + listed}; !slices.Equal(blocked, want) {
		t.Errorf("got %q, want %q", blocked, want)
	}
}

func TestHostsThatCannotBeEnforcedAreAGap(t *testing.T) {
	m := newMachine(t)
	port := echo(t)
	m.policy.Hosts = lists(t, "a.example", "")
	m.offer.Network = false
	r := m.start()
	r.want("hello", "echo", "127.0.0.1:"+port, "hello")
	if len(r.Gaps) != 1 || !strings.Contains(r.Gaps[0].Problem, "`hosts` binds only") || !strings.HasSuffix(r.Scope, " network=on") {
		t.Error(r.Scope, r.Gaps)
	}
	m.policy.Required = true
	if _, err := m.offer.start(m.command, m.policy); err == nil || !strings.Contains(err.Error(), "`hosts` binds only") {
		t.Error(err)
	}
}

func TestAFloodOfRefusalsIsCounted(t *testing.T) {
	var got []Blocked
	r := newRefusals(func(b Blocked) { got = append(got, b) })
	for i := range 1000 {
		r.add(&Blocked{Rule: RuleUnlisted, Address: uri.Address{Host: "localhost", Port: i}})
	}
	r.flush()
	if last := got[len(got)-1]; len(got) != 101 || last.Rule != RuleFlood || !strings.HasPrefix(last.Reason, "900 more") {
		t.Error(len(got), last)
	}
}
